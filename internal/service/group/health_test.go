package group_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccServerThatExitsWithZeroIsRolledBack(t *testing.T) {
	t.Parallel()
	each(t, methods, func(t *testing.T, method string) {
		s := newSite(t, emulator.Options{}).useCLI()
		s.start(fleet(method, 3, v1, service))
		output := s.mustFail(fleet(method, 3, "emulator/exit-0", service))
		s.wantServing(3, s.Fly.ImageDigest(v1))
		s.wantFloor(floorOf(method, 3))
		acctest.WantText(t, output, "exited with code 0")
	})
}

func TestMemberWithoutServicesMayExitWithZeroOnlyIfItIsAJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(fleet("rolling", 2, v1))
	const watch = `provider "fly" { crash_watch = "1s" }`
	acctest.WantText(t, s.mustFail(fleet("rolling", 2, "emulator/exit-0")+watch), "exited with code 0")
	s.wantServing(2, s.Fly.ImageDigest(v1))
	s.mustApply(fleet("rolling", 2, "emulator/exit-0", `restart = { policy = "no" }`) + watch)
	s.wantFleet(0, 2, s.Fly.ImageDigest("emulator/exit-0"))
}

func TestSleepingFleetProvesANewImageOnOneMember(t *testing.T) {
	t.Parallel()
	each(t, methods, func(t *testing.T, method string) { proveOnSleepingFleet(newRolloutSite(t, emulator.Options{}), method) })
}

func TestAccSleepingFleetProvesANewImageOnOneMember(t *testing.T) {
	t.Parallel()
	proveOnSleepingFleet(newSite(t, emulator.Options{}).useCLI(), "rolling")
}

func proveOnSleepingFleet(s *site, method string) {
	s.t.Helper()
	for _, machine := range s.start(fleet(method, 3, v1, sleepyService)) {
		s.Must(s.Fly.Autostop(s.App, machine.ID))
	}
	s.mark()
	output := s.mustFail(fleet(method, 3, "emulator/crash", sleepyService))
	acctest.WantEqual(s.t, "machines that ran the bad image", len(s.everRan("emulator/crash")), 1)
	acctest.WantText(s.t, output, "crashed with exit code 1")
	// A request must still be able to wake each of them.
	for _, machine := range s.machines() {
		if machine.State != "started" {
			s.Must(s.Fly.Autostart(s.App, machine.ID))
		}
	}
	s.wantServing(3, s.Fly.ImageDigest(v1))

	for _, machine := range s.machines() {
		s.Must(s.Fly.Autostop(s.App, machine.ID))
	}
	s.mark()
	acctest.WantNoText(s.t, s.mustApply(fleet(method, 3, v2, sleepyService)), "has not been seen to work")
	acctest.WantEqual(s.t, "machines that ran the good image", len(s.everRan(v2)), 1)
	for _, machine := range s.machines() {
		acctest.WantEqual(s.t, "the digest of "+machine.Name, machine.ImageDigest, s.Fly.ImageDigest(v2))
	}
}

func TestStoppedMembersThatTheProxyWouldNotWakeGetAWarning(t *testing.T) {
	t.Parallel()
	// A canary proves the config on a machine of its own.
	each(t, []string{"rolling", "bluegreen", "immediate", rollout}, func(t *testing.T, method string) {
		s := newRolloutSite(t, emulator.Options{})
		for _, machine := range s.start(fleet(method, 2, v1, service)) {
			s.stop(machine.ID)
		}
		output := s.mustApply(fleet(method, 2, v2, service))
		s.wantFleet(0, 2, s.Fly.ImageDigest(v2))
		acctest.WantEqual(t, "machines that ran the new image", s.everRan(v2), nil)
		acctest.WantText(t, output, "proxy would not start", "has not been seen to work")
	})
}

func TestCheckThatNeverReportsTimesOutAndIsNamed(t *testing.T) {
	t.Parallel()
	each(t, methods, func(t *testing.T, method string) {
		s := newRolloutSite(t, emulator.Options{})
		// Every retry window ends well before the timeout, and none of them may end the wait.
		s.Timing.Windows = acctest.Faster(s.Timing.Windows, 10)
		s.start(fleet(method, 2, v1, check))
		s.Fly.SilenceCheck("database", true)
		const twoChecks = `checks = { up = { type = "tcp", port = 80 }, database = { type = "tcp", port = 5432 } }`
		output := s.mustFail(fleet(method, 2, v2, twoChecks, healthLimit(method, "2s")))
		s.wantServing(2, s.Fly.ImageDigest(v1))
		acctest.WantText(t, strings.ToLower(output), "timed out", "no result yet from the check database")
	})
}

func TestHealthTimeoutDoesNotCountASlowPull(t *testing.T) {
	t.Parallel()
	each(t, []string{"rolling", "bluegreen"}, func(t *testing.T, method string) {
		s := newSite(t, emulator.Options{})
		s.start(fleet(method, 1, v1, check))
		s.Fly.SetPullTime(2500 * time.Millisecond)
		s.mustApply(fleet(method, 1, v2, check, impatient))
		s.wantServing(1, s.Fly.ImageDigest(v2))
	})
}

func TestHealthTimeoutDoesNotCountTheWaitForALease(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	member := s.start(web(v1, "ams = 1"))[0]
	s.Must(s.Fly.HoldLease(s.App, member.ID, "ci@example.com", 3*time.Second))
	s.mustApply(web(v2, "ams = 1", impatient))
	s.wantServing(1, s.Fly.ImageDigest(v2))
}

func TestSlowPullOnAStoppedMemberIsWaitedOut(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		// With this quirk the state created would not tell a finished pull from one that goes on.
		options.Quirks.SkipLaunchRestsCreated = false
		s := newSite(t, options)
		s.stop(s.start(web(v1, "ams = 1"))[0].ID)
		s.Fly.SetPullTime(5 * s.Timing.LongPoll / 2)
		s.mustApply(web(v2, "ams = 1"))
		acctest.WantEqual(t, "the state when the apply ends", acctest.Only(t, s.Fly.Machines(s.App)).State, "stopped")
		s.wantFleet(0, 1, s.Fly.ImageDigest(v2))
	})
}

func TestAccMachineThatIsDownCountsAgainstMaxUnavailable(t *testing.T) {
	t.Parallel()
	each(t, []string{rollout, "rolling"}, func(t *testing.T, method string) {
		s := newSite(t, emulator.Options{}).useCLI()
		config := func(image string) string { return fleet(method, 3, image, service, `restart = { policy = "no" }`) }
		before := s.start(config(v1))
		crashed := slices.MaxFunc(before, func(a, b emulator.Machine) int { return strings.Compare(a.Name, b.Name) })
		s.Must(s.Fly.ExitMachine(s.App, crashed.ID, 1))
		s.mark()
		s.mustApply(config(v2))
		s.wantFloor(2)
		s.wantServing(3, s.Fly.ImageDigest(v2))
		acctest.WantEqual(t, "the first machine to be updated", s.everRan(v2)[0], crashed.ID)
	})
}

func TestAccFailuresBeyondTheFirstThreeAreCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	s.start(fleet("immediate", 7, v1, service))
	output := s.mustFail(fleet("immediate", 7, "emulator/unhealthy", service, impatient))
	failed := len(s.everRan("emulator/unhealthy"))
	acctest.WantEqual(t, "machines that failed", failed, 7)
	acctest.WantText(t, output, fmt.Sprintf("%d more machines failed too", failed-3))
	s.wantServing(7, s.Fly.ImageDigest(v1))
}
