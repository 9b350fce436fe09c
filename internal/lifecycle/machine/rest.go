package machine

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// isAtRest reports whether the machine has finished changing state. One that reads
// created may still be pulling its image, and only longPoll can rule that out.
func (t *tracker) isAtRest() bool {
	return t.machine.State.IsResting() && (t.machine.State != fly.StateCreated || t.settled)
}

// awaitSettled waits until the machine has finished whatever it is in the middle of.
func (t *tracker) awaitSettled(ctx context.Context) error {
	t.settled = false
	if t.isAtRest() {
		return nil
	}
	hint := fly.StateSettled
	if t.machine.State == fly.StateStopping || t.machine.Config.IsStandby() {
		hint = fly.StateSettledStopped
	}
	return t.until(ctx, "to settle", hint, func() (bool, error) { return t.isAtRest(), nil })
}

// awaitPrepared waits until a version that is not meant to boot is ready.
func (t *tracker) awaitPrepared(ctx context.Context, health Health) error {
	ctx, cancel := t.whilePreparing(ctx, health)
	defer cancel()
	return t.until(ctx, "to be prepared", fly.StateSettledStopped, func() (bool, error) {
		// An update stops a running machine, and auto_destroy may then remove it.
		mayDestroyItself := t.machine.Config.AutoDestroy() && len(t.replaced) > 0
		if t.machine.State == fly.StateDestroyed && !mayDestroyItself {
			return false, t.failure("was destroyed while it was being prepared")
		}
		return t.isAtRest(), t.launchFailure()
	})
}

// longPoll waits once for a state.
//
// A standby may rest in created, which a wait can name only as "settled". If the API does not answer
// that, nothing tells rest from a pull. The standby then counts as at rest, because nothing needs it to run.
func (t *tracker) longPoll(ctx context.Context, state fly.State) error {
	if t.answersSettled || !isUnlaunchedStandby(t.machine) {
		return t.api.WaitMachine(ctx, t.app, t.machine.ID, t.machine.InstanceID, state)
	}
	unanswered, err := t.waitBriefly(ctx, t.restOfUsualPull(), t.machine, state)
	if unanswered && t.ignoresSettled(ctx) {
		return nil
	}
	return err
}

// isUnlaunchedStandby reports whether a standby has been neither started nor updated.
func isUnlaunchedStandby(machine fly.Machine) bool {
	hasHistory := slices.ContainsFunc(machine.Events, func(event fly.Event) bool { return event.Type != fly.EventLaunch })
	return machine.State == fly.StateCreated && machine.Config.IsStandby() && !hasHistory
}

// restOfUsualPull returns how much longer the machine should take to be prepared. A pull usually takes about 10 s.
func (t *tracker) restOfUsualPull() time.Duration {
	usual, least := t.policy.LongPoll/2, t.policy.LongPoll/15
	if len(t.machine.Events) == 0 {
		return usual
	}
	age := time.Since(t.machine.Events[0].Time())
	return min(max(usual-age, least), usual)
}

// ignoresSettled reports whether the API leaves a wait for "settled" unanswered. It tries one
// on the machine that the standby watches, provided that a read shows that machine at rest.
func (t *tracker) ignoresSettled(ctx context.Context) bool {
	watched, err := t.api.GetMachine(ctx, t.app, t.machine.Config.Standbys()[0])
	if err != nil || !watched.IsReachable() || !watched.State.IsResting() || watched.State == fly.StateCreated {
		return false
	}
	unanswered, err := t.waitBriefly(ctx, t.policy.LongPoll/15, watched, fly.StateSettledAlone)
	t.answersSettled = err == nil
	return unanswered
}

// waitBriefly makes a long poll with a limit. It is unanswered if it runs out, or if the API does not understand it.
func (t *tracker) waitBriefly(ctx context.Context, limit time.Duration, machine fly.Machine, state fly.State) (unanswered bool, err error) {
	brief, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = t.api.WaitMachine(brief, t.app, machine.ID, machine.InstanceID, state)
	ranOut := brief.Err() != nil || fly.HasStatus(err, http.StatusRequestTimeout)
	return err != nil && (ranOut || fly.HasStatus(err, http.StatusBadRequest)), err
}
