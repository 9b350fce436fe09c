package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Rollout names the machines of an app that take turns to update.
type Rollout struct {
	Group          string
	MaxUnavailable int
}

// UpdateInTurn is Update for a member of a rollout. The change's timeout starts
// when the machine's turn comes. A failure is rolled back, and turns away every
// member that has not begun.
func (d *Deployer) UpdateInTurn(ctx context.Context, app, id string, rollout Rollout, change Change) (Outcome, error) {
	turnstile := d.rollouts.get(app, rollout.Group)
	if err := turnstile.enter(ctx, rollout); err != nil {
		return Outcome{Unproven: change.Unproven}, err
	}
	defer turnstile.leave(rollout)
	change.RollBack, change.marks, change.Goal.WaitFor = true, true, WaitHealthy
	change.onFailure = func() { turnstile.fail(id) }
	outcome, err := d.Update(ctx, app, id, change)
	if err != nil {
		turnstile.fail(id)
	}
	return outcome, err
}

// IsMidRollout reports a machine whose turn in a rollout was cut off.
func IsMidRollout(machine fly.Machine) bool {
	return isUnproven(machine) && machine.Metadata(GroupKey) == ""
}

func (w *watch) clearMark(ctx context.Context) error {
	if !IsMidRollout(w.machine) {
		return nil
	}
	return w.removeMetadata(ctx, w.ref(), RoleKey)
}

// gate admits machines while all that are inside allow one more to be unavailable.
type gate struct {
	mu sync.Mutex
	// inside holds the limit of each machine that is updating.
	inside  []int
	failed  string
	changed chan struct{}
}

func (g *gate) enter(ctx context.Context, rollout Rollout) error {
	for {
		admitted, changed, err := g.tryEnter(rollout)
		if admitted || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return &WaitError{For: "its turn in the rollout " + rollout.Group, Cause: ctx.Err()}
		}
	}
}

func (g *gate) tryEnter(rollout Rollout) (admitted bool, changed <-chan struct{}, err error) {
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

func (g *gate) leave(rollout Rollout) {
	g.update(func() {
		i := slices.Index(g.inside, rollout.MaxUnavailable)
		g.inside = slices.Delete(g.inside, i, i+1)
	})
}

func (g *gate) fail(id string) {
	g.update(func() {
		if g.failed == "" {
			g.failed = id
		}
	})
}

func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
}
