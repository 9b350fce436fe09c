package group_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccMachineGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI()
	config := func(image string) string { return web(image, "ams = 2, iad = 1", migrates) }
	cli.Configure(config(v1)).Apply()
	s.mark()

	acctest.WantText(t, cli.Configure(config("emulator/crash")).MustFail("apply", "-auto-approve"), "exit code 1")
	s.wantServing(3, s.Fly.ImageDigest(v1))
	cli.Configure(config(v2)).Apply()
	s.wantServing(3, s.Fly.ImageDigest(v2))
	s.wantFloor(2)

	// A stray member shows only in private state, which must last from the refresh to the apply.
	s.Must(s.Fly.EditMachineConfig(s.App, s.machines()[0].ID, func(config map[string]json.RawMessage) { config["image"] = json.RawMessage(`"` + v1 + `"`) }))
	acctest.WantText(t, cli.Apply(), "The members of a group differ", "1 changed")
	s.wantServing(3, s.Fly.ImageDigest(v2))

	cli.Must("destroy", "-auto-approve")
	s.wantRegions(nil)
}

func TestAccRollout(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI()
	config := func(image, region string) string {
		return fmt.Sprintf("resource \"fly_machine\" \"web\" {\n count = 3\n app = \"$APP\"\n image = %q\n region = %q\n %s\n %s\n}\n", image, region, check, oneAtATime)
	}
	cli.Configure(config(v1, "ams")).Apply()
	s.mark()

	acctest.WantText(t, cli.Configure(config("emulator/crash", "ams")).MustFail("apply", "-auto-approve"), "is back on its former config", "left untouched")
	s.wantServing(3, s.Fly.ImageDigest(v1))
	cli.Configure(config(v1, "ams")).WantEmptyPlan("-refresh=false")
	cli.Configure(config(v2, "ams")).Apply()
	s.wantServing(3, s.Fly.ImageDigest(v2))
	s.wantFloor(2)

	acctest.WantText(t, cli.Configure(config(v2, "iad")).Must("plan"), "A replacement is not gated by rollout")
}
