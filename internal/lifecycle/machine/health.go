package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// WaitFor is how far a boot is followed. Each value includes the ones before it.
type WaitFor int

// How far a boot is followed.
const (
	WaitNone WaitFor = iota
	WaitStarted
	WaitHealthy
)

// BootError reports a machine that failed to run.
type BootError struct {
	App, ID string
	Reason  string
}

func (e *BootError) Error() string {
	return fmt.Sprintf("machine %s %s; `fly logs -a %s -i %s` shows its output", e.ID, e.Reason, e.App, e.ID)
}

// awaitBoot follows a boot that has been asked for. A process that exits with
// code 0, or that Fly's proxy stops for being idle, has not failed.
func (t *tracker) awaitBoot(ctx context.Context, waitFor WaitFor) error {
	if waitFor == WaitNone {
		return nil
	}
	startSent := false
	err := t.until(ctx, "to start", fly.StateSettled, func() (bool, error) {
		if err := t.bootFailure(); err != nil || t.machine.State == fly.StateStarted || t.hasFinished() {
			return true, err
		}
		if t.machine.State != fly.StateStopped || startSent {
			return false, nil
		}
		// An update can leave a machine stopped without having run the new version.
		startSent = true
		return false, t.sendStart(ctx)
	})
	if err != nil || waitFor == WaitStarted {
		return err
	}
	return t.awaitHealth(ctx)
}

func (t *tracker) awaitHealth(ctx context.Context) error {
	since := time.Now()
	what, healthy := "to stay up", func() bool { return time.Since(since) >= t.crashWatch }
	if t.machine.Config.CheckCount() > 0 {
		what, healthy = "to pass its checks", func() bool { return t.checksPass(time.Since(since) >= t.policy.Windows.StaleChecks) }
	}
	done := func() (bool, error) {
		return t.hasFinished() || t.machine.State == fly.StateStarted && healthy(), t.bootFailure()
	}
	if finished, err := done(); finished || err != nil {
		return err
	}
	return t.until(ctx, what, "", done)
}

// checksPass wants a passing result of this boot for every check. Fly may show
// the results of the version before, and may not date a result that has not
// changed; so once lenient, any full set of passes will do.
func (t *tracker) checksPass(lenient bool) bool {
	if !ChecksPass(t.machine) {
		return false
	}
	results := t.machine.CheckResults()
	return lenient || len(results) >= t.machine.Config.CheckCount() && !slices.ContainsFunc(results, t.predatesBoot)
}

// ChecksPass reports whether a machine has no checks, or only passing results.
func ChecksPass(machine fly.Machine) bool {
	results := machine.CheckResults()
	return machine.Config.CheckCount() == 0 ||
		len(results) > 0 && !slices.ContainsFunc(results, func(check fly.Check) bool { return !check.Passing() })
}

// predatesBoot reports whether a result is older than the latest start, which may be that of an earlier run.
func (t *tracker) predatesBoot(check fly.Check) bool {
	start, started := latestStart(t.machine.Events)
	updated, err := time.Parse(time.RFC3339, check.UpdatedAt)
	if !started || err != nil {
		return false
	}
	if updated.Nanosecond() == 0 {
		return updated.Before(start.Time().Truncate(time.Second))
	}
	return updated.Before(start.Time())
}

func (t *tracker) startEvent() (fly.Event, bool) { return latestStart(t.newEvents()) }

func latestStart(events []fly.Event) (fly.Event, bool) {
	if i := slices.IndexFunc(events, func(event fly.Event) bool { return event.Type == fly.EventStart }); i >= 0 {
		return events[i], true
	}
	return fly.Event{}, false
}

// hasExited reports a process that ended without being asked to.
func (t *tracker) hasExited() bool {
	return slices.ContainsFunc(t.newEvents(), fly.Event.IsOwnExit)
}

// hasFinished reports a machine that has run and has come to an orderly end.
func (t *tracker) hasFinished() bool {
	if t.hasExited() {
		return true
	}
	_, ran := t.startEvent()
	switch t.machine.State {
	case fly.StateStopped, fly.StateSuspended:
		return ran
	case fly.StateDestroyed:
		return t.machine.Config.AutoDestroy()
	default:
		return false
	}
}

func (t *tracker) bootFailure() error {
	for _, event := range t.newEvents() {
		switch exit := event.Exit(); {
		case exit == nil || !exit.IsCrash():
		case exit.OOMKilled:
			return t.failure(fmt.Sprintf("ran out of memory and was killed (exit code %d); raise memory", exit.Code))
		default:
			return t.failure(fmt.Sprintf("crashed with exit code %d", exit.Code))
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

// AwaitExit waits for the process of a new machine to end, and succeeds if it ends by itself with code 0.
func (m *Manager) AwaitExit(ctx context.Context, app string, machine fly.Machine) error {
	return m.trackNew(app, machine).awaitExit(ctx)
}

// awaitExit succeeds only on an exit with code 0 that nobody asked for.
func (t *tracker) awaitExit(ctx context.Context) error {
	if err := t.awaitBoot(ctx, WaitStarted); err != nil || t.hasExited() {
		return err
	}
	return t.until(ctx, "to finish its command", fly.StateStopped, func() (bool, error) {
		if err := t.bootFailure(); err != nil || t.hasExited() || !t.machine.State.IsStopped() {
			return t.hasExited(), err
		}
		return false, t.failure("was stopped before its command had finished")
	})
}
