package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// WaitFor is how far a boot is followed. Each value includes the ones before it.
type WaitFor int

// How far a boot is followed.
const (
	WaitNone WaitFor = iota
	WaitStarted
	WaitHealthy
)

// Health says what a boot must show before it counts as a success.
type Health struct {
	WaitFor WaitFor
	// Timeout bounds the time from the boot to health. If it is zero, only the context does.
	Timeout time.Duration
	// InFleet is set for a member of a group. See IsJob.
	InFleet bool
}

// BootError reports a machine that failed to run.
type BootError struct {
	App, ID string
	Reason  string
}

func (e *BootError) Error() string {
	return fmt.Sprintf("machine %s %s; `fly logs -a %s -i %s` shows its output", e.ID, e.Reason, e.App, e.ID)
}

// TimedOut reports whether err is that of a wait for a machine that ran out of time while Fly was answering.
func TimedOut(err error) bool {
	wait, ok := errors.AsType[*retry.WaitError](err)
	return ok && !wait.Outage && errors.Is(err, context.DeadlineExceeded) && strings.HasPrefix(wait.For, "machine ")
}

// awaitBoot follows a boot that has been asked for, as far as health says.
func (t *tracker) awaitBoot(ctx context.Context, health Health) error {
	if health.WaitFor == WaitNone {
		return nil
	}
	if err := t.awaitStart(ctx, health); err != nil || health.WaitFor == WaitStarted {
		return err
	}
	return t.awaitHealthy(ctx, health)
}

// whilePreparing bounds the wait for Fly to pull the image, which does not count against the health timeout.
func (t *tracker) whilePreparing(ctx context.Context, health Health) (context.Context, context.CancelFunc) {
	if health.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, max(health.Timeout, t.policy.Windows.Prepare))
}

// awaitStart waits until the machine has booted, even if it has ended since.
func (t *tracker) awaitStart(ctx context.Context, health Health) error {
	ctx, cancel := t.whilePreparing(ctx, health)
	defer cancel()
	var atRestSince time.Time
	return t.until(ctx, "to start", fly.StateSettled, func() (bool, error) {
		if err := t.bootFailure(); err != nil || t.machine.State == fly.StateStarted || t.hasFinished() {
			return true, err
		}
		if !t.isAtRest() || t.startSent {
			return false, nil
		}
		if atRestSince.IsZero() {
			atRestSince = time.Now()
		}
		if t.machine.State == fly.StateCreated && time.Since(atRestSince) < t.policy.Lag.Write {
			return false, nil // The read may lag behind a boot that ended the long poll.
		}
		// An update can leave a machine stopped without having run the new version.
		return false, t.sendStart(ctx)
	})
}

// awaitHealthy waits until a machine that has booted passes its checks or, if it has
// none, has stayed up for crashWatch. A job may also end with code 0. A server fails if
// its process ends in any way, and is started again if Fly's proxy stops it.
func (t *tracker) awaitHealthy(ctx context.Context, health Health) error {
	ctx, cancel := retry.WithOptionalTimeout(ctx, health.Timeout)
	defer cancel()
	isJob, hasChecks := IsJob(t.machine.Config, health.InFleet), t.machine.Config.CheckCount() > 0
	what := "to stay up"
	if hasChecks {
		what = "to pass its checks"
	}
	// upSince is when this loop first saw the boot that began with the event boot.
	var upSince time.Time
	var boot fly.Event
	// lastSeenUp describes the machine when it was last started, and lastUp just before it was last stopped.
	var lastSeenUp, lastUp string
	err := t.untilFromNow(ctx, what, func() (bool, error) {
		switch err := t.bootFailure(); {
		case err != nil:
			return false, err
		case isJob && t.hasFinished():
			return true, nil
		case t.hasExited():
			return false, t.failure("exited with code 0 before it was healthy, and a server must keep running")
		case t.machine.State == fly.StateDestroyed:
			return false, t.failure("was destroyed before it was healthy")
		case t.machine.State == fly.StateStopped || t.machine.State == fly.StateSuspended:
			upSince, lastUp = time.Time{}, lastSeenUp
			t.ignorePastEvents()
			return false, t.sendStart(ctx)
		case t.machine.State != fly.StateStarted:
			upSince = time.Time{}
			return false, nil
		}
		if start, _ := latestStart(t.machine.Events); upSince.IsZero() || start.Timestamp != boot.Timestamp {
			upSince, boot = time.Now(), start
		}
		if lastSeenUp = Describe(t.machine); hasChecks {
			return t.checksPassThisBoot(time.Since(upSince)), nil
		}
		return time.Since(upSince) >= t.crashWatch, nil
	})
	if wait, ended := errors.AsType[*retry.WaitError](err); ended && lastUp != "" && !wait.Outage {
		wait.LastSeen = lastUp + "; it was then stopped, as Fly's proxy stops an idle machine, and started again"
	}
	return err
}

