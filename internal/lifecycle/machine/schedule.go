package machine

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrRunGoesOn marks a wait for a scheduled run that ran out of time.
var ErrRunGoesOn = errors.New("a scheduled run is not interrupted")

// AwaitEndOfRun waits until a scheduled machine is not running, however its run ends.
func (l *Leased) AwaitEndOfRun(ctx context.Context) error {
	if !l.machine.Config.IsScheduled() || !l.machine.State.IsUp() {
		return nil
	}
	err := l.until(ctx, "to end its scheduled run", fly.StateStopped, func() (bool, error) { return !l.machine.State.IsUp(), nil })
	if TimedOut(err) {
		return fmt.Errorf("%w: %w", ErrRunGoesOn, err)
	}
	return err
}

// spareNewRuns returns the wait that comes before each try to update a scheduled machine that is at rest.
// A lease does not hold its schedule back, and retries can take long. For any other machine it returns nil.
func (l *Leased) spareNewRuns() func(context.Context) error {
	if !l.machine.Config.IsScheduled() || l.machine.State.IsUp() {
		return nil
	}
	return func(ctx context.Context) error {
		defer l.ignorePastEvents()
		if err := l.Refresh(ctx); err != nil {
			return err
		}
		return l.AwaitEndOfRun(ctx)
	}
}
