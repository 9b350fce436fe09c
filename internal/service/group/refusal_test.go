package group_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestMemberOnAFullHostMovesToAnother(t *testing.T) {
	testMove(t, (*emulator.Server).SetHostFull)
}

func TestMemberOnADisabledHostMovesToAnother(t *testing.T) {
	testMove(t, (*emulator.Server).SetHostDisabled)
}

func testMove(t *testing.T, closeHost func(server *emulator.Server, app, id string, closed bool) error) {
	t.Parallel()
	each(t, strategies, func(t *testing.T, method string) {
		s := newSite(t, emulator.Options{})
		s.Timing.Windows.FullHost, s.Timing.Windows.Busy = 200*time.Millisecond, 10*time.Second
		stuck := s.start(fleet(method, 3, v1, service))[1]
		s.Must(closeHost(s.Fly, s.App, stuck.ID, true))
		s.tf.Must(fleet(method, 3, v2, service))
		s.wantServing(3, s.Fly.ImageDigest(v2))
		s.wantFloor(floorOf(method, 3))
		if slices.ContainsFunc(s.machines(), func(machine emulator.Machine) bool { return machine.ID == stuck.ID }) {
			t.Errorf("%s is still there", stuck.Name)
		}
		tries := slices.DeleteFunc(s.Fly.Requests(), func(request emulator.Request) bool {
			return request.Route != updateRoute || !strings.HasSuffix(request.Path, stuck.ID)
		})
		if len(tries) > 0 {
			if took := tries[len(tries)-1].Time.Sub(tries[0].Time); took > s.Timing.Windows.Busy/2 {
				t.Errorf("the host was tried for %s, which is far longer than a full host's retry window", took)
			}
		}
	})
}

func TestMemberThatHasNowhereToMoveGetsAdviceForAGroup(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.Timing.Windows.FullHost = 200 * time.Millisecond
	s.Must(s.Fly.SetHostFull(s.App, s.start(web(v1, "ams = 3"))[1].ID, true))
	s.Fly.SetRegionFull("ams", true)
	output := s.mustFail(web(v2, "ams = 3"))
	s.wantServing(3, s.Fly.ImageDigest(v1))
	s.wantFloor(2)
	acctest.WantNoText(t, output, "-replace")
	acctest.WantText(t, output, "another region in regions")
}

const machineRoute = " /v1/apps/{app}/machines/{id}"

// deployThroughRefusal deploys a new image while the nth request on a route is refused once.
func deployThroughRefusal(t *testing.T, method, route string, nth int64, kind emulator.FaultKind) {
	s := newRolloutSite(t, emulator.Options{})
	s.start(fleet(method, 2, v1, service))
	var seen atomic.Int64
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == route && seen.Add(1) == nth {
			return &emulator.Fault{Kind: kind}
		}
		return nil
	})
	s.mustApply(fleet(method, 2, v2, service))
	if seen.Load() < nth {
		t.Fatal("the deploy never met the refusal")
	}
	s.wantServing(2, s.Fly.ImageDigest(v2))
	s.wantFloor(floorOf(method, 2))
	var boots int
	for _, machine := range s.Fly.AllMachines(s.App) {
		boots += machine.Boots
	}
	acctest.WantEqual(t, "boots of both versions", boots, 4)
}

func TestConcurrentUpdateIsTriedAgain(t *testing.T) {
	t.Parallel()
	inPlace, blueGreen := []string{"rolling", rollout}, []string{"bluegreen"}
	for name, call := range map[string]struct {
		route   string
		methods []string
	}{
		"update":          {updateRoute, inPlace},
		"lease":           {"POST" + machineRoute + "/lease", inPlace},
		"delete metadata": {"DELETE" + machineRoute + "/metadata/{key}", inPlace},
		"set metadata":    {"POST" + machineRoute + "/metadata/{key}", blueGreen},
		"uncordon":        {"POST" + machineRoute + "/uncordon", blueGreen},
		"cordon":          {"POST" + machineRoute + "/cordon", blueGreen},
		"stop":            {"POST" + machineRoute + "/stop", blueGreen},
		"delete":          {"DELETE" + machineRoute, blueGreen},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, call.methods, func(t *testing.T, method string) {
				deployThroughRefusal(t, method, call.route, 1, emulator.FaultConcurrentUpdate)
			})
		})
	}
}

func TestInvalidMachineIDOnAReadIsTriedAgain(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]struct {
		route string
		nth   int64
	}{"first read": {"GET" + machineRoute, 1}, "later read": {"GET" + machineRoute, 4}, "wait": {"GET" + machineRoute + "/wait", 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			each(t, []string{"rolling", rollout}, func(t *testing.T, method string) {
				deployThroughRefusal(t, method, call.route, call.nth, emulator.FaultInvalidMachineID)
			})
		})
	}
}
