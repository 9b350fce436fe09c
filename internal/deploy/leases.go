package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// leases holds a run's leases, and what it last knew of each machine. It is safe for concurrent use.
// A machine's Leased is not, so only the step that has taken it may use it.
type leases struct {
	mu     sync.Mutex
	leased map[string]*machine.Leased
	// taken holds the machines that a step is working on, and doomed those that one is destroying.
	taken, doomed map[string]bool
	latest        map[string]fly.Machine
	// order holds the IDs in latest, oldest first.
	order []string
	// destroyed holds the machines that the run has destroyed, as they were last read.
	destroyed []fly.Machine
}

func newLeases() *leases {
	return &leases{leased: map[string]*machine.Leased{}, taken: map[string]bool{}, doomed: map[string]bool{}, latest: map[string]fly.Machine{}}
}

// isLeasedOnlyInTurn reports whether a lease could keep Fly's proxy from starting a machine for a request.
func isLeasedOnlyInTurn(live fly.Machine) bool {
	// A destroy that was cut off leaves members that are marked as leaving, and that the proxy still wakes.
	role := machine.RoleOf(live)
	return live.Config.WakesOnRequest() && (role == machine.RoleNone || role == machine.RoleLeaving && !live.Cordoned)
}

// see replaces what is known of the fleet. No step may be under way.
func (l *leases) see(machines []fly.Machine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest, l.order = map[string]fly.Machine{}, nil
	for _, live := range machines {
		l.note(live)
	}
}

func (l *leases) note(live fly.Machine) {
	if _, isKnown := l.latest[live.ID]; !isKnown {
		l.order = append(l.order, live.ID)
	}
	l.latest[live.ID] = live
}

// update records a read of a machine that is not leased.
func (l *leases) update(live fly.Machine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.note(live)
}

func (l *leases) add(leased *machine.Leased, isTaken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	live := leased.Machine()
	l.leased[live.ID], l.taken[live.ID] = leased, isTaken
	if _, isKnown := l.latest[live.ID]; !isKnown {
		l.note(live)
	}
}

// take returns a machine's lease for one step, or nil if the run does not hold it.
func (l *leases) take(id string) *machine.Leased {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken[id] = l.leased[id] != nil
	return l.leased[id]
}

// putBack ends a step's use of a lease.
func (l *leases) putBack(leased *machine.Leased) {
	l.mu.Lock()
	defer l.mu.Unlock()
	live := leased.Machine()
	delete(l.taken, live.ID)
	l.note(live)
}

// doom records that a machine is being destroyed, and reports whether any other lease remains.
func (l *leases) doom(id string) (isLocked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doomed[id] = true
	for other := range l.leased {
		if !l.doomed[other] {
			return true
		}
	}
	return false
}

// forget drops a machine that has been destroyed.
func (l *leases) forget(ctx context.Context, id string) {
	l.mu.Lock()
	leased := l.leased[id]
	l.destroyed = append(l.destroyed, l.latest[id])
	delete(l.leased, id)
	delete(l.latest, id)
	l.order = slices.DeleteFunc(l.order, func(other string) bool { return other == id })
	l.mu.Unlock()
	if leased != nil {
		leased.Release(ctx)
	}
}

// releaseSpare gives up the leases that keep Fly's proxy from a machine, except one that the lock cannot do without.
func (l *leases) releaseSpare(ctx context.Context) {
	l.mu.Lock()
	var spare []string
	// A lease is lasting if it stays when its step ends.
	hasLasting, hasOther := false, false
	for id := range l.leased {
		switch isInTurn := isLeasedOnlyInTurn(l.latest[id]); {
		case l.doomed[id]:
		case isInTurn && !l.taken[id]:
			spare = append(spare, id)
		default:
			hasLasting, hasOther = hasLasting || !isInTurn, true
		}
	}
	slices.Sort(spare)
	started := slices.IndexFunc(spare, func(id string) bool { return l.latest[id].State == fly.StateStarted })
	switch {
	case hasLasting || len(spare) == 0:
	case started >= 0:
		spare = slices.Delete(spare, started, started+1)
	case !hasOther:
		spare = spare[1:]
	}
	var released []*machine.Leased
	for _, id := range spare {
		released = append(released, l.leased[id])
		delete(l.leased, id)
	}
	l.mu.Unlock()
	releaseEach(ctx, released)
}

