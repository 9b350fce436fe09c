package group_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestDeployKeepsItsFloor(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, strategies, func(t *testing.T, name string) {
			const regions = "ams = 2, iad = 1"
			s := newSite(t, options)
			before := s.start(web(v1, regions, strategy(name)))
			s.tf.MustDo(web(v2, regions, strategy(name)), updatesGroup)
			s.wantServing(3, s.Fly.ImageDigest(v2))
			s.wantRegions(map[string]int{"ams": 2, "iad": 1})
			s.wantFloor(map[string]int{"rolling": 2, "canary": 2, "bluegreen": 3}[name])

			wantMade := map[string]int{"rolling": 3, "canary": 4, "bluegreen": 6, "immediate": 3}[name]
			if made := len(s.Fly.AllMachines(s.App)); made != wantMade {
				t.Errorf("%d machines were made in all, want %d", made, wantMade)
			}
			for i := range 3 {
				member := s.machine(s.tf.Attr(address, fmt.Sprintf("machines.%d.id", i)))
				if ip := s.tf.Attr(address, fmt.Sprintf("machines.%d.private_ip", i)); ip != member.PrivateIP {
					t.Errorf("state has %s at %s, want %s", member.Name, ip, member.PrivateIP)
				}
				inPlace := slices.ContainsFunc(before, func(old emulator.Machine) bool { return old.ID == member.ID })
				if inPlace == (name == "bluegreen") {
					t.Errorf("%s updated in place: %t", member.Name, inPlace)
				}
			}
		})
	})
}

func TestBadImageIsHarmless(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, strategies, func(t *testing.T, name string) {
			images := slices.Collect(maps.Keys(badImages))
			if name == "immediate" {
				images = []string{"emulator/crash"} // It has no floor to keep.
			}
			each(t, images, func(t *testing.T, image string) {
				s := newSite(t, options)
				good, bad := web(v1, "ams = 3", strategy(name)), web(image, "ams = 3", strategy(name), `env = { NEW = "1" }`, impatient)
				before := s.start(good)
				s.tf.MustFail(bad, badImages[image])
				s.wantFloor(map[string]int{"rolling": 2, "canary": 3, "bluegreen": 3}[name])
				s.wantServing(3, s.Fly.ImageDigest(v1))
				for _, was := range before {
					if env := s.machine(was.ID).Env; !maps.Equal(env, was.Env) {
						t.Errorf("%s kept the new env %v", was.Name, env)
					}
				}
				if name == "canary" || name == "bluegreen" {
					s.wantUntouched(before...)
				}
				if leases := s.Fly.Leases(); len(leases) > 0 {
					t.Errorf("leases remain: %v", leases)
				}
				s.tf.WantPlan(bad, updatesGroup)
				s.tf.WantPlan(good, nil)
			})
		})
	})
}

func TestMachinesUpdateSeveralAtOnce(t *testing.T) {
	t.Parallel()
	for setting, width := range map[string]int64{"max_unavailable = 2": 2, strategy("immediate"): 4} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{})
			s.start(web(v1, "ams = 4", setting))
			s.holdUpdatesUntil(width)
			s.tf.Must(web(v1, "ams = 4", setting, `env = { NEW = "1" }`))
			s.wantFloor(4 - int(width))
		})
	}
}

// holdUpdatesUntil fails the test unless so many updates are under way at once.
func (s *site) holdUpdatesUntil(count int64) {
	var seen atomic.Int64
	together := make(chan struct{})
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != updateRoute {
			return nil
		}
		if seen.Add(1) == count {
			close(together)
		}
		select {
		case <-together:
		case <-time.After(20 * time.Second):
			s.t.Errorf("%d updates never ran at once", count)
		}
		return nil
	})
}

func TestMachineWithoutChecksIsWatchedForACrash(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	workers := func(image string) string { return strings.Replace(web(image, "ams = 2"), check, "", 1) }
	s.start(workers(v1))
	s.tf.MustFail(workers("emulator/crash"), "crashed")
	s.wantFloor(1)
	s.wantServing(2, s.Fly.ImageDigest(v1))
}

