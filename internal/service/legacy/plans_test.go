package legacy_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// respell swaps each name of a machine's attribute for its other spelling.
var respell = strings.NewReplacer(
	"cputype", "cpu_type", "cpu_type", "cputype", "memorymb", "memory", "memory", "memorymb", "privateip", "private_ip", "private_ip", "privateip")

func TestTakeOverUnderFlysOtherAnswers(t *testing.T) {
	forEachRelease(t, func(t *testing.T, old release) {
		env := seedEstate(t, old, emulator.Options{Quirks: emulator.OtherAnswers(), PageSize: 2})
		workspace, config := old.openInProcess(t, env)
		if warnings := workspace.WantPlan(config, nil).Warnings; len(warnings) > 0 {
			t.Errorf("warned: %q", warnings)
		}
		wantNoWrites(t, env)
	})
}

func TestTheOtherSpellingPlansNothing(t *testing.T) {
	forEachRelease(t, func(t *testing.T, old release) {
		env := seedEstate(t, old, emulator.Options{})
		workspace, config := old.openInProcess(t, env)
		if warnings := workspace.MustDo(respell.Replace(config), nil).Warnings; len(warnings) > 0 {
			t.Errorf("warned: %q", warnings)
		}
		wantNoWrites(t, env)

		for address, pairs := range map[string][][2]string{
			"fly_app.shop":   {{"orgid", "org_id"}, {"appurl", "app_url"}},
			"fly_machine.db": {{"cputype", "cpu_type"}, {"memorymb", "memory"}, {"privateip", "private_ip"}},
			"fly_cert.shop": {
				{"dnsvalidationhostname", "dns_validation_hostname"}, {"dnsvalidationtarget", "dns_validation_target"},
				{"dnsvalidationinstructions", "dns_validation_instructions"},
			},
		} {
			for _, pair := range pairs {
				if first, second := workspace.Attr(address, pair[0]), workspace.Attr(address, pair[1]); first == "" || first != second {
					t.Errorf("%s has %s = %q and %s = %q", address, pair[0], first, pair[1], second)
				}
			}
		}
	})
}

func TestBothSpellingsFollowAChange(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, flyApps23, emulator.Options{})
	workspace, config := flyApps23.openInProcess(t, env)
	resized := strings.Replace(config, "4096", "8192", 1)
	workspace.MustDo(resized, acctest.Actions{"fly_machine.db": driver.Update})
	workspace.WantPlan(respell.Replace(resized), nil)
}

func TestMachineThatFlyMovedOutOfARetiredRegionIsKept(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, flyApps23, emulator.Options{})
	env.Must(env.Fly.MigrateMachine(appName, dbMachine, "sjc"))
	env.Fly.Settle()
	workspace, config := flyApps23.openInProcess(t, env)

	// The web machine is given the address, which the move changed.
	result := workspace.MustDo(config, acctest.Actions{"fly_machine.web": driver.Update})
	acctest.WantText(t, strings.Join(result.Warnings, "\n"), "Fly moved a volume")
	for _, address := range []string{"fly_machine.db", "fly_volume.ledger"} {
		if region, current := workspace.Attr(address, "region"), workspace.Attr(address, "current_region"); region != "sea" || current != "sjc" {
			t.Errorf("%s has region = %q and current_region = %q", address, region, current)
		}
	}
}

func TestTakeOverNeedsNoGraphQL(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, flyApps23, emulator.Options{Quirks: emulator.Quirks{RealPersonalSlug: true}})
	env.Fly.SetGraphQLDown(true)
	workspace, config := flyApps23.openInProcess(t, env)
	workspace.WantPlan(config, nil)
}

func TestOldStateDoesNotHideDrift(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, fork, emulator.Options{})
	env.Change(http.MethodPost, "/apps/$APP/machines/"+cacheMachine,
		`{"config": `+string(machineConfig("shared", 1, 256, `"mounts": [{"volume": "`+cacheVolume+`", "path": "/cache"}]`))+`}`)
	env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+publicV4, "")
	workspace, config := fork.openInProcess(t, env)
	workspace.WantPlan(config, acctest.Actions{"fly_machine.cache": driver.Update, "fly_ip.v4": driver.Create})
}

func TestTakenOverAppWithAStrayVolumeNeedsForceDestroy(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, flyApps23, emulator.Options{})
	seed(env, env.Fly.SeedVolume, emulator.Volume{Name: "made_by_flyctl"})
	workspace, _ := flyApps23.openInProcess(t, env)
	workspace.MustFail("", "made_by_flyctl", "force_destroy")
	workspace.Must("resource \"fly_app\" \"shop\" {\n  name = \"orchard\"\n  force_destroy = true\n}")
	workspace.Must("")
	env.WantNothingLeft()
}

func TestTakenOverResourcesFollowOurRules(t *testing.T) {
	t.Parallel()
	env := seedEstate(t, flyApps23, emulator.Options{})
	workspace, config := flyApps23.openInProcess(t, env)
	workspace.MustRefuse(strings.Replace(config, `"personal"`, `"growers"`, 1), "org cannot change")
	workspace.MustFail(strings.Replace(config, oldImage, "emulator/crash", 1), "Cannot update the machine quiet-pear-4410")
}