// checksPassThisBoot reports whether every check has a passing result from the present
// boot. Fly may still show the previous version's results, and it dates a result only
// when the status changes. So a result with an older date counts only once the machine
// has been up for long enough that the check must have run again.
func (t *tracker) checksPassThisBoot(upFor time.Duration) bool {
	if !ChecksPass(t.machine) {
		return false
	}
	return upFor >= max(t.policy.Windows.StaleChecks, t.machine.Config.LongestCheckCycle()) || !hasStaleChecks(t.machine)
}

// awaitChecksAgain follows a metadata write to a machine that passed its checks. Fly may
// reset the results then, and send the machine no traffic until they pass again.
func (t *tracker) awaitChecksAgain(ctx context.Context, health Health) error {
	if t.machine.Config.CheckCount() == 0 || t.machine.State != fly.StateStarted {
		return nil
	}
	ctx, cancel := retry.WithOptionalTimeout(ctx, health.Timeout)
	defer cancel()
	return t.until(ctx, "to pass its checks again", "", func() (bool, error) {
		// It has been seen healthy, so the proxy may put it to sleep now.
		asleep := t.machine.State == fly.StateStopped || t.machine.State == fly.StateSuspended
		return asleep || t.machine.State == fly.StateStarted && ChecksPass(t.machine), t.bootFailure()
	})
}

// awaitExit succeeds only on a clean exit that nobody asked for.
func (t *tracker) awaitExit(ctx context.Context) error {
	return t.until(ctx, "to finish its command", fly.StateStopped, func() (bool, error) {
		if err := t.bootFailure(); err != nil || t.hasExited() || !t.machine.State.IsStopped() {
			return t.hasExited(), err
		}
		return false, t.failure("was stopped before its command had finished")
	})
}

func (t *tracker) hasStarted() bool {
	_, started := latestStart(t.newEvents())
	return started
}

func latestStart(events []fly.Event) (fly.Event, bool) {
	if i := slices.IndexFunc(events, func(event fly.Event) bool { return event.Type == fly.EventStart }); i >= 0 {
		return events[i], true
	}
	return fly.Event{}, false
}

// hasExited reports whether the process ended without being asked to.
func (t *tracker) hasExited() bool {
	return slices.ContainsFunc(t.newEvents(), fly.Event.IsOwnExit)
}

// hasFinished reports whether the machine has run, and has ended or been stopped.
func (t *tracker) hasFinished() bool {
	switch {
	case t.hasExited():
		return true
	case t.machine.State == fly.StateStopped || t.machine.State == fly.StateSuspended:
		return t.hasStarted()
	case t.machine.State == fly.StateDestroyed:
		// Once Fly has pruned the record, nothing tells how the job ended.
		return t.machine.Config.AutoDestroy() && (t.pruned || t.hasStarted())
	}
	return false
}

// bootFailure returns an error for what is a failure in a job and in a server alike.
func (t *tracker) bootFailure() error {
	for _, event := range t.newEvents() {
		if exit := event.Exit(); exit != nil && exit.IsCrash() {
			return t.failure(exit.Cause())
		}
	}
	if t.machine.State == fly.StateDestroyed && !t.hasFinished() {
		return t.failure("was destroyed while it was starting")
	}
	return t.launchFailure()
}

func (t *tracker) launchFailure() error {
	if t.machine.State != fly.StateFailed && t.machine.State != fly.StateLaunchFailed {
		return nil
	}
	var events []string
	for _, event := range slices.Backward(t.newEvents()) {
		events = append(events, strings.TrimSpace(string(event.Type)+" "+event.Status+" "+event.Request.Error))
	}
	return t.failure(fmt.Sprintf("ended in the state %s (events: %s); check that Fly can pull the image %s",
		t.machine.State, strings.Join(events, ", "), t.machine.Config.Image()))
}

func (t *tracker) failure(reason string) error {
	return &BootError{App: t.app, ID: t.machine.ID, Reason: reason}
}
