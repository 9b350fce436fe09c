package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// ErrFleetExists is returned for a fleet that must be empty and is not.
var ErrFleetExists = errors.New("the fleet has machines already")

// Run is one run's hold on a fleet: the lease of every machine in it. That keeps out
// other runs and fly deploy, and it expires by itself if this run dies.
type Run struct {
	*Deployer
	fleet    Fleet
	observed Observed
	timeout  time.Duration
	deadline time.Time
	unlock   func()

	mu     sync.Mutex
	leases map[string]*machine.Leased
}

// Lock waits until no other run holds any of a fleet's machines, leases them all, and
// observes them. timeout bounds that and the deploy together. The caller must call Unlock.
func (d *Deployer) Lock(ctx context.Context, fleet Fleet, timeout time.Duration) (*Run, error) {
	r := &Run{Deployer: d, fleet: fleet, timeout: timeout, deadline: time.Now().Add(timeout), leases: map[string]*machine.Leased{}}
	bounded, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	var err error
	if r.unlock, err = d.fleets.Get(fleet.App, fleet.Name).Acquire(bounded); err != nil {
		return nil, err
	}
	// blocker is the machine whose lease was refused last. Asking for it first spares the other requests.
	var blocker string
	err = d.policy.Until(bounded, "another deploy of these machines to finish", func() (bool, string, error) {
		err := r.leaseAll(bounded, blocker)
		if held, ok := errors.AsType[*machine.HeldError](err); ok {
			if blocker == "" {
				d.logf(ctx, "%s: waiting, because %v", fleet.Name, held)
			}
			// Two runs that each kept some leases would wait for each other.
			blocker = held.MachineID
			r.releaseAll(ctx)
			return false, held.Error(), nil
		}
		return true, "", err
	})
	if err == nil {
		err = r.settle(bounded)
	}
	if err != nil {
		r.Unlock(ctx)
		return nil, err
	}
	return r, nil
}

// leaseAll leases the fleet's machines until a list shows none that is not leased.
func (r *Run) leaseAll(ctx context.Context, first string) error {
	gone := map[string]bool{}
	for {
		err := r.policy.For(ctx, r.policy.WhileAppIsNew, func() (err error) {
			r.observed, err = r.Observe(ctx, r.withHeld())
			return err
		})
		if err != nil {
			return err
		}
		isGone := func(live fly.Machine) bool { return gone[live.ID] }
		r.observed.Members, r.observed.Temporary = slices.DeleteFunc(r.observed.Members, isGone), slices.DeleteFunc(r.observed.Temporary, isGone)
		if r.fleet.MustBeEmpty && !r.observed.IsEmpty() {
			return ErrFleetExists
		}
		// An unreachable host grants no lease.
		missing := slices.DeleteFunc(r.observed.all(), func(live fly.Machine) bool { return r.leased(live.ID) != nil || !live.IsReachable() })
		if len(missing) == 0 {
			return nil
		}
		// Runs that begin together ask for the same machine first, so one of them gets all.
		slices.SortFunc(missing, func(a, b fly.Machine) int {
			return cmp.Or(compareBool(b.ID == first, a.ID == first), cmp.Compare(a.ID, b.ID))
		})
		lease := func(live fly.Machine) error {
			leased, err := r.machines.TryLease(ctx, r.fleet.App, live)
			r.mu.Lock()
			defer r.mu.Unlock()
			if gone[live.ID] = errors.Is(err, fly.ErrGone); err == nil {
				r.leases[live.ID] = leased
			}
			return fly.IgnoreGone(err)
		}
		if err := lease(missing[0]); err != nil {
			return err
		}
		if err := forAllUpTo(leaseParallelism, missing[1:], lease); err != nil {
			return err
		}
	}
}

// settle brings the observed members up to date with what their leases say.
func (r *Run) settle(ctx context.Context) error {
	err := forAll(r.observed.all(), func(live fly.Machine) error {
		if leased := r.leased(live.ID); leased != nil {
			return leased.Observe(ctx, live)
		}
		return nil
	})
	for i, live := range r.observed.Members {
		if leased := r.leased(live.ID); leased != nil {
			r.observed.Members[i] = leased.Machine()
		}
	}
	r.observed.Members = slices.DeleteFunc(r.observed.Members, fly.Machine.IsGone)
	return err
}

