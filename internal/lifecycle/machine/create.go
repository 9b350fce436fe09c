package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Spec describes a machine to create.
type Spec struct {
	App string
	// Request must have a name. Its mount may name a volume by ID or by name.
	Request fly.MachineRequest
	// CreateID comes from NewID, and is stored under CreateIDKey.
	CreateID string
	// ConfigHash shows whether this is the machine that a Handover is for. It may be empty.
	ConfigHash string
}

// Create creates exactly one machine, and does not wait for it to boot.
func (m *Manager) Create(ctx context.Context, spec Spec) (fly.Machine, error) {
	defer m.list.Invalidate(spec.App)
	spec.Request.Config = m.secretWrites.Get(spec.App).addTo(spec.Request.Config)
	spec.Request.Config.SetMetadata(CreateIDKey, spec.CreateID)

	machine, _, err := retry.AtMostOnce(ctx, m.policy, retry.Write[fly.Machine]{
		Send: func() (machine fly.Machine, err error) {
			err = m.policy.For(ctx, m.whileCreateIsEarly, func() error {
				machine, err = m.sendCreate(ctx, spec)
				return err
			})
			return machine, err
		},
		Find: func(ctx context.Context) (fly.Machine, bool, error) {
			return m.FindByCreateID(ctx, spec.App, spec.CreateID)
		},
	})
	if volume := machine.Config.Mount().Volume; volume != "" {
		m.endHandover(volume)
	}
	if fly.IsNameTaken(err) && !errors.Is(err, retry.ErrOutcomeUnknown) {
		err = m.explainTakenName(ctx, spec, err)
	}
	return machine, err
}

func (m *Manager) sendCreate(ctx context.Context, spec Spec) (fly.Machine, error) {
	request := spec.Request
	wanted := request.Config.Mount().Volume
	if wanted == "" {
		return m.api.CreateMachine(ctx, spec.App, request)
	}
	// The lock is held until the create returns, so that machines naming the same volumes take one each.
	release, err := m.mounting.Get(spec.App, wanted).Acquire(ctx)
	if err != nil {
		return fly.Machine{}, err
	}
	defer release()
	volume, err := m.resolveVolume(ctx, spec, wanted)
	if err != nil {
		return fly.Machine{}, err
	}
	if last := m.predecessors.Get(volume.ID).Load(); last == nil {
		m.mountedAfresh.Get(spec.App, strings.ToLower(wanted)).Store(true)
	} else if last.region == request.Region {
		request.Region = volume.Region // Fly may have moved it.
	}
	request.Config = request.Config.Clone()
	request.Config.SetMountVolume(volume.ID)
	return m.api.CreateMachine(ctx, spec.App, request)
}

func (m *Manager) whileCreateIsEarly(err error) time.Duration {
	if errors.Is(err, errNoSuchVolume) {
		return m.policy.Lag.Volume
	}
	return max(m.policy.WhileAppIsNew(err), m.volumes.WhileDetaching(err), m.policy.WhileImageOrHostLags(err))
}

// FindByCreateID looks for the machine of one create. It includes destroyed machines, because a short job may have ended already.
func (m *Manager) FindByCreateID(ctx context.Context, app, createID string) (fly.Machine, bool, error) {
	machines, err := m.api.ListMachines(ctx, app, fly.MachineFilter{Metadata: map[string]string{CreateIDKey: createID}, IncludeDeleted: true})
	if err != nil || len(machines) == 0 {
		return fly.Machine{}, false, m.api.ConfirmAppGone(ctx, app, err)
	}
	// A clone of the machine has its metadata too, and is younger.
	return slices.MinFunc(machines, func(a, b fly.Machine) int { return strings.Compare(a.CreatedAt, b.CreatedAt) }), true, nil
}

func (m *Manager) explainTakenName(ctx context.Context, spec Spec, refusal error) error {
	machines, err := m.api.ListMachines(ctx, spec.App, fly.MachineFilter{})
	i := slices.IndexFunc(machines, func(machine fly.Machine) bool { return machine.Name == spec.Request.Name })
	if err != nil || i < 0 {
		return refusal
	}
	return nameTakenBy(spec.App, machines[i])
}

func nameTakenBy(app string, holder fly.Machine) error {
	return &fly.ExistsError{What: fmt.Sprintf("a machine named %s (%s)", holder.Name, holder.ID), ImportID: app + "," + holder.ID}
}

// CreateLeased is Create for a machine that is leased from its first moment, so
// that no other run takes it for something that a dead run left behind.
func (m *Manager) CreateLeased(ctx context.Context, spec Spec) (*Leased, error) {
	spec.Request.LeaseTTL = fly.WholeSeconds(m.policy.LeaseTTL)
	sent := time.Now()
	machine, err := m.Create(ctx, spec)
	if err != nil {
		return nil, err
	}
	lease := m.newLease(spec.App, machine.ID)
	lease.nonce, lease.renewedAt = machine.Nonce, sent
	if lease.takenByCreate = true; machine.Nonce == "" {
		_ = lease.renew(ctx) // The reply that held the nonce was lost. If this fails too, the next write tries again.
	}
	return m.hold(ctx, m.trackNew(spec.App, machine), lease), nil
}

// AwaitCreated brings a new machine to a state, which is started if it is empty.
// It returns the machine as last read, also with an error.
func (m *Manager) AwaitCreated(ctx context.Context, app string, machine fly.Machine, state fly.State, health Health) (fly.Machine, error) {
	t := m.trackNew(app, machine)
	err := t.awaitCreated(ctx, state, health)
	return t.machine, err
}

// AwaitCreated brings a new machine to a state, which is started if it is empty.
func (l *Leased) AwaitCreated(ctx context.Context, state fly.State, health Health) error {
	return l.awaitCreated(ctx, state, health)
}

// AwaitExit waits for the process of a new machine to end, and succeeds if it ends by itself
// with code 0. timeout counts from its boot. If it is zero, only the context bounds the wait.
func (l *Leased) AwaitExit(ctx context.Context, timeout time.Duration) error {
	if err := l.awaitStart(ctx, Health{Timeout: timeout}); err != nil || l.hasExited() {
		return err
	}
	ctx, cancel := retry.WithOptionalTimeout(ctx, timeout)
	defer cancel()
	return l.awaitExit(ctx)
}

func (t *tracker) awaitCreated(ctx context.Context, state fly.State, health Health) error {
	switch {
	case state == fly.StateSuspended:
		health.WaitFor = max(health.WaitFor, WaitStarted)
		if err := t.awaitBoot(ctx, health); err != nil {
			return err
		}
		return t.suspend(ctx)
	case health.WaitFor == WaitNone:
		// Until reads show the machine, whatever comes next would take it for deleted.
		return t.until(ctx, "to be visible", "", func() (bool, error) { return true, nil })
	case state == fly.StateStopped, t.machine.Config.IsStandby():
		return t.awaitPrepared(ctx, health)
	}
	return t.awaitBoot(ctx, health)
}
