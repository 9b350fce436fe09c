// Package machine takes one machine through its life: it creates it exactly once,
// changes it under Fly's lease, waits for it to be healthy, and destroys it.
package machine

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// DefaultCrashWatch is how long a machine without checks must stay up to count as healthy.
const DefaultCrashWatch = 5 * time.Second

// An app may hold thousands of machines that are not ours, so a refresh of
// only a few machines reads each one, and does not pay for the list.
const readsBeforeListing = 2

// API is the part of the client that this package uses.
type API interface {
	CreateMachine(ctx context.Context, app string, request fly.MachineRequest) (fly.Machine, error)
	UpdateMachine(ctx context.Context, ref fly.MachineRef, request fly.MachineRequest) (fly.Machine, error)
	GetMachine(ctx context.Context, app, id string) (fly.Machine, error)
	ListMachines(ctx context.Context, app string, filter fly.MachineFilter) ([]fly.Machine, error)
	WaitMachine(ctx context.Context, app, id, version string, state fly.State) error
	HasVersionFailed(ctx context.Context, app, id, version string) (bool, error)
	IsSettled(ctx context.Context, app, id, version string) (bool, error)
	StartMachine(ctx context.Context, ref fly.MachineRef) error
	StopMachine(ctx context.Context, ref fly.MachineRef) error
	SuspendMachine(ctx context.Context, ref fly.MachineRef) error
	RestartMachine(ctx context.Context, ref fly.MachineRef) error
	DeleteMachine(ctx context.Context, ref fly.MachineRef) error
	CordonMachine(ctx context.Context, ref fly.MachineRef) error
	UncordonMachine(ctx context.Context, ref fly.MachineRef) error
	SetMetadata(ctx context.Context, ref fly.MachineRef, key, value string) error
	DeleteMetadata(ctx context.Context, ref fly.MachineRef, key string) error
	Exec(ctx context.Context, ref fly.MachineRef, command []string, timeout time.Duration) (fly.ExecResult, error)
	AcquireLease(ctx context.Context, ref fly.MachineRef, description string) (fly.Lease, error)
	GetLease(ctx context.Context, app, id string) (fly.Lease, error)
	ReleaseLease(ctx context.Context, ref fly.MachineRef) error
	HasRoomForBlueGreen(ctx context.Context, app string) (bool, error)
	ListVolumes(ctx context.Context, app string) ([]fly.Volume, error)
	ConfirmGone(ctx context.Context, app string, err error) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Volumes is what mounting a volume needs of the volume package.
type Volumes interface {
	RequireUnmounted(ctx context.Context, app string, volume fly.Volume) error
	AwaitMountable(ctx context.Context, app string, volume fly.Volume) (fly.Volume, error)
	WhileDetaching(err error) time.Duration
}

// Manager is safe for concurrent use.
type Manager struct {
	api        API
	policy     retry.Policy
	volumes    Volumes
	crashWatch time.Duration

	list lifecycle.ListCache[fly.Machine]
	// mounting lets one create at a time choose among the volumes of one name.
	mounting     lifecycle.PerKey[lifecycle.Lock]
	predecessors lifecycle.PerKey[atomic.Pointer[predecessor]]
	// mountedAfresh is set for a volume name once a new machine has taken a volume that no machine of this run left.
	mountedAfresh lifecycle.PerKey[atomic.Bool]
	// handingOver is set for a volume name once this run has freed a volume for a machine that cannot recognize it.
	handingOver lifecycle.PerKey[atomic.Bool]
	// secretWrites is by app.
	secretWrites lifecycle.PerKey[secretWrites]
}

// New returns a Manager.
func New(api API, policy retry.Policy, volumes Volumes, crashWatch time.Duration) *Manager {
	return &Manager{api: api, policy: policy, volumes: volumes, crashWatch: crashWatch, list: lifecycle.ListCache[fly.Machine]{
		TTL: policy.ListCacheTTL, DirectReads: readsBeforeListing,
		List: func(ctx context.Context, app string) ([]fly.Machine, error) {
			machines, err := api.ListMachines(ctx, app, fly.MachineFilter{})
			slices.SortFunc(machines, func(a, b fly.Machine) int { return strings.Compare(a.ID, b.ID) })
			return machines, err
		},
	}}
}

// GetCached returns a machine from a recent list of its app. A list can lag, so the
// result may only confirm what the caller knows; anything else needs Get. The
// machine's config is shared, and must not be changed.
func (m *Manager) GetCached(ctx context.Context, app, id string) (fly.Machine, bool) {
	machines, _ := m.list.Get(ctx, app)
	i, found := slices.BinarySearchFunc(machines, id, func(machine fly.Machine, id string) int { return strings.Compare(machine.ID, id) })
	if !found {
		return fly.Machine{}, false
	}
	return machines[i], true
}

// List lists the machines that match a filter. It returns fly.ErrAppGone if the app is gone.
func (m *Manager) List(ctx context.Context, app string, filter fly.MachineFilter) ([]fly.Machine, error) {
	machines, err := m.api.ListMachines(ctx, app, filter)
	return machines, m.api.ConfirmAppGone(ctx, app, err)
}

// Disambiguate returns a listed machine with a state that tells whether it is on its way up.
// The state created is both that of a machine that was never launched, and of one that is pulling its image.
func (m *Manager) Disambiguate(ctx context.Context, app string, listed fly.Machine) (fly.Machine, error) {
	if listed.State != fly.StateCreated || !listed.IsReachable() || RoleOf(listed) == RoleAwaitingHealth {
		return listed, nil
	}
	settled, err := m.api.IsSettled(ctx, app, listed.ID, listed.InstanceID)
	if err != nil || !settled {
		listed.State = fly.StateStarting
		return listed, err
	}
	live, err := m.Get(ctx, app, listed.ID)
	if errors.Is(err, fly.ErrGone) {
		return listed, nil
	}
	return live, err
}

// Exec runs a command once in a started machine. Fly refuses that while anybody holds
// the machine's lease, even to its holder, so Exec waits up to leaseWait for the lease to end.
func (m *Manager) Exec(ctx context.Context, app, id string, command []string, timeout, leaseWait time.Duration) (result fly.ExecResult, err error) {
	err = m.policy.For(ctx, func(err error) time.Duration {
		if fly.IsLeaseHeld(err) || fly.HasStatus(err, http.StatusConflict) {
			return leaseWait
		}
		return 0
	}, func() error {
		result, err = m.api.Exec(ctx, fly.MachineRef{App: app, ID: id}, command, timeout)
		return err
	})
	return result, err
}