// Extend gives the deploy more time, to make up for what the caller has spent on other things.
func (r *Run) Extend(by time.Duration) { r.deadline = r.deadline.Add(by) }

// Observed returns the fleet as it was when it was locked.
func (r *Run) Observed() Observed { return r.observed }

// Members returns the fleet's members as they were when it was locked.
func (r *Run) Members() []fly.Machine { return r.observed.Members }

// Unlock releases every lease, even if ctx has ended.
func (r *Run) Unlock(ctx context.Context) {
	r.releaseAll(ctx)
	r.unlock()
}

func (r *Run) releaseAll(ctx context.Context) {
	var releasing sync.WaitGroup
	for _, leased := range r.held() {
		releasing.Go(func() { leased.Release(ctx) })
	}
	releasing.Wait()
	clear(r.leases)
}

func (r *Run) held() map[string]*machine.Leased {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.leases)
}

// withHeld returns the fleet with every machine that this run holds among the known ones.
func (r *Run) withHeld() Fleet {
	fleet := r.fleet
	fleet.Known = slices.AppendSeq(slices.Clone(fleet.Known), maps.Keys(r.held()))
	slices.Sort(fleet.Known)
	fleet.Known = slices.Compact(fleet.Known)
	return fleet
}

// leased returns nil for a machine that this run does not hold.
func (r *Run) leased(id string) *machine.Leased {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.leases[id]
}

func (r *Run) hold(leased *machine.Leased) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leases[leased.Machine().ID] = leased
}

// checkLock returns an ErrLeaseLost if another run has taken over. After an outage in
// which the leases ran out, another run may also have come and gone.
func (r *Run) checkLock(ctx context.Context) error {
	held, lapsed := r.held(), false
	for id, leased := range held {
		if leased.HasLapsed() {
			// A host that has become unreachable renews no lease, and grants none to another run either.
			if live, err := r.machines.Get(ctx, r.fleet.App, id); err == nil && !live.IsReachable() {
				continue
			}
		}
		if err := leased.CheckLease(ctx); err != nil {
			return err
		}
		lapsed = lapsed || leased.HasLapsed()
	}
	if !lapsed {
		return nil
	}
	now, err := r.Observe(ctx, r.withHeld())
	for _, was := range r.observed.Members {
		if live, ok := find(now.all(), was.ID); err == nil && held[was.ID] != nil && (!ok || !isMember(live) && isMember(was) && machine.RoleOf(live) != machine.RoleLeaving) {
			return fmt.Errorf("%w: it ran out during an outage, and somebody else has removed machine %s", machine.ErrLeaseLost, was.ID)
		}
	}
	return err
}

// destroy destroys one of the fleet's machines. If gracefully is set, it stops the machine first.
func (r *Run) destroy(ctx context.Context, live fly.Machine, gracefully bool) (err error) {
	r.logf(ctx, "%s: destroying %s", r.fleet.Name, nameOf(live))
	leased := r.leased(live.ID)
	if leased != nil && gracefully {
		err = leased.Refresh(ctx)
	}
	switch {
	case leased == nil || errors.Is(err, fly.ErrGone) || errors.Is(err, fly.ErrHostUnreachable):
		_, err = r.machines.Destroy(ctx, r.fleet.App, live.ID)
	case err == nil && gracefully:
		err = leased.Destroy(ctx)
	case err == nil:
		err = leased.Delete(ctx)
	}
	if err != nil {
		return fmt.Errorf("destroying %s: %w", nameOf(live), err)
	}
	if leased != nil {
		r.mu.Lock()
		delete(r.leases, live.ID)
		r.mu.Unlock()
		leased.Release(ctx)
	}
	return nil
}

func (r *Run) destroyAll(ctx context.Context, machines []fly.Machine) error {
	return forAll(machines, func(live fly.Machine) error { return r.destroy(ctx, live, true) })
}

// Destroy destroys every machine of a fleet, once no other run is deploying it. It deletes no volume, and its warning names them.
func (d *Deployer) Destroy(ctx context.Context, fleet Fleet, timeout time.Duration) ([]Warning, error) {
	r, err := d.Lock(ctx, fleet, timeout)
	if err != nil {
		return nil, fly.IgnoreGone(err)
	}
	defer r.Unlock(ctx)
	bounded, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	return keptVolumes(r.observed.all()), r.destroyAll(bounded, r.observed.all())
}

func nameOf(live fly.Machine) string { return live.Name + " (" + live.ID + ")" }

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
