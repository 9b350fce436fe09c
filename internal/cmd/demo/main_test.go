package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccDemo(t *testing.T) {
	if os.Getenv("TF_ACC") == "" {
		t.Skip("It builds the provider and runs a real CLI. Set TF_ACC=1.")
	}
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
}

func TestWitnessRefusesAnUntrueStory(t *testing.T) {
	fly, err := emulator.Start(emulator.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer fly.Close()
	if _, err := fly.SeedApp(emulator.App{Name: app}); err != nil {
		t.Fatal(err)
	}
	// The app has a worker, and no web machine.
	_, err = fly.SeedMachine(app, emulator.Machine{Image: "shop", Metadata: map[string]string{groupKey: "worker"}})
	if err != nil {
		t.Fatal(err)
	}
	w := witness{fly: fly, out: io.Discard, digests: map[string]string{goodImage: fly.ImageDigest("shop")}}
	for want, err := range map[string]error{
		"do not serve " + firstImage:    w.confirmAllRun(firstImage),
		"the groups have map[worker:1]": w.confirmAllRun(goodImage),
		"ran 0 times":                   w.confirmReleaseCommand(goodImage),
		"nothing was rolled back":       w.confirmWasTried(badImage),
		"no web machine could serve":    w.confirmWebServed(0),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
