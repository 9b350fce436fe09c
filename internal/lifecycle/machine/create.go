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

// Spec describes a machine to create.
type Spec struct {
	App string
	// Request must have a name. Its mount may name a volume by ID or by name.
	Request fly.MachineRequest
	// CreateID comes from NewID, and is stored under CreateIDKey.
	CreateID string
}

// Create creates exactly one machine, and does not wait for it to boot.
func (m *Manager) Create(ctx context.Context, spec Spec) (fly.Machine, error) {
	defer m.list.Invalidate(spec.App)
	spec.Request.Config = spec.Request.Config.Clone()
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
	if fly.IsNameTaken(err) && !errors.Is(err, retry.ErrOutcomeUnknown) {
		err = m.explainTakenName(ctx, spec, err)
	}
	return machine, err
}

func (m *Manager) sendCreate(ctx context.Context, spec Spec) (fly.Machine, error) {
	request := spec.Request
	if wanted := request.Config.Mount().Volume; wanted != "" {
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
		if m.predecessors.rank(spec, volume) != noPredecessor {
			request.Region = volume.Region // Fly may have moved it.
		}
		request.Config = request.Config.Clone()
		request.Config.SetMountVolume(volume.ID)
	}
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
	return machines[0], true, nil
}

func (m *Manager) explainTakenName(ctx context.Context, spec Spec, refusal error) error {
	machines, err := m.api.ListMachines(ctx, spec.App, fly.MachineFilter{})
	i := slices.IndexFunc(machines, func(machine fly.Machine) bool { return machine.Name == spec.Request.Name })
	if err != nil || i < 0 {
		return refusal
	}
	return &fly.ExistsError{
		What:     fmt.Sprintf("a machine named %s (%s)", machines[i].Name, machines[i].ID),
		ImportID: spec.App + "," + machines[i].ID,
	}
}

// Goal says where a machine should end up, and how far to wait for that.
type Goal struct {
	// State is started, stopped or suspended. Empty starts a new machine and leaves an old one as it is.
	State   fly.State
	WaitFor WaitFor
}

// AwaitCreated brings a new machine to its goal. It returns the machine as last read, also with an error.
func (m *Manager) AwaitCreated(ctx context.Context, app string, machine fly.Machine, goal Goal) (fly.Machine, error) {
	t := m.trackNew(app, machine)
	var err error
	switch {
	case goal.State == fly.StateSuspended:
		if err = t.awaitBoot(ctx, max(goal.WaitFor, WaitStarted)); err == nil {
			err = t.suspend(ctx)
		}
	case goal.WaitFor == WaitNone:
	case goal.State == fly.StateStopped, machine.Config.IsStandby():
		err = t.awaitRest(ctx)
	default:
		err = t.awaitBoot(ctx, goal.WaitFor)
	}
	return t.machine, err
}