// releaseAll gives up every lease, even if ctx has ended.
func (l *leases) releaseAll(ctx context.Context) {
	releaseEach(ctx, slices.Collect(maps.Values(l.held())))
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.leased)
}

func releaseEach(ctx context.Context, all []*machine.Leased) {
	var releasing sync.WaitGroup
	for _, leased := range all {
		releasing.Go(func() { leased.Release(ctx) })
	}
	releasing.Wait()
}

func (l *leases) held() map[string]*machine.Leased {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.leased)
}

func (l *leases) holds(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.leased[id] != nil
}

func (l *leases) isEmpty() bool { return len(l.held()) == 0 }

// isExpected reports whether a machine should exist, because the run knows it and has not begun to destroy it.
func (l *leases) isExpected(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest[id].ID != "" && !l.doomed[id]
}

func (l *leases) known() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.order)
}

// all returns the fleet's machines as they were last read, oldest first.
func (l *leases) all() (machines []fly.Machine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range l.order {
		if live := l.latest[id]; !live.IsGone() {
			machines = append(machines, live)
		}
	}
	return machines
}

func (l *leases) allDestroyed() []fly.Machine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.destroyed)
}

// seen returns a machine as it was when its last step ended. It is zero for one that has been destroyed.
func (r *run) seen(id string) fly.Machine {
	r.leases.mu.Lock()
	defer r.leases.mu.Unlock()
	return r.leases.latest[id]
}

// withLease runs one step on a machine, and leases it for that if the run has not.
func (r *run) withLease(ctx context.Context, id string, step func(*machine.Leased) error) error {
	leased := r.leases.take(id)
	if leased == nil {
		var err error
		if leased, err = r.machines.Lease(ctx, r.Fleet.App, id); err != nil {
			return err
		}
		r.leases.add(leased, true)
		if err := r.requireUnchanged(leased.Machine()); err != nil {
			r.leases.putBack(leased)
			return err
		}
	}
	return r.use(ctx, leased, step)
}

// use runs one step on a machine whose lease it has taken.
func (r *run) use(ctx context.Context, leased *machine.Leased, step func(*machine.Leased) error) error {
	r.leases.releaseSpare(ctx)
	err := step(leased)
	r.leases.putBack(leased)
	r.leases.releaseSpare(ctx)
	return err
}

// requireUnchanged returns an ErrLeaseLost if somebody has updated a machine while it was not leased. Fly's own moves do not count.
func (r *run) requireUnchanged(live fly.Machine) error {
	was := r.seen(live.ID)
	if !was.IsReachable() || was.InstanceID == live.InstanceID {
		return nil
	}
	config := was.PinnedConfig()
	config.SetMountVolume(live.MountedVolumeID())
	if config.EqualExceptMetadata(live.PinnedConfig()) {
		return nil
	}
	return fmt.Errorf("%w: somebody else has changed machine %s", machine.ErrLeaseLost, live.ID)
}

// keepLockWithout makes sure that the run still holds a lease once a temporary machine is gone.
func (r *run) keepLockWithout(ctx context.Context, id string) error {
	unlock, err := r.anchoring.Acquire(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if r.leases.doom(id) {
		return nil
	}
	anchor, exists := r.anchor(r.plan)
	if !exists {
		return nil
	}
	err = r.withLease(ctx, anchor.ID, func(*machine.Leased) error { return nil })
	if errors.Is(err, fly.ErrHostUnreachable) {
		return nil // The step that needs the machine finds that out too.
	}
	return fly.IgnoreGone(err)
}