func TestBlueGreenDrainsBeforeItStops(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 2", strategy("bluegreen"), service))
	s.tf.Must(web(v2, "ams = 2", strategy("bluegreen"), service))
	var steps []string
	for _, request := range s.Fly.Requests() {
		switch action := strings.TrimPrefix(request.Route, updateRoute+"/"); {
		case request.Route == createRoute && strings.Contains(string(request.Body), `"skip_service_registration":true`):
			steps = append(steps, "create cordoned")
		case action == "uncordon" || action == "cordon" || action == "stop":
			steps = append(steps, action)
		}
	}
	if want := []string{"create cordoned", "uncordon", "cordon", "stop"}; len(steps) != 8 || !slices.Equal(slices.Compact(slices.Clone(steps)), want) {
		t.Errorf("the steps were %q, want two each of %q", steps, want)
	}
}

func TestLateFailureRollsAllBackToTheFormerDigest(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		before := s.start(web(v1, "ams = 3"))
		former := s.Fly.ImageDigest(v1)
		s.Fly.PushImageLike(v1, "emulator/crash")
		s.crashNthUpdate(3)
		s.tf.MustFail(web(v2, "ams = 3, iad = 1"), "crashed with exit code 7", "the machines are back on their former config")
		s.wantServing(3, former)
		s.wantFloor(2)
		for _, was := range before {
			if now := s.machine(was.ID); now.Boots < was.Boots+2 {
				t.Errorf("%s booted %d times, want once for the update and once for the rollback", was.Name, now.Boots-was.Boots)
			}
		}
		s.tf.WantPlan(web(v1, "ams = 3"), nil)
	})
}

// crashNthUpdate makes a good image crash once, on the machine that gets the nth update.
func (s *site) crashNthUpdate(n int64) {
	var seen atomic.Int64
	var victim atomic.Pointer[string]
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == updateRoute && seen.Add(1) == n {
			victim.Store(&request.Path)
		} else if at := victim.Load(); at != nil && request.Method == http.MethodGet && request.Path == *at {
			s.Fly.Settle()
			if s.Fly.ExitMachine(s.App, path.Base(*at), 7) == nil {
				victim.Store(nil)
			}
		}
		return nil
	})
}

func TestWithoutRollbackAFailureStaysUntilItIsTakenBack(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		good := web(v1, "ams = 3", "rollback = false")
		bad := web(v1, "ams = 3", "rollback = false", `cmd = ["false"]`, `restart = { policy = "no" }`, `env = { NEW = "1" }`)
		s.start(good)
		s.tf.MustFail(bad, "crashed", "rollback is off")
		if healthy := slices.DeleteFunc(s.machines(), func(machine emulator.Machine) bool { return !machine.Healthy }); len(healthy) != 2 {
			t.Fatalf("%d machines are healthy, want all but the one that failed", len(healthy))
		}
		s.tf.MustFail(bad, "crashed")
		s.tf.MustDo(good, updatesGroup)
		s.wantServing(3, s.Fly.ImageDigest(v1))
		s.wantFloor(2)
		for _, machine := range s.machines() {
			if len(machine.Env) > 0 {
				t.Errorf("%s kept %v", machine.Name, machine.Env)
			}
		}
	})
}

func TestFailedMetadataChangeIsRolledBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	before := s.start(web(v1, "ams = 1"))
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Method == http.MethodPost && strings.HasSuffix(request.Path, "/metadata/b") {
			return &emulator.Fault{Kind: emulator.Fault500}
		}
		return nil
	})
	s.tf.MustFail(web(v1, "ams = 1", `metadata = { a = "1", b = "2" }`), "the machines are back on their former config")
	if now := s.machine(before[0].ID).Metadata; !maps.Equal(now, before[0].Metadata) {
		t.Errorf("metadata is %v, want %v", now, before[0].Metadata)
	}
}

