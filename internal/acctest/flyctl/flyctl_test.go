package flyctl_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var config = flyctl.Config{
	Definition:   json.RawMessage(`{"app":"shop","processes":{"db":"db","web":"web","worker":"work"},"mounts":[{"source":"data","initial_size":"2gb"}]}`),
	DefaultGroup: "db", PrimaryRegion: "ams",
	Groups: map[string]json.RawMessage{
		"db": json.RawMessage(`{"mounts":[{"name":"data","path":"/data"}]}`),
		"web": json.RawMessage(`{"services":[{"protocol":"tcp","internal_port":80}],
			"checks":{"up":{"type":"http","port":80,"path":"/","headers":[{"name":"A","values":["1"]},{"name":"B","values":["2"]}]}}}`),
		"worker": json.RawMessage(`{}`),
	},
}

func withoutDB() flyctl.Config {
	smaller := config
	smaller.Groups = map[string]json.RawMessage{"web": config.Groups["web"], "worker": config.Groups["worker"]}
	return smaller
}

// withApp runs a test on an empty app, with no quirks and with all of them.
func withApp(t *testing.T, test func(*testing.T, *emulator.Server)) {
	for name, quirks := range map[string]emulator.Quirks{"usual": {}, "other": emulator.OtherAnswers()} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fly, err := emulator.Start(emulator.Options{InMemory: true, Quirks: quirks})
				succeed(t, err)
				defer fly.Close()
				_, err = fly.SeedApp(emulator.App{Name: "shop"})
				succeed(t, err)
				test(t, fly)
			})
		})
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fail(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestDeploy(t *testing.T) {
	withApp(t, func(t *testing.T, fly *emulator.Server) {
		succeed(t, flyctl.Deploy(fly, "shop", config, flyctl.Options{Image: "nginx:1"}))
		first := fly.Machines("shop")
		equal(t, "machines", len(first), 5)
		equal(t, "volume size", fly.Volumes("shop")[0].SizeGB, 2)
		equal(t, "standby", first[4].Env["FLY_STANDBY_FOR"], first[3].ID)
		web := string(first[1].Config)
		equal(t, "headers reversed", strings.Index(web, `"B"`) < strings.Index(web, `"A"`), true)

		succeed(t, flyctl.ScaleMemory(fly, "shop", "web", 512))
		succeed(t, flyctl.Deploy(fly, "shop", config, flyctl.Options{Image: "nginx:2", PinDigest: true}))
		second := fly.Machines("shop")
		equal(t, "volume", second[0].VolumeID, first[0].VolumeID)
		equal(t, "image pinned", strings.HasSuffix(second[1].Image, "nginx:2@"+second[1].ImageDigest), true)
		equal(t, "guest kept", strings.Contains(string(second[1].Config), `"memory_mb":512`), true)
		equal(t, "standby's env", second[4].Env["FLY_STANDBY_FOR"], "")
		equal(t, "standby's boots", second[4].Boots, 0)
		equal(t, "apps", len(fly.Apps()), 1)

		succeed(t, flyctl.Deploy(fly, "shop", withoutDB(), flyctl.Options{Image: "nginx:3", BlueGreen: true}))
		green := fly.Machines("shop")
		equal(t, "machines", len(green), 4)
		equal(t, "replaced", green[2].ID != first[3].ID, true)
		equal(t, "standby names the old machine", strings.Contains(string(green[3].Config), first[3].ID), true)

		fail(t, flyctl.Deploy(fly, "shop", withoutDB(), flyctl.Options{Image: "emulator/unhealthy"}), "healthy")
		equal(t, "status", fly.Releases("shop")[3].Status, "failed")
	})
}

func TestCommands(t *testing.T) {
	withApp(t, func(t *testing.T, fly *emulator.Server) {
		secrets := map[string]string{"KEY": "value"}
		fail(t, flyctl.ScaleCount(fly, "shop", "db", "ams", 2), "no complete releases")
		fail(t, flyctl.SetSecrets(fly, "shop", secrets), "no stored definition")
		succeed(t, flyctl.Deploy(fly, "shop", config, flyctl.Options{Image: "nginx", NoHA: true}))
		fail(t, flyctl.ScaleCount(fly, "shop", "cron", "ams", 1), "not in the app's configuration")
		succeed(t, flyctl.ScaleCount(fly, "shop", "db", "lhr", 2))
		succeed(t, flyctl.ScaleCount(fly, "shop", "db", "lhr", 1))
		equal(t, "volumes", len(fly.Volumes("shop")), 3)

		succeed(t, flyctl.SetSecrets(fly, "shop", secrets))
		listed, err := flyctl.Status(fly, "shop")
		succeed(t, err)
		equal(t, "machines", len(listed), 4)
		for _, m := range listed {
			equal(t, "release and secret", m.Metadata["fly_release_version"]+m.Secrets["KEY"], "2value")
		}

		_, err = fly.SeedMachine("shop", emulator.Machine{Image: "nginx", Metadata: map[string]string{
			"fly_platform_version": "v2", "fly_process_group": "cron", "fly_release_version": "v1",
		}})
		succeed(t, err)
		fail(t, flyctl.SetSecrets(fly, "shop", secrets), `"cron"`)
		_, err = flyctl.Status(fly, "shop")
		fail(t, err, "release version")
	})
}
