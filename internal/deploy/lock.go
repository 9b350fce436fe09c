package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// The lock on a fleet is made of Fly's leases, so it keeps fly deploy out, and expires if its run dies.
//
// A run leases every machine but those that Fly's proxy can wake, which a lease would put out of service. It leases
// those only in their turn, but always holds at least one lease. Two runs need not choose the same one, so each
// first takes its own, and then checks that nobody holds any other. Of two that begin together, at least one notices.

// ErrFleetExists is returned for a fleet that must be empty and is not.
var ErrFleetExists = errors.New("the fleet has machines already")

// lock waits until no other run holds any of the fleet's machines, and observes them.
func (r *run) lock(ctx context.Context) error {
	// blocker is the machine whose lease was refused last. Asking about it first spares the other requests.
	var blocker string
	return r.policy.Until(ctx, "another deploy of these machines to finish", func() (bool, string, error) {
		var err error
		if blocker != "" {
			err = r.machines.RequireUnleased(ctx, r.Fleet.App, blocker)
		}
		if _, isHeld := errors.AsType[*machine.HeldError](err); !isHeld {
			err = r.observeLocked(ctx)
		}
		held, isHeld := errors.AsType[*machine.HeldError](err)
		if !isHeld {
			return true, "", err
		}
		if blocker == "" {
			r.logf(ctx, "%s: waiting, because %v", r.Fleet.Name, held)
		}
		blocker = held.MachineID
		// Two runs that each kept some leases would wait for each other, and two that kept in step would meet again.
		r.leases.releaseAll(ctx)
		_ = fly.Sleep(ctx, rand.N(r.policy.Poll)) //nolint:gosec // G404: this only spreads two runs apart. Until notices the end of ctx.
		return false, held.Error(), nil
	})
}

// observeLocked leases or checks the fleet's machines until a list shows no other, and makes that list the run's snapshot.
func (r *run) observeLocked(ctx context.Context) error {
	unleased, gone := map[string]bool{}, map[string]bool{}
	for {
		if err := r.observe(ctx, gone); err != nil {
			return err
		}
		if r.MustBeEmpty && len(r.snapshot.Members()) > 0 {
			return ErrFleetExists
		}
		var toLease, toCheck []fly.Machine
		for _, live := range r.observed.Machines {
			switch {
			case !live.IsReachable() || r.leases.holds(live.ID):
				// An unreachable host grants no lease.
			case !isLeasedOnlyInTurn(live):
				toLease = append(toLease, live)
			case !unleased[live.ID]:
				toCheck = append(toCheck, live)
			}
		}
		if len(toLease) == 0 && r.leases.isEmpty() {
			if anchor, exists := r.anchor(plan.New(r.input())); exists {
				toLease = []fly.Machine{anchor}
				toCheck = slices.DeleteFunc(slices.Clone(r.observed.Machines), func(live fly.Machine) bool { return live.ID == anchor.ID || !live.IsReachable() })
			}
		}
		if len(toLease)+len(toCheck) == 0 {
			r.MustBeEmpty = false
			return r.settle(ctx)
		}
		lost, err := r.leaseAll(ctx, toLease)
		if err != nil {
			return err
		}
		maps.Copy(gone, lost)
		if r.leases.isEmpty() {
			continue // A check counts only once this run can be seen too.
		}
		err = forAllUpTo(leaseParallelism, toCheck, func(live fly.Machine) error { return r.machines.RequireUnleased(ctx, r.Fleet.App, live.ID) })
		if err != nil {
			return err
		}
		for _, live := range toCheck {
			unleased[live.ID] = true
		}
	}
}

// observe reads the fleet, without the machines that are known to be gone.
func (r *run) observe(ctx context.Context, gone map[string]bool) error {
	known := slices.Concat(idsOf(r.formerSnapshot), r.leases.known())
	var observed Observed
	err := r.policy.For(ctx, r.policy.WhileAppIsNew, func() (err error) {
		var reading errgroup.Group
		reading.Go(func() error { return r.observeSecrets(ctx) })
		if interest := interestOf(r.formerRecord, r.Spec); interest.IsEmpty() || len(r.Spec.Groups) == 0 {
			observed, err = r.observeMachines(ctx, r.Fleet, known)
		} else {
			observed, err = r.observeWithVolumes(ctx, r.Fleet, known, interest)
		}
		return cmp.Or(err, reading.Wait())
	})
	if err == nil {
		observed.Secrets = r.secretReads.reads
		observed.Machines = slices.DeleteFunc(observed.Machines, func(live fly.Machine) bool { return gone[live.ID] })
		deleted := read(&r.journal, &r.journal.deletedVolumes)
		observed.Volumes = slices.DeleteFunc(observed.Volumes, func(volume fly.Volume) bool { return slices.Contains(deleted, volume.ID) })
		r.setObserved(observed)
	}
	return err
}