func TestEarlierCrashDoesNotFailAMetadataChange(t *testing.T) {
	s := parallelSite(t)
	const checks = `checks = { up = { type = "tcp", port = 80 } }`
	for _, member := range s.start(fleet("rolling", 2, v1, sleepyService, checks)) {
		s.Must(s.Fly.ExitMachine(s.App, member.ID, 1))
	}
	s.Fly.Settle()
	s.tf.Must(fleet("rolling", 2, v1, sleepyService, checks, `metadata = { a = "1" }`))
	for _, member := range s.machines() {
		acctest.WantEqual(t, "the metadata of "+member.Name, member.Metadata["a"], "1")
	}
}

func TestOneDeployRunsOneDigest(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, []string{"rolling", "canary", "bluegreen"}, func(t *testing.T, name string) {
			s := newSite(t, options)
			s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if request.Route == createRoute || request.Route == updateRoute {
					s.Fly.PushImage(v1)
					s.Fly.PushImage(v2)
				}
				return nil
			})
			wantOneDigest := func(count int) string {
				t.Helper()
				digest := s.machines()[0].ImageDigest
				s.wantServing(count, digest)
				return digest
			}
			settings := strategy(name) + "\nmax_unavailable = 3"
			s.tf.Must(web(v1, "ams = 3", settings))
			first := wantOneDigest(3)
			s.tf.Must(web(v2, "ams = 3", settings))
			second := wantOneDigest(3)
			s.tf.Must(web(v2, "ams = 4", settings, `env = { NEW = "1" }`))
			if third := wantOneDigest(4); second == first || third != second {
				t.Errorf("the digests were %s, %s and %s; want a change with the image only", first, second, third)
			}
		})
	})
}

func TestStoppedMembersAreUpdatedAndStayStopped(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, []string{"rolling", "bluegreen"}, func(t *testing.T, name string) {
			s := newSite(t, options)
			stopped := s.start(web(v1, "ams = 2", strategy(name)))[0]
			s.stop(stopped.ID)
			s.tf.WantPlan(web(v1, "ams = 2", strategy(name)), nil)
			s.tf.Must(web(v2, "ams = 2", strategy(name)))
			s.wantFleet(1, 1, s.Fly.ImageDigest(v2))
			if now := s.machine(stopped.ID); now.Boots != stopped.Boots {
				t.Errorf("the stopped member booted")
			}
		})
	})
}

func TestStoppedMemberIsRolledBackAndStaysStopped(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.stop(s.start(web(v1, "ams = 1"))[0].ID)
		s.tf.MustFail(web("emulator/unpullable", "ams = 1"), "can pull the image")
		s.wantFleet(0, 1, s.Fly.ImageDigest(v1))
	})
}

func TestMembersWokenDuringADeployTakeTurns(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	sleepers := s.start(web(v1, "ams = 4"))[1:]
	for _, machine := range sleepers {
		s.stop(machine.ID)
	}
	s.onNth(updateRoute, 1, func() {
		for _, machine := range sleepers {
			s.Fly.Do("POST", "/v1/apps/"+s.App+"/machines/"+machine.ID+"/start", nil)
		}
		s.mark()
	})
	s.tf.Must(web(v2, "ams = 4"))
	s.wantServing(4, s.Fly.ImageDigest(v2))
	s.wantFloor(3)
}

func TestNewSecretsRestartTheMembersInTurn(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		config := func(secret string) string {
			return web(v1, "ams = 2", "min_secrets_version = fly_secrets.all.version") +
				fmt.Sprintf("resource \"fly_secrets\" \"all\" {\n app = \"$APP\"\n values = { KEY = %q }\n}\n", secret)
		}
		s.start(config("old"))
		s.tf.Must(config("new"))
		s.wantFloor(1)
		for _, machine := range s.machines() {
			if machine.Secrets["KEY"] != "new" {
				t.Errorf("%s booted with %v", machine.Name, machine.Secrets)
			}
		}
	})
}
