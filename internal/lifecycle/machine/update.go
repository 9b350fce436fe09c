package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Change describes an update of a machine.
type Change struct {
	// Config is the whole config that the machine should have. Its role is ignored.
	Config fly.Config
	// KeepsRole leaves the machine the role that it has.
	KeepsRole bool
	// Reboot makes a new version even if the config stays the same, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64
	// Run is set if the machine must be running afterwards. Otherwise a new version is not booted.
	Run bool
	// AwaitingHealth is set if an earlier update was not seen to work, even if the machine has no role that says so.
	AwaitingHealth bool
	Health         Health
}

// changeKind is what Send did, which decides what Verify waits for.
type changeKind int

const (
	changedNothing changeKind = iota
	changedMetadata
	changedVersion
)

// NeedsNewVersion reports whether a change takes an update call, which reboots a
// running machine. Otherwise at most its metadata changes.
func (c Change) NeedsNewVersion(machine fly.Machine, now time.Time) bool {
	if c.Reboot || !machine.PinnedConfig().EqualExceptMetadata(c.Config) {
		return true
	}
	if !c.Run || ConditionOf(machine, now) != Down && !c.AwaitingHealth {
		return false
	}
	if machine.State != fly.StateStarted {
		// Unlike a start, an update also revives a failed machine, and loads the latest secrets.
		return true
	}
	start, _ := latestStart(machine.Events)
	return c.Health.Timeout > 0 && !ChecksPass(machine) && now.Sub(start.Time()) > c.Health.Timeout
}

// Send gives a settled machine the config, and reboots it only if it must. A machine
// that is to become healthy has the role RoleAwaitingHealth before it is started, or from
// the same call that takes it down, so that no later run can take it for one that was stopped on purpose.
func (l *Leased) Send(ctx context.Context, change Change) error {
	l.changed = changedNothing
	l.ignorePastEvents()
	config := change.Config.Clone()
	config.DeleteMetadata(RoleKey)
	config.SetMountVolume(l.machine.Config.Mount().Volume) // Its ID changes when Fly moves the machine.
	change.Config = config
	newVersion := change.NeedsNewVersion(l.machine, time.Now())
	if change.Run && change.Health.WaitFor == WaitHealthy && (newVersion || l.machine.State != fly.StateStarted || RoleOf(l.machine) == RoleAwaitingHealth) {
		SetRole(config, RoleAwaitingHealth)
	}
	if change.KeepsRole {
		SetRole(config, RoleOf(l.machine))
	}
	if newVersion {
		l.changed = changedVersion
		err := l.sendVersion(ctx, fly.MachineRequest{
			Config: l.secretWrites.addTo(config), Region: l.machine.Region, SkipLaunch: !change.Run,
			MinSecretsVersion: change.MinSecretsVersion, CurrentVersion: l.machine.InstanceID, AwaitReady: l.spareNewRuns(),
		})
		l.wasChanged = l.wasChanged || err == nil || errors.Is(err, retry.ErrOutcomeUnknown)
		return err
	}
	written, err := l.writeMetadata(ctx, config)
	if written {
		l.changed, l.wasChanged = changedMetadata, true
	}
	return err
}

// WasChanged reports whether any Send may have changed the machine.
func (l *Leased) WasChanged() bool { return l.wasChanged }

// Verify is AwaitResult and then Conclude.
func (l *Leased) Verify(ctx context.Context, change Change) error {
	if err := l.AwaitResult(ctx, change); err != nil {
		return err
	}
	return l.Conclude(ctx, change)
}

// AwaitResult waits until the change that Send made has worked. It returns an ErrReverted if Fly takes the update back.
func (l *Leased) AwaitResult(ctx context.Context, change Change) error {
	switch unverified := change.AwaitingHealth || RoleOf(l.machine) == RoleAwaitingHealth; {
	case l.changed == changedVersion && !change.Run:
		return l.awaitPrepared(ctx, change.Health)
	case l.changed == changedVersion:
		return l.awaitBoot(ctx, change.Health)
	case change.Run && l.machine.State != fly.StateStarted:
		return l.start(ctx, change.Health)
	case change.Run && unverified && change.Health.WaitFor == WaitHealthy:
		if err := l.Refresh(ctx); err != nil {
			return err
		}
		return l.awaitHealthy(ctx, change.Health)
	case l.changed == changedMetadata && ChecksPass(l.machine) && change.Health.WaitFor == WaitHealthy:
		return l.awaitChecksAgain(ctx, change.Health)
	}
	return nil
}

// Conclude clears the role that Send gave the machine, once AwaitResult has succeeded.
func (l *Leased) Conclude(ctx context.Context, change Change) error {
	if RoleOf(l.machine) != RoleAwaitingHealth {
		return nil
	}
	return l.ClearRole(ctx, change.Health)
}

// sendVersion gives the machine a new version exactly once.
func (t *tracker) sendVersion(ctx context.Context, request fly.MachineRequest) error {
	former, config := request.CurrentVersion, request.Config
	// findSent reports whether the machine has a new version, and fails if that is not the one that was sent.
	findSent := func(ctx context.Context) (fly.Machine, bool, error) {
		machine, err := t.api.GetMachine(ctx, t.app, t.machine.ID)
		if err != nil || machine.InstanceID == former || slices.Contains(t.replaced, machine.InstanceID) || !machine.IsReachable() {
			return machine, false, err
		}
		if !hasConfig(machine, config) || RoleOf(machine) != Role(config.MetadataValue(RoleKey)) {
			return machine, false, fmt.Errorf("%w: somebody else has changed machine %s", ErrLeaseLost, machine.ID)
		}
		return machine, true, nil
	}
	machine, _, err := retry.AtMostOnce(ctx, t.policy, retry.Write[fly.Machine]{
		Find: findSent,
		Send: func() (machine fly.Machine, err error) {
			err = t.policy.For(ctx, t.policy.WhileBusy, func() error {
				err := t.write(ctx, func(ctx context.Context, ref fly.MachineRef) (err error) {
					machine, err = t.api.UpdateMachine(ctx, ref, request)
					return err
				})
				if !fly.IsWrongState(err) || errors.Is(err, ErrLeaseLost) {
					return err
				}
				// The update that is in the way may be an earlier try of this one.
				var found bool
				var findErr error
				if machine, found, findErr = findSent(ctx); found || errors.Is(findErr, ErrLeaseLost) {
					return findErr
				}
				return err
			})
			return machine, err
		},
	})
	if err != nil {
		return err
	}
	if t.machine, t.settled = machine, false; machine.InstanceID != former {
		t.replaced = append(t.replaced, former)
	}
	return nil
}
