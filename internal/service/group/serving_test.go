package group_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func parallelSite(t *testing.T) *site {
	t.Parallel()
	return newSite(t, emulator.Options{})
}

func (s *site) putAllToSleep() {
	s.t.Helper()
	for _, machine := range s.machines() {
		s.Must(s.Fly.Autostop(s.App, machine.ID))
	}
	s.Fly.Settle()
}

// wantAbleToServe fails the test unless the app has just so many machines, and all serve the image or can be woken to.
func (s *site) wantAbleToServe(count int, image string) {
	s.t.Helper()
	machines := s.machines()
	acctest.WantEqual(s.t, "machines", len(machines), count)
	for _, machine := range machines {
		if !machine.CanServe || machine.ImageDigest != s.Fly.ImageDigest(image) {
			s.t.Fatalf("%s cannot serve %s: it is %s with %s, cordoned %t", machine.Name, image, machine.State, machine.Image, machine.Cordoned)
		}
	}
}

func TestSleepingGroupCanServeThroughoutASlowRelease(t *testing.T) {
	s := parallelSite(t)
	members := s.start(fleet("rolling", 2, v1, sleepyService))
	s.putAllToSleep()

	s.DuringReleaseCommands(func(machineID string) error {
		return errors.Join(s.Fly.Autostart(s.App, members[0].ID), s.Succeed(machineID))
	})
	fewest := s.FewestAbleToServe("web", func() { s.tf.Must(fleet("rolling", 2, v2, sleepyService, migratesForever)) })
	acctest.WantEqual(t, "the fewest machines that could serve", fewest, 1)
	s.wantAbleToServe(2, v2)
}

func TestTwoAppliesExcludeEachOtherWhileEveryMemberSleeps(t *testing.T) {
	s := parallelSite(t)
	config := func(image string) string { return fleet("rolling", 3, image, sleepyService) }
	s.start(config(v1))
	s.putAllToSleep()
	other := s.InProcess()
	other.State = maps.Clone(s.tf.State)

	var second sync.WaitGroup
	var secondErr error
	beginSecond := sync.OnceFunc(func() {
		second.Go(func() { _, secondErr = other.Apply(t.Context(), s.Config(config(v3))) })
	})
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == updateRoute {
			beginSecond()
			// A slow update leaves the other apply time to slip in.
			time.Sleep(100 * time.Millisecond)
		}
		return nil
	})
	s.mustApply(config(v2))
	second.Wait()
	s.Must(secondErr)

	var given []string
	last := map[string]string{}
	for _, event := range s.Fly.History(s.App) {
		if last[event.MachineID] != event.ImageDigest {
			last[event.MachineID] = event.ImageDigest
			given = append(given, event.ImageDigest)
		}
	}
	inTurn := []string{s.Fly.ImageDigest(v1), s.Fly.ImageDigest(v2), s.Fly.ImageDigest(v3)}
	acctest.WantEqual(t, "the order in which members got images", slices.Compact(given), inTurn)
	s.wantAbleToServe(3, v3)
}

func TestApplyAfterAnInterruptedDestroyServesAgain(t *testing.T) {
	t.Parallel()
	each(t, []string{"Ctrl-C", "kill"}, func(t *testing.T, way string) {
		s := newSite(t, emulator.Options{})
		config := fleet("rolling", 2, v1, service)
		s.start(config)
		oneIsStopped := func(emulator.Request) bool {
			return slices.ContainsFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return machine.State != "started" })
		}
		acctest.WantEqual(t, "interrupted", s.tf.ApplyUntil("", acctest.Interruption{Killed: way == "kill", At: oneIsStopped}), true)
		s.ExpireLeases()
		acctest.WantEqual(t, "a machine is down after the interruption", len(s.healthy()) < 2, true)

		s.tf.Must(config)
		s.wantAbleToServe(2, v1)
	})
}

func TestAccDestroyOfADeposedGroupLeavesItsSuccessorsMachines(t *testing.T) {
	s := parallelSite(t)
	const dependent = `resource "terraform_data" "dependent" {
  input = fly_machine_group.web.id
  lifecycle { create_before_destroy = true }
}
`
	cli := s.CLI().Configure(dependent + web(v1, "ams = 2", migratesForever))
	cli.CtrlC(s.IsWaitForAReleaseCommand, "apply", "-auto-approve")

	s.DuringReleaseCommands(s.Succeed)
	acctest.WantText(t, cli.Apply(), "deposed")
	s.wantAbleToServe(2, v1)
}

func TestStoppedMembersWithAutostartAndNoPortsRunOrArePointedOut(t *testing.T) {
	s := parallelSite(t)
	const noPorts = `services = [{ internal_port = 80, autostart = true }]`
	for _, machine := range s.start(web(v1, "ams = 2", noPorts)) {
		s.stop(machine.ID)
	}

	output := s.mustApply(web(v2, "ams = 2", noPorts))
	if s.Fly.CanServe(s.App, "web") {
		s.wantAbleToServe(2, v2)
	} else {
		acctest.WantText(t, strings.ToLower(output), "stopped")
	}
}
