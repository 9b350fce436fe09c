package group_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func nthRequest(n int64) func(emulator.Request) bool {
	var seen atomic.Int64
	return func(emulator.Request) bool { return seen.Add(1) == n }
}

// killOnceAMachineHas kills an apply as soon as some machine's name or image has the text.
func (s *site) killOnceAMachineHas(text, config string) {
	s.t.Helper()
	if !s.tf.ApplyUntil(config, acctest.Interruption{Killed: true, At: func(emulator.Request) bool {
		return slices.ContainsFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return strings.Contains(machine.Name+" "+machine.Image, text) })
	}}) {
		s.t.Fatalf("no machine ever had %q", text)
	}
}

// cutEverywhere cuts a deploy off at its first request, the next deploy at its
// second, and so on. Each time the apply after it must finish the job.
func (s *site) cutEverywhere(killed bool, size, floor int, config func(image string) string) {
	s.t.Helper()
	s.Timing.Lag, s.Timing.Drain = acctest.Faster(s.Timing.Lag, 10), time.Millisecond
	// Checks and services that are not in the configuration work the same, and cost nothing to plan.
	lean := func(image string) string { return strings.ReplaceAll(config(image), check, "") }
	for _, machine := range s.start(lean(v1)) {
		s.Must(s.Fly.EditMachineConfig(s.App, machine.ID, func(live map[string]json.RawMessage) {
			live["services"] = json.RawMessage(`[{"protocol": "tcp", "internal_port": 80, "checks": [{"type": "tcp", "interval": "10s", "timeout": "2s"}]}]`)
		}))
	}
	for n := int64(1); ; n += int64(sample.Stride()) {
		image := fmt.Sprintf("example/web:cut-at-request-%d", n)
		s.t.Log(image)
		s.mark()
		reached := s.tf.ApplyUntil(lean(image), acctest.Interruption{Killed: killed, At: nthRequest(n)})
		s.ExpireLeases()
		_, err := s.tf.Apply(s.t.Context(), s.Config(lean(image)))
		s.Must(err)
		s.wantServing(size, s.Fly.ImageDigest(image))
		s.wantFloor(floor)
		if !reached {
			if s.tf.WantPlan(lean(image), nil); n < 10 {
				s.t.Fatalf("a deploy of only %d requests proves little", n)
			}
			return
		}
	}
}

func TestUpdateCutOffAtEveryRequestIsCompleted(t *testing.T) {
	t.Parallel()
	each(t, strategies, func(t *testing.T, name string) {
		each(t, []string{"cancelled", "killed"}, func(t *testing.T, how string) {
			options := emulator.Options{BootTime: time.Millisecond}
			// Each strategy meets both answers, and so does each kind of cut.
			if (how == "killed") == (name == "rolling" || name == "bluegreen") {
				options.Quirks = emulator.OtherAnswers()
			}
			settings := strategy(name)
			if name == "rolling" {
				settings += "\n" + migrates
			}
			// A second member nearly doubles the requests, and after its canary a deploy is a rolling one.
			size := 2
			if name == "canary" || name != "rolling" && how == "cancelled" {
				size = 1
			}
			floor := map[string]int{"rolling": size - 1, "bluegreen": size}[name]
			newSite(t, options).cutEverywhere(how == "killed", size, floor, func(image string) string { return web(image, fmt.Sprint("ams = ", size), settings) })
		})
	})
}

func TestKilledDeployOfABadImageDoesNotSpread(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		good, bad := web(v1, "ams = 3"), web("emulator/crash", "ams = 3")
		s.start(good)
		digest := s.Fly.ImageDigest(v1)
		s.killOnceAMachineHas("crash", bad)
		s.Fly.PushImage(v1)
		s.ExpireLeases()
		acctest.WantText(t, strings.Join(s.tf.WantPlan(good, updatesGroup).Warnings, "\n"), "A deploy did not finish")
		s.tf.MustFail(bad, "crashed")
		s.tf.MustDo(good, updatesGroup)
		s.wantServing(3, digest)
		s.wantFloor(2)
	})
}

func TestResumedDeployKeepsItsDigestAndItsRelease(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.start(web(v1, "ams = 3"))
		digest := s.Fly.ImageDigest(v2)
		s.tf.ApplyUntil(web(v2, "ams = 3", migrates), acctest.Interruption{Killed: true, At: func(emulator.Request) bool {
			return slices.ContainsFunc(s.made("-ams-"), func(member emulator.Machine) bool { return member.ImageDigest == digest })
		}})
		s.Fly.PushImage(v2)
		// The dead run's lease is left to run out.
		s.tf.MustDo(web(v2, "ams = 3", migrates), updatesGroup)
		s.wantServing(3, digest)
		s.wantFloor(2)
		s.wantReleases(1)
	})
}