func (r *run) setObserved(observed Observed) {
	r.observed, r.snapshot = observed, r.Fleet.Snapshot(observed, r.formerSnapshot, r.Configs)
	r.record = r.formerRecord.Updated(r.formerSnapshot, r.snapshot, r.Spec.DefaultGroup)
	r.leases.see(observed.Machines)
}

// leaseAll leases machines, and returns those that have turned out to be gone.
func (r *run) leaseAll(ctx context.Context, machines []fly.Machine) (gone map[string]bool, err error) {
	if len(machines) == 0 {
		return nil, nil
	}
	// Runs that begin together ask for the same machine first, so one of them gets all.
	slices.SortFunc(machines, func(a, b fly.Machine) int { return cmp.Compare(a.ID, b.ID) })
	lease := func(live fly.Machine) error {
		leased, err := r.machines.TryLease(ctx, r.Fleet.App, live)
		if err == nil {
			r.leases.add(leased, false)
		}
		return fly.IgnoreGone(err)
	}
	if err = lease(machines[0]); err == nil {
		err = forAllUpTo(leaseParallelism, machines[1:], lease)
	}
	gone = map[string]bool{}
	for _, live := range machines {
		gone[live.ID] = !r.leases.holds(live.ID)
	}
	return gone, err
}

// anchor returns the machine whose lease holds the lock when no other does. It prefers one that a lease does not
// put out of service, and then one that the plan takes out of service anyway.
func (r *run) anchor(steps plan.Plan) (fly.Machine, bool) {
	var goesFirst, goesLater []string
	for _, group := range steps.Groups {
		for _, m := range group.Remove {
			goesFirst = append(goesFirst, m.ID)
		}
		for _, update := range group.Update {
			if update.Boot != plan.StaysStopped {
				goesFirst = append(goesFirst, update.Machine.ID)
			} else if update.Restarts {
				goesLater = append(goesLater, update.Machine.ID)
			}
		}
	}
	machines := slices.DeleteFunc(r.leases.all(), func(live fly.Machine) bool { return !live.IsReachable() || r.leases.holds(live.ID) })
	if len(machines) == 0 {
		return fly.Machine{}, false
	}
	if i := slices.IndexFunc(machines, func(live fly.Machine) bool { return live.State == fly.StateStarted }); i >= 0 {
		return machines[i], true
	}
	candidates := byID(machines)
	for _, id := range slices.Concat(goesFirst, goesLater) {
		if live, exists := candidates[id]; exists {
			return live, true
		}
	}
	return machines[0], true
}

// settle brings the observed machines up to date with what their leases say.
func (r *run) settle(ctx context.Context) error {
	held := r.leases.held()
	err := forAll(r.observed.Machines, func(live fly.Machine) error {
		if leased := held[live.ID]; leased != nil {
			return leased.Observe(ctx, live)
		}
		return nil
	})
	observed, hasChanged := r.observed, false
	observed.Machines = slices.Clone(observed.Machines)
	for i, listed := range observed.Machines {
		if leased := held[listed.ID]; leased != nil {
			live := leased.Machine()
			observed.Machines[i], hasChanged = live, hasChanged || live.InstanceID != listed.InstanceID || live.State != listed.State
		}
	}
	if observed.Machines = slices.DeleteFunc(observed.Machines, fly.Machine.IsGone); hasChanged {
		r.setObserved(observed)
	}
	return err
}

// checkLock returns an ErrLeaseLost if another run has taken over. After an outage in
// which the leases ran out, another run may also have come and gone.
func (r *run) checkLock(ctx context.Context) error {
	held, lapsed := r.leases.held(), false
	for id, leased := range held {
		if leased.HasLapsed() {
			// A host that has become unreachable renews no lease, and grants none to another run either.
			if live, err := r.machines.Get(ctx, r.Fleet.App, id); err == nil && !live.IsReachable() {
				continue
			}
		}
		if err := leased.CheckLease(ctx); err != nil && r.leases.holds(id) {
			return err
		}
		lapsed = lapsed || leased.HasLapsed()
	}
	if !lapsed {
		return nil
	}
	now, err := r.observeMachines(ctx, r.Fleet, r.leases.known())
	if err != nil {
		return err
	}
	machines := byID(now.Machines)
	for _, was := range r.observed.Machines {
		if _, exists := machines[was.ID]; !exists && kindOf(was) == plan.Member && r.leases.isExpected(was.ID) {
			return fmt.Errorf("%w: it ran out during an outage, and somebody else has removed machine %s", machine.ErrLeaseLost, was.ID)
		}
	}
	return nil
}
