package faults_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// mustGiveUp is like MustFail, for an error that the provider would otherwise retry for a long time.
func mustGiveUp(t *testing.T, env *acctest.Env, w *acctest.InProcess, config string, texts ...string) {
	t.Helper()
	defer func(windows fly.Windows) { env.Timing.Windows = windows }(env.Timing.Windows)
	env.Timing.Windows = acctest.Faster(env.Timing.Windows, 150)
	w.MustFail(settings+config, texts...)
}

func TestAFullRegion(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	w := env.InProcess()
	env.Fly.SetRegionFull("ams", true)
	configs := []string{scenario.Machine("web", ""), scenario.Volume("data", 1, ""), scenario.Group("rolling", "app:1", 1)}
	for _, config := range configs {
		w.MustFail(settings+config, "The region has no room")
		if len(w.State) > 0 {
			t.Fatalf("state holds %v", w.State)
		}
	}
	wantAllTracked(t, env, nil)

	w.Must(settings + strings.Replace(scenario.Machine("web", ""), "ams", "ams,fra", 1))
	if region := w.Attr("fly_machine.web", "current_region"); region != "fra" {
		t.Errorf("the machine is in %s, want the next region of its list", region)
	}
}

func database(rest string) string {
	return scenario.Volume("data", 1, "") + scenario.Machine("db", "mounts = [{ volume = fly_volume.data.id, path = \"/data\" }]\n"+rest)
}

func TestAFullHost(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	w := env.InProcess()
	apply(t, env, w, settings+database(`desired_state = "stopped"`))
	id := w.Attr("fly_machine.db", "id")
	env.Must(env.Fly.SetHostFull(env.App, id, true))
	mustGiveUp(t, env, w, database("memory = 512"), "The host has no room", "fork the volume")
	w.WantPlan(settings+database(`desired_state = "stopped"`), nil)
	mustGiveUp(t, env, w, database(`desired_state = "started"`), "The host has no room")
	w.WantPlan(settings+database(`desired_state = "started"`), acctest.Actions{"fly_machine.db": driver.Update})

	var tries atomic.Int32
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == updateMachine && tries.Add(1) == 3 {
			_ = env.Fly.SetHostFull(env.App, id, false) // The update fails if this does.
		}
		return nil
	})
	w.Must(settings + database("memory = 512"))

	env.Must(env.Fly.SetHostFull(env.App, id, true))
	mustGiveUp(t, env, w, database(`name = "db-2"`), "The host has no room", "fork the volume")
	wantAllTracked(t, env, trackedBy(w))
}

func TestAnUnreachableHost(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	w := env.InProcess()
	apply(t, env, w, settings+database(""))
	env.Must(env.Fly.SetHostUnreachable(env.App, w.Attr("fly_machine.db", "id"), true))
	state := maps.Clone(w.State)

	acctest.WantText(t, strings.Join(w.WantPlan(settings+database(""), nil).Warnings, "\n"), "A machine's host is unreachable", "A volume's host is unreachable")
	const advice = "shows the host is back"
	w.MustFail(settings+database("memory = 512"), "unreachable", advice)
	w.MustFail(settings+strings.Replace(database(""), "size = 1", "size = 2", 1), "unreachable", advice)
	wantStateKept(t, w.State, state)

	// The machine can be destroyed, but no other can be made beside its volume.
	w.MustFail(settings+database(`name = "db-2"`), "unreachable", advice)
	w.MustFail(settings, "unreachable", advice)
	if len(w.State) != 1 {
		t.Errorf("state holds %v, want only the volume", w.State)
	}
	wantAllTracked(t, env, trackedBy(w))
}

func TestAnImageThatIsNotVisibleYet(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]func(image string) string{
		"machine": func(image string) string { return strings.Replace(scenario.Machine("web", ""), "nginx", image, 1) },
		"group":   func(image string) string { return scenario.Group("rolling", image, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			env := withApp(t, emulator.Options{})
			w := env.InProcess()
			env.Fly.HideImage("app:never", emulator.Forever)
			for _, image := range []string{"app:1", "app:2"} {
				mustGiveUp(t, env, w, config("app:never"), "MANIFEST_UNKNOWN", "Check the image's name and tag")
				wantAllTracked(t, env, trackedBy(w))
				env.Fly.HideImage(image, 3)
				w.Must(settings + config(image))
			}
		})
	}
}

func TestWithoutGraphQLOnlyTheOrgIDWaits(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]emulator.FaultKind{"down": emulator.Fault502, "silent": emulator.FaultNoAnswer} {
		t.Run(name, func(t *testing.T) {
			env := newFly(t, emulator.Options{Quirks: emulator.Quirks{RealPersonalSlug: true}})
			timeout := env.Timing.OptionalLookup
			env.Timing.OptionalLookup = acctest.FastTiming().OptionalLookup
			env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if request.IsGraphQL() {
					return &emulator.Fault{Kind: fault}
				}
				return nil
			})
			w := env.InProcess()
			w.Parallelism = 2
			config := settings + scenario.Blockf("fly_app", "named", "name = \"$APP\"\norg = \"personal\"") + scenario.Blockf("fly_app", "unnamed", `name = "$APP-2"`)
			w.Must(config)

			env.Fly.SetFaults(nil)
			env.Timing.OptionalLookup = timeout
			w.MustDo(config, nil)
			if w.Attr("fly_app.named", "org_id") == "" || w.Attr("fly_app.unnamed", "org_id") == "" {
				t.Error("a refresh did not fill in org_id")
			}
		})
	}
}

// TestAnAPIThatStopsAnswering stops Fly's replies at each phase's first write, or from the start for a
// refresh. request_timeout is an hour, so only the resource's timeouts can end the run.
func TestAnAPIThatStopsAnswering(t *testing.T) {
	t.Parallel()
	within := func(config, limits string) string {
		return strings.ReplaceAll(config, "\n}\n", "\ntimeouts {\n"+limits+"\n}\n}\n")
	}
	runAll(t, sample.Of(t, transitions(t)), func(t *testing.T, s *transition) {
		onlyReads := s.from == s.to
		limits := "delete = \"1s\""
		if onlyReads {
			limits = "read = \"1s\""
		}
		s.from = within(s.from, limits)
		env, w := s.setUp(t)
		inState := trackedBy(w)
		var silent atomic.Bool
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if onlyReads || request.IsWrite() || silent.Load() {
				silent.Store(true)
				return &emulator.Fault{Kind: emulator.FaultNoAnswer}
			}
			return nil
		})

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		const longTimeoutSettings = "provider \"fly\" {\nrequest_timeout = \"1h\"\n}\n"
		_, err := w.Apply(ctx, env.Config(longTimeoutSettings+within(s.to, limits+"\ncreate = \"1s\"\nupdate = \"1s\"")))
		if err == nil || errors.Is(err, driver.ErrProtocol) || ctx.Err() != nil {
			t.Fatalf("want an error within the timeouts, got %v (%v)", err, ctx.Err())
		}
		// On a busy test machine, the timeout can expire before the replies stop.
		if silent.Load() {
			acctest.WantText(t, err.Error(), "https://status.flyio.net")
		}
		wantSame(t, "state holds", trackedBy(w), inState)
	})
}