func TestResumedDeployDistrustsChecksOfTheVersionBefore(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{BootTime: 200 * time.Millisecond, Quirks: emulator.Quirks{StaleChecks: true}})
	s.start(web(v1, "ams = 2"))
	s.killOnceAMachineHas(v2, web(v2, "ams = 2"))
	s.ExpireLeases()
	s.tf.Must(web(v2, "ams = 2"))
	s.wantFloor(1)
}

func TestKilledFirstCreateGivesTheImportBlock(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		config := web(v1, "ams = 2, iad = 1", migrates, `env = { MODE = "live" }`)
		s.killOnceAMachineHas("-ams-", config)
		s.tf.MustFail(config, "import {", "to = fly_machine_group.", `id = "`+s.App+`,web"`)
		s.tf.MustImport(address, "$APP,web")
		s.tf.MustDo(config, updatesGroup)
		s.wantServing(3, s.Fly.ImageDigest(v1))
		s.wantReleases(1)
	})
}

func TestFirstCreateThatWasKilledInItsReleaseCommandNeedsNoImport(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		config := web(v1, "ams = 2, iad = 1", migrates)
		s.killOnceAMachineHas("-release-", config)
		s.tf.Must(config)
		s.wantServing(3, s.Fly.ImageDigest(v1))
		s.wantReleases(1)
	})
}

func TestRetryOfAKilledDeployDoesNotRollBackToTheSameConfig(t *testing.T) {
	each(t, []string{"rolling", rollout}, func(t *testing.T, method string) {
		s := newRolloutSite(t, emulator.Options{})
		s.start(fleet(method, 1, v1, check))
		bad := fleet(method, 1, "emulator/unhealthy", check, healthLimit(method, "1s"))
		s.killOnceAMachineHas("emulator/unhealthy", bad)
		s.ExpireLeases()
		output := s.mustFail(bad)
		acctest.WantText(t, output, "An earlier apply had already set this config")
		acctest.WantNoText(t, output, "rollback failed")
		s.tf.Must(fleet(method, 1, v1, check))
		s.wantServing(1, s.Fly.ImageDigest(v1))
	})
}

// If the 404 of a new member were taken for its end, a destroy would leave an orphan, and a deploy would make a duplicate.
func TestMemberThatOnlyTheListShowsIsNotLost(t *testing.T) {
	t.Parallel()
	two := web(v1, "ams = 2")
	for name, next := range map[string]struct {
		config   string
		machines int
	}{"destroy": {"", 0}, "deploy": {two, 2}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{})
			s.mustApply(web(v1, "ams = 1"))
			killed := s.tf.ApplyUntil(two, acctest.Interruption{Killed: true, At: func(emulator.Request) bool { return len(s.Fly.Machines(s.App)) == 2 }})
			acctest.WantEqual(t, "killed", killed, true)
			s.Fly.Settle()
			s.ExpireLeases()
			for _, machine := range s.Fly.Machines(s.App) {
				s.Must(s.Fly.HideMachine(s.App, machine.ID, 3))
			}
			s.mustApply(next.config)
			acctest.WantEqual(t, "machines", len(s.Fly.Machines(s.App)), next.machines)
		})
	}
}

func TestMemberThatOnlyTheListEverShowsFailsTheRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.mustApply(web(v1, "ams = 1"))
	s.Timing.Windows.NewMachine = 10 * time.Millisecond
	s.Must(s.Fly.HideMachine(s.App, s.OnlyMachine().ID, math.MaxInt))
	for _, config := range []string{web(v2, "ams = 1"), ""} {
		acctest.WantText(t, s.mustFail(config), "its app lists it")
		acctest.WantEqual(t, "the group in state", s.tf.Attr(address, "name"), "web")
		acctest.WantEqual(t, "machines", len(s.Fly.Machines(s.App)), 1)
	}
}

func TestImportAfterAnInterruptedDestroyReadsTheConfig(t *testing.T) {
	s := parallelSite(t)
	config := web(v1, "ams = 1", "lifecycle { ignore_changes = [image] }")
	s.start(config)
	isStop := func(request emulator.Request) bool { return strings.HasSuffix(request.Path, "/stop") }
	s.tf.ApplyUntil("", acctest.Interruption{At: isStop})

	s.tf = s.InProcess()
	s.tf.MustImport(address, "$APP,web")
	s.tf.Must(config)
	s.wantServing(1, s.Fly.ImageDigest(v1))
}
