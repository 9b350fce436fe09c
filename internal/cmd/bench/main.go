// Command bench runs the release build through a real CLI against the emulator. It prints each
// measurement with its target and its floor, which is the shortest time that the work could take.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

func main() {
	only := flag.String("only", "", "run the scenarios whose names match: limits, scale, change, group, rolling, deployment, volumes, push")
	layerMB := flag.Int("layer-mb", 2048, "the size of the layer in the scenario push")
	flag.Parse()
	if err := run(*only, *layerMB); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only string, layerMB int) error {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "fly-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	built, err := workbench.Build(ctx, dir, true)
	if err != nil {
		return err
	}
	version, err := built.Workspace(dir, nil).Run(ctx, "version")
	if err != nil {
		return err
	}
	version, _, _ = strings.Cut(version, "\n")
	fmt.Printf("%s, %s/%s, %d cores, %s round trips\n\n", version, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), roundTrip)
	fmt.Println("| Work | Wall time | Floor | Requests | 429s | Peak memory | Target | Met |\n|---|---|---|---|---|---|---|---|")

	b := &bench{ctx: ctx, built: built, dir: dir, layerMB: layerMB}
	for _, scenario := range []struct {
		name string
		run  func()
	}{
		{"limits", b.createUnderLimits}, {"scale", b.createAndPlanMany}, {"change", b.updateAndDestroyMany},
		{"group", b.planGroup}, {"rolling", b.rollGroup}, {"deployment", b.planAndDeployApp}, {"volumes", b.planVolumes}, {"push", b.pushLargeLayer},
	} {
		if chosen.MatchString(scenario.name) && b.err == nil {
			scenario.run()
		}
	}
	return b.err
}
