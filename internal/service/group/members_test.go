package group_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

func TestScalingLeavesTheOthersAloneAndAddsFirst(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, []string{"rolling", "bluegreen"}, func(t *testing.T, name string) {
			s := newSite(t, options)
			config := func(regions string) string { return web(v1, regions, strategy(name)) }
			before := s.start(config("ams = 1"))
			digest := s.Fly.ImageDigest(v1)
			s.Fly.PushImage(v1)

			s.tf.MustDo(config("ams = 1, iad = 2"), updatesGroup)
			s.wantRegions(map[string]int{"ams": 1, "iad": 2})
			s.mark()
			s.tf.MustDo(config("ams = 1, iad = 0, syd = 2"), updatesGroup)
			s.wantRegions(map[string]int{"ams": 1, "syd": 2})
			s.wantFloor(3)
			s.tf.MustDo(config("ams = 1, syd = 1"), updatesGroup)
			s.wantServing(2, digest)
			s.wantUntouched(before...)
			if slices.Contains(s.Writes(), updateRoute) || len(s.Fly.AllMachines(s.App)) != 5 {
				t.Errorf("scaling did more than it had to: %q", s.Writes())
			}

			s.tf.MustDo(config(""), updatesGroup)
			s.wantRegions(nil)
			s.tf.MustDo(config("ams = 1"), updatesGroup)
			s.wantServing(1, digest)
		})
	})
}

func TestScalingDownKeepsWhatServes(t *testing.T) {
	t.Parallel()
	each(t, []string{"rolling", "bluegreen"}, func(t *testing.T, name string) {
		s := newSite(t, emulator.Options{})
		before := s.start(web(v1, "ams = 3", strategy(name)))
		s.stop(before[0].ID)
		s.stop(before[1].ID)
		s.tf.Must(web(v2, "ams = 2", strategy(name)))
		s.wantFleet(1, 1, s.Fly.ImageDigest(v2))
	})
}

func TestMoveToAFullRegionRemovesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.Timing.Windows = acctest.Faster(s.Timing.Windows, 10)
	before := s.start(web(v1, "ams = 2"))
	s.Fly.SetRegionFull("syd", true)
	s.tf.MustFail(web(v1, "iad = 1, syd = 1"), "a machine in syd", "no capacity")
	s.wantRegions(map[string]int{"ams": 2})
	s.wantUntouched(before...)
}

func TestDriftShowsInThePlanAndIsRepaired(t *testing.T) {
	set := func(s *site, machine emulator.Machine, key, value string) {
		s.Must(s.Fly.EditMachineConfig(s.App, machine.ID, func(config map[string]json.RawMessage) { config[key] = json.RawMessage(value) }))
	}
	// Each gives the members that the repair must leave alone.
	drifts := map[string]func(s *site, members []emulator.Machine) []emulator.Machine{
		"missing": func(s *site, members []emulator.Machine) []emulator.Machine {
			s.Change("DELETE", "/apps/$APP/machines/"+members[0].ID+"?force=true", "")
			return members[1:]
		},
		"surplus": func(s *site, members []emulator.Machine) []emulator.Machine {
			s.Change("POST", "/apps/$APP/machines", fmt.Sprintf(`{"region": "syd", "config": %s}`, members[0].Config))
			return members
		},
		"other image": func(s *site, members []emulator.Machine) []emulator.Machine {
			set(s, members[0], "image", `"`+v2+`"`)
			return members[1:]
		},
		"other env on all": func(s *site, members []emulator.Machine) []emulator.Machine {
			for _, member := range members {
				set(s, member, "env", `{"MODE": "debug", "EXTRA": "1"}`)
			}
			return members[:0]
		},
		"no checks": func(s *site, members []emulator.Machine) []emulator.Machine {
			set(s, members[1], "checks", `{}`)
			return members[:1]
		},
	}
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		config := web(v1, "ams = 2", `env = { MODE = "live" }`, migrates)
		s.tf.Must(config)
		digest := s.Fly.ImageDigest(v1)
		s.Fly.PushImage(v1)
		for name, drift := range drifts {
			t.Log(name)
			sound := drift(s, s.machines())
			s.tf.MustDo(config, updatesGroup)
			s.wantServing(2, digest)
			s.wantUntouched(sound...)
			for _, machine := range s.machines() {
				if len(machine.Env) != 1 || machine.Env["MODE"] != "live" || !strings.Contains(string(machine.Config), `"tcp"`) {
					t.Fatalf("%s is %s", machine.Name, machine.Config)
				}
			}
		}
		s.wantReleases(1)
	})
}

func TestUnreachableMemberIsNoDriftAndIsReplacedByADeploy(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		lost := s.start(web(v1, "ams = 2"))[0]
		s.Must(s.Fly.SetHostUnreachable(s.App, lost.ID, true))
		s.tf.WantPlan(web(v1, "ams = 2"), nil)
		s.tf.Must(web(v2, "ams = 2"))
		s.wantServing(2, s.Fly.ImageDigest(v2))
		s.wantFloor(1)
	})
}

func TestWhatNeedsNoRebootMakesNone(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		before := s.start(web(v1, "ams = 2"))
		settings := strings.Join([]string{strategy("bluegreen"), "max_unavailable = 2", "rollback = false", `health_timeout = "1m"`, migrates}, "\n")
		s.tf.MustDo(web(v1, "ams = 2, iad = 0", settings), updatesGroup)
		s.wantNoWrites()
		s.tf.MustDo(web(v1, "ams = 2", settings, `metadata = { team = "shop" }`), updatesGroup)
		for _, was := range before {
			if now := s.machine(was.ID); now.Boots != was.Boots || now.Metadata["team"] != "shop" {
				t.Errorf("%s booted %d times, with %v", now.Name, now.Boots, now.Metadata)
			}
		}
	})
}

