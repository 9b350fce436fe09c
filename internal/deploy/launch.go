package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The metadata keys that the provider writes for itself.
const (
	// CreateTagKey holds a value unique to one create: the only proof that a machine is ours.
	CreateTagKey = "terraform_create_id"
	// GroupKey holds the name of the machine group that a machine belongs to.
	GroupKey = "terraform_group"
	// RoleKey marks a machine of a group or a rollout that is in the middle of a deploy.
	RoleKey = "terraform_group_role"
)

// IsOwnMetadata reports a metadata key that the provider writes for itself.
func IsOwnMetadata(key string) bool { return key == CreateTagKey || key == GroupKey || key == RoleKey }

// Launch describes a machine to create.
type Launch struct {
	App string
	// Request must have a name. Its mount may name a volume by ID or by name.
	Request fly.MachineRequest
	// Tag comes from NewTag.
	Tag string
}

// Launch creates exactly one machine, and does not wait for it to boot.
func (d *Deployer) Launch(ctx context.Context, launch Launch) (fly.Machine, error) {
	defer d.forgetListing(launch.App)
	launch.Request.Config = launch.Request.Config.Clone()
	launch.Request.Config.Set(launch.Tag, "metadata", CreateTagKey)

	machine, _, err := onceOnly[fly.Machine]{
		window: d.timing.Settle,
		send: func() (machine fly.Machine, err error) {
			err = d.insist(ctx, d.whileLaunchIsEarly, func() error {
				machine, err = d.sendLaunch(ctx, launch)
				return err
			})
			return machine, err
		},
		find: func(ctx context.Context) (fly.Machine, bool, error) {
			return d.FindLaunched(ctx, launch.App, launch.Tag)
		},
	}.run(ctx, d)
	if fly.IsNameTaken(err) && !errors.Is(err, ErrInDoubt) {
		err = d.explainTakenName(ctx, launch, err)
	}
	return machine, err
}

func (d *Deployer) sendLaunch(ctx context.Context, launch Launch) (fly.Machine, error) {
	request := launch.Request
	if wanted := request.Config.Mount().Text("volume"); wanted != "" {
		// The turn lasts until the create returns, so that machines naming the same volumes take one each.
		release, err := d.turns.get(launch.App, "mount", wanted).take(ctx)
		if err != nil {
			return fly.Machine{}, err
		}
		defer release()
		volume, err := d.resolveVolume(ctx, launch, wanted)
		if err != nil {
			return fly.Machine{}, err
		}
		if d.inheritance(launch, volume) != noClaim {
			request.Region = volume.Region // Fly may have moved it.
		}
		request.Config = request.Config.Clone()
		request.Config.Mount().Set(volume.ID, "volume")
	}
	return d.client.CreateMachine(ctx, launch.App, request)
}

func (d *Deployer) whileLaunchIsEarly(err error) time.Duration {
	if errors.Is(err, errNoSuchVolume) {
		return d.timing.Settle
	}
	return max(d.whileAppIsNew(err), d.whileDetaching(err), d.whileImageOrHostLags(err))
}

// whileImageOrHostLags is patience for an image that was pushed a moment ago,
// and for a host that may find room.
func (d *Deployer) whileImageOrHostLags(err error) time.Duration {
	if fly.IsImageUnknown(err) || fly.IsHostFull(err) {
		return d.timing.Patience / 2
	}
	return 0
}

// FindLaunched looks for the machine of one create. A short job may be destroyed already.
func (d *Deployer) FindLaunched(ctx context.Context, app, tag string) (fly.Machine, bool, error) {
	machines, err := d.client.ListMachines(ctx, app, fly.MachineFilter{Metadata: map[string]string{CreateTagKey: tag}, IncludeDeleted: true})
	if err != nil || len(machines) == 0 {
		return fly.Machine{}, false, d.client.ConfirmList(ctx, app, err)
	}
	return machines[0], true, nil
}

func (d *Deployer) explainTakenName(ctx context.Context, launch Launch, refusal error) error {
	machines, err := d.client.ListMachines(ctx, launch.App, fly.MachineFilter{})
	i := slices.IndexFunc(machines, func(machine fly.Machine) bool { return machine.Name == launch.Request.Name })
	if err != nil || i < 0 {
		return refusal
	}
	return &ExistsError{
		What:     fmt.Sprintf("a machine named %s (%s)", machines[i].Name, machines[i].ID),
		ImportID: launch.App + "," + machines[i].ID,
	}
}

// Goal says where a machine should end up, and how far to wait for that.
type Goal struct {
	// State is started, stopped or suspended. Empty starts a new machine and leaves an old one as it is.
	State   fly.State
	WaitFor WaitFor
}

// AwaitLaunch brings a new machine to its goal, and gives what it last saw of it.
func (d *Deployer) AwaitLaunch(ctx context.Context, app string, machine fly.Machine, goal Goal) (fly.Machine, error) {
	w := d.watch(app, machine)
	w.newUntil = time.Now().Add(d.timing.Patience)
	var err error
	switch {
	case goal.State == fly.StateSuspended:
		if err = w.awaitBoot(ctx, max(goal.WaitFor, WaitStarted)); err == nil {
			err = w.suspend(ctx)
		}
	case goal.WaitFor == WaitNone:
	case goal.State == fly.StateStopped, machine.Config.IsStandby():
		err = w.awaitRest(ctx)
	default:
		err = w.awaitBoot(ctx, goal.WaitFor)
	}
	return w.machine, err
}
