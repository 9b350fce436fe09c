package deploy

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

// awaitBoot follows a boot that has been asked for. A process that exits with
// code 0, or that Fly's proxy stops for being idle, has not failed.
func (w *watch) awaitBoot(ctx context.Context, waitFor WaitFor) error {
	if waitFor == WaitNone {
		return nil
	}
	nudged := false
	err := w.until(ctx, "to start", fly.StateSettled, func() (bool, error) {
		if err := w.bootFailure(); err != nil || w.machine.State == fly.StateStarted || w.hasFinished() {
			return true, err
		}
		if w.machine.State != fly.StateStopped || nudged {
			return false, nil
		}
		// An update can leave a machine stopped without having run the new version.
		nudged = true
		return false, w.sendStart(ctx)
	})
	if err != nil || waitFor == WaitStarted {
		return err
	}
	return w.awaitHealth(ctx)
}

func (w *watch) awaitHealth(ctx context.Context) error {
	since := time.Now()
	what, healthy := "to stay up", func() bool { return time.Since(since) >= w.crashWatch }
	if w.machine.Config.CheckCount() > 0 {
		what, healthy = "to pass its checks", func() bool { return w.checksPass(time.Since(since) >= w.timing.Patience) }
	}
	done := func() (bool, error) {
		return w.hasFinished() || w.machine.State == fly.StateStarted && healthy(), w.bootFailure()
	}
	if finished, err := done(); finished || err != nil {
		return err
	}
	return w.until(ctx, what, "", done)
}

// checksPass wants a passing result of this boot for every check. Fly may show
// the results of the version before, and may not date a result that has not
// changed; so once lenient, any full set of passes will do.
func (w *watch) checksPass(lenient bool) bool {
	if !ChecksPass(w.machine) {
		return false
	}
	results := w.machine.CheckResults()
	return lenient || len(results) >= w.machine.Config.CheckCount() && !slices.ContainsFunc(results, w.predatesBoot)
}

// ChecksPass reports whether a machine has no checks, or only passing results.
func ChecksPass(machine fly.Machine) bool {
	results := machine.CheckResults()
	return machine.Config.CheckCount() == 0 ||
		len(results) > 0 && !slices.ContainsFunc(results, func(check fly.Check) bool { return !check.Passing() })
}

// predatesBoot goes by all events, since the boot may be that of an earlier run.
func (w *watch) predatesBoot(check fly.Check) bool {
	start, started := latestStart(w.machine.Events)
	updated, err := time.Parse(time.RFC3339, check.UpdatedAt)
	if !started || err != nil {
		return false
	}
	if updated.Nanosecond() == 0 {
		return updated.Before(start.Time().Truncate(time.Second))
	}
	return updated.Before(start.Time())
}

func (w *watch) startEvent() (fly.Event, bool) { return latestStart(w.freshEvents()) }

func latestStart(events []fly.Event) (fly.Event, bool) {
	if i := slices.IndexFunc(events, func(event fly.Event) bool { return event.Type == "start" }); i >= 0 {
		return events[i], true
	}
	return fly.Event{}, false
}

// hasExited reports a process that ended without being asked to.
func (w *watch) hasExited() bool {
	return slices.ContainsFunc(w.freshEvents(), fly.Event.IsOwnExit)
}

// hasFinished reports a machine that has run and has come to an orderly end.
func (w *watch) hasFinished() bool {
	if w.hasExited() {
		return true
	}
	_, ran := w.startEvent()
	switch w.machine.State {
	case fly.StateStopped, fly.StateSuspended:
		return ran
	case fly.StateDestroyed:
		return w.machine.Config.Get("auto_destroy") == true
	}
	return false
}

func (w *watch) bootFailure() error {
	for _, event := range w.freshEvents() {
		switch exit := event.Exit(); {
		case exit == nil || !exit.IsCrash():
		case exit.OOMKilled:
			return w.failure(fmt.Sprintf("ran out of memory and was killed (exit code %d); raise memory", exit.Code))
		default:
			return w.failure(fmt.Sprintf("crashed with exit code %d", exit.Code))
		}
	}
	if w.machine.State == fly.StateDestroyed && !w.hasFinished() {
		return w.failure("was destroyed while it was starting")
	}
	return w.launchFailure()
}

func (w *watch) launchFailure() error {
	if w.machine.State != fly.StateFailed && w.machine.State != fly.StateLaunchFailed {
		return nil
	}
	var story []string
	for _, event := range slices.Backward(w.freshEvents()) {
		story = append(story, strings.TrimSpace(event.Type+" "+event.Status+" "+event.Request.Error))
	}
	return w.failure(fmt.Sprintf("ended in the state %s (events: %s); check that Fly can pull the image %s",
		w.machine.State, strings.Join(story, ", "), w.machine.Config.Text("image")))
}

func (w *watch) failure(reason string) error {
	return &BootError{App: w.app, ID: w.machine.ID, Reason: reason}
}