func TestMachinesOutsideTheGroupAreNeverTouched(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		var outsiders []emulator.Machine
		for name, metadata := range map[string]map[string]string{
			"web-ams-lookalike": nil,
			"other":             {lifecycle.GroupKey: "web2"},
			"other-canary":      {lifecycle.GroupKey: "we", lifecycle.RoleKey: "canary"},
		} {
			machine, err := s.Fly.SeedMachine(s.App, emulator.Machine{Name: name, Region: "ams", Image: v1, Metadata: metadata})
			s.Must(err)
			outsiders = append(outsiders, machine)
		}
		s.tf.Must(web(v1, "ams = 1"))
		s.tf.Must(web(v2, "ams = 1", strategy("bluegreen")))
		s.tf.MustFail(web("emulator/crash", "ams = 2"), "crashed")
		s.tf.MustDo("", acctest.Actions{address: driver.Delete})
		s.wantUntouched(outsiders...)
		s.wantRegions(map[string]int{"ams": len(outsiders)})
		for _, request := range s.Fly.Requests() {
			if slices.ContainsFunc(outsiders, func(machine emulator.Machine) bool { return strings.Contains(request.Path, machine.ID) }) {
				t.Errorf("%s %s is about an outsider", request.Method, request.Path)
			}
		}
	})
}

func TestImportGivesAnEmptyPlan(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		wantImport := func(config string) {
			t.Helper()
			s.mark()
			fresh := s.InProcess()
			fresh.MustImport(address, "$APP,web")
			fresh.WantPlan(config, nil)
			s.wantNoWrites()
		}
		// An import has Fly's spellings and defaults, so the configuration has them too.
		const (
			v1, v2 = "registry.fly.io/web:v1", "registry.fly.io/web:v2"
			more   = `env = { MODE = "live" }
			  metadata = { team = "shop" }
			  memory = 512
			  restart = { policy = "on-failure", max_retries = 3 }
			  ` + service
		)
		s.tf.Must(web(v1, "ams = 2, iad = 1", more))
		wantImport(web(v1, "ams = 2, iad = 1", more))
		// After a canary, every member has the image in its pinned form only.
		s.tf.Must(web(v2, "ams = 2, iad = 1", more, strategy("canary")))
		wantImport(web(v2, "ams = 2, iad = 1", more))

		if err := s.InProcess().Import(t.Context(), s.Config(""), address, s.App+",other"); err == nil {
			t.Error("imported a group that does not exist")
		}
	})
}

func TestImportLeavesAloneWhatTheConfigurationOmits(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		const image = "registry.fly.io/web:v1"
		before := s.start(web(image, "ams = 2", `cmd = ["serve"]`, service))

		fresh := s.InProcess()
		fresh.MustImport(address, "$APP,web")
		fresh.Must(web(image, "ams = 2"))
		acctest.WantEqual(t, "the members", s.machines(), before)
	})
}

func TestPinningTheRunningDigestRebootsNothing(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		before := s.start(web(v1, "ams = 2"))
		s.tf.MustDo(web(v1+"@"+s.Fly.ImageDigest(v1), "ams = 2"), updatesGroup)
		s.wantUntouched(before...)
		moved := s.Fly.PushImage(v1)
		s.tf.MustDo(web(v1+"@"+moved, "ams = 2"), updatesGroup)
		s.wantServing(2, moved)
	})
}

func TestExistingGroupIsNotAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 1"))
	other := s.InProcess()
	other.MustFail(web(v2, "ams = 2"), "already exists", "import {", `id = "`+s.App+`,web"`)
	s.wantNoWrites()
	if len(other.State) > 0 {
		t.Errorf("state has %v", other.State)
	}
}

func TestTwoResourcesCannotCreateOneGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{Latency: emulator.DefaultBootTime})
	s.tf.Parallelism = 2
	config := web(v1, "ams = 1")
	s.tf.MustFail(config+strings.Replace(config, `"web" {`, `"twin" {`, 1), "already exists")
	s.wantServing(1, s.Fly.ImageDigest(v1))
}

func TestFailedCreate(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.tf.MustFail(web("emulator/crash", "ams = 2"), "crashed")
		s.wantRegions(nil)
		s.tf.WantPlan(web(v1, "ams = 2"), acctest.Actions{address: driver.Create})

		s.tf.MustFail(web("emulator/crash", "ams = 1", "rollback = false"), "crashed", "tainted")
		s.wantRegions(map[string]int{"ams": 1})
		s.tf.MustDo(web(v1, "ams = 2"), acctest.Actions{address: driver.Replace})
		s.wantServing(2, s.Fly.ImageDigest(v1))
	})
}

func TestMistakesAreRefusedAtPlan(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	for config, want := range map[string]string{
		web(v1, "eu = 1"):                                              "eu",
		web(v1, "ams = -1"):                                            "between 0 and",
		web(v1, `"ams,iad" = 1`):                                       "one region's code",
		web(v1, "ams = 1", strategy("blue")):                           "bluegreen",
		web(v1, "ams = 1", "max_unavailable = 0"):                      "at least 1",
		web(v1, "", migrates):                                          "needs a region",
		web(v1, "ams = 1", `metadata = { terraform_group = "other" }`): "the provider's own use",
	} {
		s.tf.MustRefuse(config, want)
	}
}
