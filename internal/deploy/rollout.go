package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Rollout names the machines of an app that take turns to update.
type Rollout struct {
	Group          string
	MaxUnavailable int
}

// UpdateInTurn is Update for a member of a rollout. The change's timeout starts
// when the machine's turn comes. A failure is rolled back, and turns away every
// member that has not begun.
func (d *Deployer) UpdateInTurn(ctx context.Context, app, id string, rollout Rollout, change machine.Change) (machine.Outcome, error) {
	semaphore := d.rollouts.Get(app, rollout.Group)
	if err := semaphore.enter(ctx, rollout); err != nil {
		return machine.Outcome{AwaitingHealth: change.AwaitingHealth}, err
	}
	defer semaphore.leave(rollout)
	change.RollBack, change.MarkUntilHealthy, change.Goal.WaitFor = true, true, machine.WaitHealthy
	change.OnFailure = func() { semaphore.fail(id) }
	outcome, err := d.machines.Update(ctx, app, id, change)
	if err != nil {
		semaphore.fail(id)
	}
	return outcome, err
}

// rolloutSemaphore admits machines while all that are inside allow one more to be unavailable.
type rolloutSemaphore struct {
	mu sync.Mutex
	// inside holds the limit of each machine that is updating.
	inside  []int
	failed  string
	changed chan struct{}
}

func (g *rolloutSemaphore) enter(ctx context.Context, rollout Rollout) error {
	for {
		admitted, changed, err := g.tryEnter(rollout)
		if admitted || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return &retry.WaitError{For: "its turn in the rollout " + rollout.Group, Cause: ctx.Err()}
		}
	}
}

func (g *rolloutSemaphore) tryEnter(rollout Rollout) (admitted bool, changed <-chan struct{}, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failed != "" {
		return false, nil, fmt.Errorf("it was left untouched, because the rollout %s stopped when machine %s failed", rollout.Group, g.failed)
	}
	if withOneMore := append(slices.Clone(g.inside), rollout.MaxUnavailable); len(withOneMore) <= slices.Min(withOneMore) {
		g.inside = withOneMore
		return true, nil, nil
	}
	if g.changed == nil {
		g.changed = make(chan struct{})
	}
	return false, g.changed, nil
}

func (g *rolloutSemaphore) leave(rollout Rollout) {
	g.update(func() {
		i := slices.Index(g.inside, rollout.MaxUnavailable)
		g.inside = slices.Delete(g.inside, i, i+1)
	})
}

func (g *rolloutSemaphore) fail(id string) {
	g.update(func() {
		if g.failed == "" {
			g.failed = id
		}
	})
}

func (g *rolloutSemaphore) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}
