package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// applyBoth applies two workspaces at the same time.
func applyBoth(t *testing.T, env *acctest.Env, workspaces [2]*acctest.InProcess, config func(i int) string) (errs [2]error) {
	var running sync.WaitGroup
	for i, w := range workspaces {
		w.Parallelism = 10
		running.Go(func() { _, errs[i] = w.Apply(t.Context(), env.Config(config(i))) })
	}
	running.Wait()
	return errs
}

func mustApplyBoth(t *testing.T, env *acctest.Env, workspaces [2]*acctest.InProcess, config func(i int) string) {
	t.Helper()
	for _, err := range applyBoth(t, env, workspaces, config) {
		env.Must(err)
	}
}

// synchronizeAt delays the first request to a route until the second arrives, so that the two
// workspaces really overlap. It injects the fault into both.
func synchronizeAt(t *testing.T, env *acctest.Env, route string, fault *emulator.Fault) {
	var arrivals atomic.Int32
	both := make(chan struct{})
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != route {
			return nil
		}
		switch arrivals.Add(1) {
		case 1:
			select {
			case <-both:
			case <-t.Context().Done():
			}
		case 2:
			close(both)
		default:
			return nil
		}
		return fault
	})
}

var lostReply = &emulator.Fault{Kind: emulator.Fault504, AfterEffect: true}

func TestTwoWorkspacesInSeparateApps(t *testing.T) {
	t.Parallel()
	env := newFly(t, emulator.Options{})
	both := [2]*acctest.InProcess{env.InProcess(), env.InProcess()}
	synchronizeAt(t, env, createVolume, lostReply)
	for _, config := range append(stackPhases(), "") {
		mustApplyBoth(t, env, both, func(i int) string { return settings + strings.ReplaceAll(config, "$APP", fmt.Sprint("$APP-", i)) })
		wantAllTracked(t, env, trackedBy(both[:]...))
	}
	env.WantNothingLeft()
}

func TestTwoWorkspacesInOneApp(t *testing.T) {
	t.Parallel()
	// The two configurations differ only in the names that Fly requires to be unique. The volumes' names
	// differ only in the cases that lose their replies.
	module := func(i int, volumeName string) string {
		return settings + scenario.Volume(volumeName, 1, "") + scenario.InApp("fly_ip", "public", `type = "v6"`) +
			scenario.InApp("fly_secrets", "all", `values = { KEY_%d = "secret" }`, i) +
			scenario.InApp("fly_cert", "www", `hostname = "%d.example.com"`, i) +
			scenario.Machine("db", `mounts = [{ volume = fly_volume.data.id, path = "/data" }]`) +
			scenario.InApp("fly_machine_group", "web", "name = \"web-%d\"\nregions = { ams = 1 }\nimage = \"nginx\"\ndepends_on = [fly_machine.db]", i)
	}
	for name, test := range map[string]struct {
		route   string
		fault   *emulator.Fault
		volumes [2]string
	}{
		"same volumes":         {createVolume, nil, [2]string{"data", "data"}},
		"same addresses":       {"POST /v1/apps/{app}/ip_assignments", nil, [2]string{"data", "data"}},
		"lost volume replies":  {createVolume, lostReply, [2]string{"left", "right"}},
		"lost machine replies": {createMachine, lostReply, [2]string{"data", "data"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := withApp(t, emulator.Options{})
			both := [2]*acctest.InProcess{env.InProcess(), env.InProcess()}
			synchronizeAt(t, env, test.route, test.fault)
			mustApplyBoth(t, env, both, func(i int) string { return module(i, test.volumes[i]) })
			wantAllTracked(t, env, trackedBy(both[:]...))

			apply(t, env, both[0], "")
			wantAllTracked(t, env, trackedBy(both[1]))
			both[1].WantPlan(module(1, test.volumes[1]), nil)
		})
	}
}

func TestOfTwoWorkspacesThatWantOneNameOneGetsIt(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		route, config string
		fault         *emulator.Fault
	}{
		"machine":               {createMachine, scenario.Machine("web", `name = "web"`), nil},
		"machine, replies lost": {createMachine, scenario.Machine("web", `name = "web"`), lostReply},
		"certificate":           {"POST /v1/apps/{app}/certificates/acme", scenario.InApp("fly_cert", "www", `hostname = "example.com"`), nil},
		"app":                   {"POST /v1/apps", scenario.Blockf("fly_app", "app", `name = "$APP-2"`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			// A long boot time hides the new app from the first read by the workspace that loses the race.
			env := withApp(t, emulator.Options{BootTime: 200 * time.Millisecond})
			env.Timing.Lag, env.Timing.Windows = fly.DefaultTiming().Lag, acctest.FastTiming().Windows
			both := [2]*acctest.InProcess{env.InProcess(), env.InProcess()}
			synchronizeAt(t, env, test.route, test.fault)
			errs := applyBoth(t, env, both, func(int) string { return settings + test.config })
			winner := slices.Index(errs[:], nil)
			if winner < 0 || errs[1-winner] == nil || len(both[1-winner].State) > 0 {
				t.Fatalf("want one to succeed and the other to hold nothing, got %v", errs)
			}
			acctest.WantText(t, errs[1-winner].Error(), "already exists", "import {")
			wantAllTracked(t, env, trackedBy(both[winner]))
		})
	}
}

func TestATwinVolumeIsNamedAndNotTaken(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != createVolume {
			return nil
		}
		env.Fly.Do(request.Method, request.Path, request.Body)
		return lostReply
	})
	w := env.InProcess()
	_, err := w.Apply(t.Context(), env.Config(settings+scenario.Volume("data", 1, "")))
	twins := env.Fly.Volumes(env.App)
	if err == nil || len(w.State) > 0 || len(twins) != 2 {
		t.Fatalf("got the error %v, the state %v and the volumes %v", err, w.State, twins)
	}
	acctest.WantText(t, err.Error(), twins[0].ID, twins[1].ID, "If nobody else made")
}

func TestTwoUpdatesOfOneMachineTakeTurns(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := withApp(t, options)
		both := [2]*acctest.InProcess{env.InProcess(), env.InProcess()}
		apply(t, env, both[0], settings+scenario.Machine("web", ""))
		both[1].State = maps.Clone(both[0].State)

		synchronizeAt(t, env, takeLease, nil)
		edits := [2]string{`env = { V = "2" }`, `cmd = ["serve"]`}
		mustApplyBoth(t, env, both, func(i int) string { return settings + scenario.Machine("web", edits[i]) })

		wantAllTracked(t, env, trackedBy(both[0]))
		web := env.Fly.Machines(env.App)[0]
		if web.Env["V"] != "2" || !strings.Contains(string(web.Config), "serve") || web.Boots != 3 {
			t.Errorf("want both changes, each with a boot of its own, got %d boots and %s", web.Boots, web.Config)
		}
	})
}

func TestTwoWorkspacesDoNotShareAGroupThatTheyBeginInTwoRegions(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	both := [2]*acctest.InProcess{env.InProcess(), env.InProcess()}
	synchronizeAt(t, env, createMachine, nil)
	errs := applyBoth(t, env, both, func(i int) string {
		return settings + scenario.InApp("fly_machine_group", "web", "name = \"web\"\nimage = \"nginx\"\nregions = { %s = 1 }", []string{"ams", "iad"}[i])
	})
	acctest.WantText(t, fmt.Sprint(errs), "run has just begun")
	wantAllTracked(t, env, trackedBy(both[:]...))
}
