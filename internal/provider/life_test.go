package provider_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/plugintest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// These tests also run on the real Fly.io, so they see Fly only through its API.

type seenMachine struct {
	ID, Name, Region, State string
	Config                  struct {
		Image string
		Env   map[string]string
	}
}

// seenMachines describes the app's machines as "name region image MODE", sorted.
func seenMachines(env *acctest.Env) (described []string, idByRegion map[string]string) {
	idByRegion = map[string]string{}
	for _, machine := range acctest.Get[[]seenMachine](env, "/apps/$APP/machines") {
		image, _, _ := strings.Cut(machine.Config.Image, "@")
		name := machine.Name
		if strings.HasPrefix(name, "tf-") {
			name = "unnamed"
		}
		described = append(described, fmt.Sprint(name, " ", machine.Region, " ", image[strings.LastIndex(image, "/")+1:], " ", machine.Config.Env["MODE"]))
		idByRegion[machine.Region] = machine.ID
	}
	slices.Sort(described)
	return described, idByRegion
}

func importStep(address, attribute string, ignore ...string) resource.TestStep {
	return resource.TestStep{
		ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: ignore,
		ImportStateIdFunc: func(state *terraform.State) (string, error) {
			attributes := state.RootModule().Resources[address].Primary.Attributes
			return strings.TrimPrefix(attributes["app"]+","+attributes[attribute], ","), nil
		},
	}
}

func TestAccMainLifeOfMachines(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Anywhere(t, options)
		site := func(image, mode, name, region string) string {
			rest := fmt.Sprintf("image = %q\nenv = { MODE = %q }\n", image, mode)
			return acctest.AppOnly + acctest.InApp("fly_ip", "v4", `type = "shared_v4"`) + acctest.InApp("fly_ip", "v6", `type = "v6"`) +
				acctest.InApp("fly_machine", "named", fmt.Sprintf("name = %q\nregion = \"ams\"\n", name)+rest) +
				acctest.InApp("fly_machine", "unnamed", fmt.Sprintf("region = %q\n", region)+rest)
		}
		both := func(action plancheck.ResourceActionType) resource.ConfigPlanChecks {
			return plugintest.Plans(map[string]plancheck.ResourceActionType{"fly_machine.named": action, "fly_machine.unnamed": action})
		}
		var ids map[string]string
		flyHas := func(sameIDs bool, want ...string) resource.TestCheckFunc {
			return plugintest.Then(func() {
				described, now := seenMachines(env)
				acctest.WantEqual(t, "machines", described, want)
				acctest.WantEqual(t, "the machine in ams kept its ID", now["ams"] == ids["ams"], sameIDs)
				acctest.WantEqual(t, "addresses", len(acctest.Get[struct{ IPs []struct{ IP string } }](env, "/apps/$APP/ip_assignments").IPs), 2)
				ids = now
			})
		}
		plugintest.Steps(t, env,
			resource.TestStep{Config: site("nginx:1.27", "a", "web", "iad"), Check: flyHas(false, "unnamed iad nginx:1.27 a", "web ams nginx:1.27 a")},
			resource.TestStep{
				Config: site("nginx:1.28", "b", "web", "iad"), ConfigPlanChecks: both(plancheck.ResourceActionUpdate),
				Check: flyHas(true, "unnamed iad nginx:1.28 b", "web ams nginx:1.28 b"),
			},
			resource.TestStep{
				PreConfig: func() {
					env.Change(http.MethodDelete, "/apps/$APP/machines/"+ids["iad"]+"?force=true", "")
					env.Change(http.MethodPost, "/apps/$APP/machines/"+ids["ams"], `{"config": {"image": "nginx:1.26", "env": {"MODE": "outside"}}}`)
				},
				Config: site("nginx:1.28", "b", "web", "iad"),
				ConfigPlanChecks: plugintest.Plans(map[string]plancheck.ResourceActionType{
					"fly_machine.named": plancheck.ResourceActionUpdate, "fly_machine.unnamed": plancheck.ResourceActionCreate,
				}),
				Check: flyHas(true, "unnamed iad nginx:1.28 b", "web ams nginx:1.28 b"),
			},
			resource.TestStep{
				Config: site("nginx:1.28", "b", "www", "ord"), ConfigPlanChecks: both(plancheck.ResourceActionReplace),
				Check: flyHas(false, "unnamed ord nginx:1.28 b", "www ams nginx:1.28 b"),
			},
			importStep("fly_app.a", "name", "org"),
			importStep("fly_ip.v6", "address"),
			importStep("fly_machine.named", "id", "cputype", "memorymb", "image", "restart", "dns"),
		)
	})
}

