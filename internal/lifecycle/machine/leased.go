package machine

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Leased is a machine whose lease this run holds. The caller must call Release.
// CheckLease and HasLapsed are safe for concurrent use, and the other methods are not.
type Leased struct {
	*tracker
	// invalidate drops the cached list of the app's machines.
	invalidate func()
	// leasedVersion is the version that the machine had when it was leased.
	leasedVersion string
	// changed tells what the latest Send did.
	changed    changeKind
	wasChanged bool
	released   bool
}

// Lease reads a machine and acquires its lease. It waits for another holder to finish.
func (m *Manager) Lease(ctx context.Context, app, id string) (*Leased, error) {
	machine, err := m.Get(ctx, app, id)
	if err != nil {
		return nil, err
	}
	return m.awaitLease(ctx, app, machine)
}

func (m *Manager) awaitLease(ctx context.Context, app string, machine fly.Machine) (leased *Leased, err error) {
	if !machine.IsReachable() {
		return nil, fly.ErrHostUnreachable
	}
	lease, tries := m.newLease(app, machine.ID), 0
	err = m.policy.Until(ctx, "the lease on machine "+machine.ID, func() (bool, string, error) {
		tries++
		leased, err = m.tryLease(ctx, lease, machine)
		if held, ok := errors.AsType[*HeldError](err); ok {
			return false, held.Error(), nil
		}
		return true, "", err
	})
	if err != nil {
		return nil, err
	}
	if tries > 1 || leased.leasedVersion != machine.InstanceID {
		// The last holder may have changed it.
		if leased.machine, err = m.Get(ctx, app, machine.ID); err != nil {
			leased.Release(ctx)
			return nil, err
		}
	}
	return leased, nil
}

// TryLease acquires the lease of a machine from a list, and returns a HeldError if
// somebody else has it. The caller then passes Observe a list that was read afterwards.
func (m *Manager) TryLease(ctx context.Context, app string, machine fly.Machine) (*Leased, error) {
	return m.tryLease(ctx, m.newLease(app, machine.ID), machine)
}

func (m *Manager) tryLease(ctx context.Context, lease *lease, machine fly.Machine) (*Leased, error) {
	got, err := lease.request(ctx, lease.ref())
	if _, held := errors.AsType[*HeldError](err); err != nil && !held && !fly.IsTransient(err) {
		switch _, readErr := m.Get(ctx, lease.app, machine.ID); {
		case readErr == nil && fly.IsNotFound(err):
			// The machine is new, and Get has waited until its routes show it.
			got, err = lease.request(ctx, lease.ref())
		case errors.Is(readErr, fly.ErrGone), fly.IsNotFound(err):
			return nil, readErr
		}
	}
	if err != nil {
		return nil, err
	}
	leased := m.hold(ctx, m.track(lease.app, machine), lease)
	leased.leasedVersion = got.Version
	return leased, nil
}

func (m *Manager) hold(ctx context.Context, t *tracker, lease *lease) *Leased {
	t.lease = lease
	lease.keepRenewed(ctx)
	m.list.Invalidate(t.app)
	return &Leased{tracker: t, invalidate: func() { m.list.Invalidate(t.app) }}
}

// RequireUnleased returns a HeldError if anybody holds a machine's lease. Unlike a try to take it, that leaves the machine to Fly's proxy.
func (m *Manager) RequireUnleased(ctx context.Context, app, id string) error {
	holder, err := m.api.GetLease(ctx, app, id)
	switch {
	case fly.IsNotFound(err):
		return nil
	case err != nil:
		return err
	}
	return &HeldError{MachineID: id, Holder: holder, refusal: fmt.Errorf("somebody holds the lease on machine %s", id)}
}

// Observe takes the machine from a list that was read under the lease, or reads it if
// that list lags. If an earlier run's update is still under way, it waits for that.
func (l *Leased) Observe(ctx context.Context, listed fly.Machine) (err error) {
	if l.leasedVersion != "" && listed.InstanceID != l.leasedVersion {
		if listed, err = l.api.GetMachine(ctx, l.app, listed.ID); err != nil {
			return err
		}
	}
	if l.machine = listed; !listed.State.IsUpdating() && listed.State != fly.StateCreated {
		return nil
	}
	bounded, cancel := context.WithTimeout(ctx, l.policy.Windows.Prepare)
	defer cancel()
	// Fly may take that update back, so the version is not checked as it is for one of ours.
	unleased := &tracker{api: l.api, policy: l.policy, app: l.app, machine: l.machine}
	err = unleased.awaitSettled(bounded)
	if l.machine = unleased.machine; bounded.Err() != nil && ctx.Err() == nil {
		return nil // It is stuck, and counts as down.
	}
	return err
}

// Machine returns the machine as it was last read.
func (l *Leased) Machine() fly.Machine { return l.machine }

// Refresh reads the machine again. It returns fly.ErrGone for one that is destroyed.
func (l *Leased) Refresh(ctx context.Context) error {
	if err := l.until(ctx, "to be read", "", func() (bool, error) { return true, nil }); err != nil {
		return err
	}
	switch {
	case l.machine.IsGone():
		return fmt.Errorf("machine %s: %w", l.machine.ID, fly.ErrGone)
	case !l.machine.IsReachable():
		return fly.ErrHostUnreachable
	}
	return nil
}

// AwaitSettled waits until the machine has finished whatever it is in the middle of.
func (l *Leased) AwaitSettled(ctx context.Context, health Health) error {
	ctx, cancel := l.whilePreparing(ctx, health)
	defer cancel()
	return l.awaitSettled(ctx)
}

// CheckLease returns an ErrLeaseLost if somebody else has taken the lease.
func (l *Leased) CheckLease(ctx context.Context) error { return l.lease.check(ctx) }

// HasLapsed reports whether the lease has run out at some time, so that somebody else could change the machine.
func (l *Leased) HasLapsed() bool { return l.lease.hasLapsed() }

// Release gives up the lease, even if ctx has ended. A second call does nothing.
func (l *Leased) Release(ctx context.Context) {
	if !l.released {
		l.released = true
		l.lease.release(ctx, l.machine.State == fly.StateDestroyed)
		l.invalidate()
	}
}
