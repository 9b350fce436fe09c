package group_test

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// backgroundApply is an apply that runs while the test goes on.
type backgroundApply struct {
	ended  chan struct{}
	output string
	err    error
}

func (s *site) applyInBackground(cli *acctest.CLI) *backgroundApply {
	apply := &backgroundApply{ended: make(chan struct{})}
	go func() {
		defer close(apply.ended)
		apply.output, apply.err = cli.Run(s.t.Context(), "apply", "-auto-approve")
	}()
	s.t.Cleanup(func() { <-apply.ended })
	return apply
}

func (a *backgroundApply) hasEnded() bool {
	select {
	case <-a.ended:
		return true
	default:
		return false
	}
}

// overlap applies first until it has started count new machines, and then applies second from a copy
// of the state. The second apply must leave those machines alone. Once resume has let the first go on,
// both must succeed.
func (s *site) overlap(first, second string, count int, resume func(added []emulator.Machine)) {
	s.t.Helper()
	other := s.CLI().Configure(second)
	s.Must(other.Write("terraform.tfstate", s.cli.Read("terraform.tfstate")))
	members := len(s.mark())
	applies := []*backgroundApply{s.applyInBackground(s.cli.Configure(first))}
	started := func() []emulator.Machine {
		added := s.Fly.AllMachines(s.App)[members:]
		return slices.DeleteFunc(added[:min(count, len(added))], func(machine emulator.Machine) bool { return machine.State != "started" })
	}
	s.Await("the first apply to start its machines", func() bool { return len(started()) == count })

	applies = append(applies, s.applyInBackground(other))
	s.Await("the second apply to find a lease held, again and again", func() bool {
		held := slices.DeleteFunc(s.Fly.Requests(), func(request emulator.Request) bool {
			return request.Route != "GET /v1/apps/{app}/machines/{id}/lease" || request.Status != http.StatusOK
		})
		return len(held) >= 3 || len(started()) < count || applies[1].hasEnded()
	})
	acctest.WantEqual(s.t, "the first apply's machines that still run", len(started()), count)
	acctest.WantEqual(s.t, "machines", len(s.Fly.AllMachines(s.App)), members+count)

	resume(started())
	for i, apply := range applies {
		if s.Await("an apply to end", apply.hasEnded); apply.err != nil {
			s.t.Fatalf("apply %d failed:\n%s", i+1, apply.output)
		}
	}
}

func TestAccSecondApplyWaitsForARunningReleaseCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	s.start(web(v1, "ams = 2"))
	s.overlap(web(v2, "ams = 2", migratesForever), web(v3, "ams = 2", migrates), 1, func(added []emulator.Machine) {
		s.Must(s.Fly.ExitMachine(s.App, added[0].ID, 0))
	})
	s.wantServing(2, s.Fly.ImageDigest(v3))
	s.wantFloor(1)
	s.wantReleases(2)
}

func TestAccSecondApplyWaitsForABlueGreenDeploy(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	config := func(image string) string { return fleet("bluegreen", 3, image, check) }
	s.start(config(v1))
	s.Fly.SilenceCheck("up", true)
	s.overlap(config(v2), config(v3), 3, func([]emulator.Machine) { s.Fly.SilenceCheck("up", false) })
	s.wantServing(3, s.Fly.ImageDigest(v3))
	s.wantFloor(3)
}

// loseLeaseInAnOutage begins an outage after the next update. When every lease has run out, somebody
// else gives that machine the image v3, and keeps its lease for the given time. Then the outage ends.
func (s *site) loseLeaseInAnOutage(keptFor time.Duration) {
	var mu sync.Mutex
	var id string
	var over bool
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case over:
		case id == "" && request.Route == updateRoute:
			id = path.Base(request.Path)
		case id == "":
		case len(s.Fly.Leases()) > 0:
			return &emulator.Fault{Kind: emulator.Fault503}
		default:
			over = true
			if err := errors.Join(s.Fly.HoldLease(s.App, id, "ci@example.com", keptFor), s.setImage(s.machine(id), v3)); err != nil {
				s.t.Error(err)
			}
			s.Fly.Settle()
			s.Fly.ResetRequests()
		}
		return nil
	})
}

func TestLeaseThatIsLostInAnOutageIsNoticed(t *testing.T) {
	t.Parallel()
	for name, keptFor := range map[string]time.Duration{"the other writer still holds it": time.Hour, "the other writer has finished": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, []string{"rolling", rollout}, func(t *testing.T, method string) {
				s := newRolloutSite(t, emulator.Options{})
				before := s.start(fleet(method, 2, v1, check))
				s.loseLeaseInAnOutage(keptFor)
				output := s.mustFail(fleet(method, 2, v2, check, `timeouts { update = "15s" }`))
				taken := acctest.Only(t, s.everRan(v3))
				acctest.WantEqual(t, "the other writer's image", s.machine(taken).Image, v3)
				s.wantUntouched(slices.DeleteFunc(before, func(machine emulator.Machine) bool { return machine.ID == taken })...)
				acctest.WantEqual(t, "writes to machines after the outage",
					slices.DeleteFunc(append([]string{}, s.Writes()...), func(route string) bool { return strings.HasSuffix(route, "/lease") }), []string{})
				acctest.WantText(t, output, "lease was lost")
			})
		})
	}
}

func TestAccSavedPlanThatOnlyScalesKeepsAnImageDeployedSince(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	config := func(count int) string {
		return fleet("rolling", count, v1, service, "lifecycle { ignore_changes = [image] }")
	}
	members := s.start(config(3))
	s.cli.Configure(config(4)).Must("plan", "-out=saved")
	for _, machine := range members {
		s.Must(s.setImage(machine, v2))
	}
	members = s.mark()
	s.cli.Must("apply", "saved")
	s.wantServing(4, s.Fly.ImageDigest(v2))
	s.wantUntouched(members...)
}

func TestAccImportLeavesAWorkerAndItsStandbyAsTheyAre(t *testing.T) {
	t.Parallel()
	// An import takes the config of the member whose name comes first.
	each(t, []string{"a-standby", "z-standby"}, func(t *testing.T, standbyName string) {
		s := newSite(t, emulator.Options{}).useCLI()
		s.cli.Needs("1.5.0", "1.6.0")
		seed := func(name, state, more string) emulator.Machine {
			config := fmt.Sprintf(`{"image": %q, "metadata": {%q: "web"}%s}`, v1, lifecycle.GroupKey, more)
			machine, err := s.Fly.SeedMachine(s.App, emulator.Machine{Name: name, Region: "ams", State: state, Config: []byte(config)})
			s.Must(err)
			return machine
		}
		worker := seed("worker", "started", "")
		standby := seed(standbyName, "stopped", fmt.Sprintf(`, "standbys": [%q]`, worker.ID))
		output, err := s.apply(fleet("rolling", 2, v1) + "import {\n to = " + address + "\n id = \"$APP,web\"\n}\n")
		s.wantUntouched(worker, standby)
		s.wantNoWrites()
		if err == nil {
			t.Fatalf("the import succeeded:\n%s", output)
		}
		acctest.WantText(t, output, standby.ID, "is a standby", "import it as a fly_machine")
	})
}