func TestAccMainLifeOfData(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	database := func(size int, password string) string {
		return acctest.AppWithNginx(`mounts = [{ volume = fly_volume.v.id, path = "/data" }]
min_secrets_version = fly_secrets.s.version`) +
			acctest.InApp("fly_volume", "v", fmt.Sprintf("name = \"data\"\nregion = \"ams\"\nsize = %d", size)) +
			acctest.InApp("fly_secrets", "s", fmt.Sprintf("values = { PASSWORD = %q }", password)) +
			acctest.InApp("fly_cert", "c", `hostname = "$APP.example.com"`)
	}
	type seenVolume struct {
		SizeGB  int    `json:"size_gb"`
		Machine string `json:"attached_machine_id"`
	}
	flyHas := func(size int) resource.TestCheckFunc {
		return plugintest.Then(func() {
			_, ids := seenMachines(env)
			acctest.WantEqual(t, "volumes", acctest.Get[[]seenVolume](env, "/apps/$APP/volumes"), []seenVolume{{size, ids["ams"]}})
			acctest.WantEqual(t, "secret", acctest.Only(t, acctest.Get[struct{ Secrets []struct{ Name string } }](env, "/apps/$APP/secrets").Secrets).Name, "PASSWORD")
		})
	}
	plugintest.Steps(t, env,
		resource.TestStep{Config: database(1, "first"), Check: flyHas(1)},
		resource.TestStep{
			Config: database(2, "second"), Check: flyHas(2),
			ConfigPlanChecks: plugintest.Plans(map[string]plancheck.ResourceActionType{acctest.VolumeAddress: plancheck.ResourceActionUpdate, acctest.MachineAddress: plancheck.ResourceActionUpdate}),
		},
		importStep(acctest.VolumeAddress, "id"),
		importStep("fly_cert.c", "hostname"),
		resource.TestStep{Config: database(1, "second"), ExpectError: regexp.MustCompile(`cannot be lowered`)},
		resource.TestStep{Config: database(2, "second"), PlanOnly: true},
	)
}

func TestAccMainLifeOfAGroup(t *testing.T) {
	t.Parallel()
	env := acctest.Anywhere(t, emulator.Options{})
	fleet := func(image, strategy string) string {
		served := fmt.Sprintf("image = %q\nservices = [{ internal_port = 80, ports = [{ port = 80 }], checks = [{ type = \"tcp\", interval = \"2s\" }] }]\n", image)
		return acctest.AppWithMachine(served+`rollout = { group = "solo" }`) +
			acctest.InApp("fly_machine_group", "g", served+fmt.Sprintf("name = \"web\"\nregions = { iad = 2 }\nrelease_command = [\"true\"]\nstrategy = %q", strategy))
	}
	var steps []resource.TestStep
	for _, step := range [][2]string{{"nginx:1.26", "rolling"}, {"nginx:1.27", "canary"}, {"nginx:1.28", "bluegreen"}} {
		steps = append(steps, resource.TestStep{Config: fleet(step[0], step[1]), Check: plugintest.Then(func() {
			described, _ := seenMachines(env)
			acctest.WantEqual(t, fmt.Sprint("machines on ", step[0], " among ", described), [2]int{len(described), strings.Count(fmt.Sprint(described), step[0])}, [2]int{3, 3})
		})})
	}
	plugintest.Steps(t, env, steps...)
}
