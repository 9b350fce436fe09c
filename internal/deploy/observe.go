package deploy

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Observed is a fleet as Fly had it at one time.
type Observed struct {
	Time time.Time
	// Members holds the machines that make up the fleet, standbys included, by region and name.
	Members []fly.Machine
	// Temporary holds the machines that only a deploy in progress should have.
	Temporary []fly.Machine
	// FreeVolumes holds the volumes that new members may take, oldest first.
	FreeVolumes []fly.Volume
}

// IsEmpty reports whether the fleet has no machine at all.
func (o Observed) IsEmpty() bool { return len(o.Members)+len(o.Temporary) == 0 }

// IsMidDeploy reports whether a deploy has begun and not finished.
func (o Observed) IsMidDeploy() bool {
	return len(o.Temporary) > 0 || slices.ContainsFunc(o.Members, isAwaitingHealth)
}

func (o Observed) all() []fly.Machine { return slices.Concat(o.Members, o.Temporary) }

func isAwaitingHealth(live fly.Machine) bool {
	return machine.RoleOf(live) == machine.RoleAwaitingHealth
}

func isMember(live fly.Machine) bool {
	return machine.RoleOf(live) == machine.RoleNone || isAwaitingHealth(live)
}

func sortMachines(machines []fly.Machine) {
	slices.SortFunc(machines, func(a, b fly.Machine) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Name, b.Name))
	})
}

func find(machines []fly.Machine, id string) (fly.Machine, bool) {
	if i := slices.IndexFunc(machines, func(live fly.Machine) bool { return live.ID == id }); i >= 0 {
		return machines[i], true
	}
	return fly.Machine{}, false
}

// Observe reads a fleet's machines. A list can lag, so each known machine that it lacks gets a read of its own.
func (d *Deployer) Observe(ctx context.Context, fleet Fleet) (Observed, error) {
	observed := Observed{Time: time.Now()}
	machines, err := d.machines.List(ctx, fleet.App, fly.MachineFilter{Metadata: fleet.Selector})
	if err != nil {
		return observed, err
	}
	for _, id := range fleet.Known {
		if _, listed := find(machines, id); listed {
			continue
		}
		live, err := d.machines.Get(ctx, fleet.App, id)
		if fly.IgnoreGone(err) != nil {
			return observed, err
		}
		// An unreachable host may hide the metadata too.
		if err == nil && (live.HasMetadata(fleet.Selector) || !live.IsReachable()) {
			machines = append(machines, live)
		}
	}
	sortMachines(machines)
	for _, live := range machines {
		if isMember(live) {
			observed.Members = append(observed.Members, live)
		} else {
			observed.Temporary = append(observed.Temporary, live)
		}
	}
	return observed, nil
}
