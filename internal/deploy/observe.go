package deploy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	// FreeVolumes holds the volumes that new members may take: first those that were in use last, and then the oldest.
	FreeVolumes []fly.Volume
	// FormerGroups holds the group that last mounted each free volume, by the volume's ID, as far as Fly still shows that.
	FormerGroups map[string]string
	// Others holds the machines that have the fleet's metadata, and belong to somebody else.
	Others []fly.Machine
}

// IsEmpty reports whether the fleet has no machine at all.
func (o Observed) IsEmpty() bool { return len(o.Members)+len(o.Temporary) == 0 }

// IsMidDeploy reports whether a deploy has begun and not finished.
func (o Observed) IsMidDeploy() bool {
	return len(o.Temporary) > 0 || slices.ContainsFunc(o.Members, isAwaitingHealth) || o.hasPredecessor()
}

// hasPredecessor reports whether a member still exists beside its successor.
func (o Observed) hasPredecessor() bool {
	return slices.ContainsFunc(o.Members, func(live fly.Machine) bool {
		return live.IsReachable() && slices.ContainsFunc(machine.Replaced(live), func(id string) bool {
			_, exists := find(o.Members, id)
			return exists
		})
	})
}

// succeeds reports whether a machine was created to replace the one with an ID.
func succeeds(live fly.Machine, id string) bool { return slices.Contains(machine.Replaced(live), id) }

// Superseded returns the IDs of the members that have a successor, and that a deploy was stopped before it could remove.
func (o Observed) Superseded() map[string]bool {
	superseded := map[string]bool{}
	for _, live := range o.Members {
		for _, id := range machine.Replaced(live) {
			superseded[id] = true
		}
	}
	return superseded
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
	unlisted := slices.DeleteFunc(slices.Clone(fleet.Known), func(id string) bool {
		_, listed := find(machines, id)
		return listed
	})
	var mu sync.Mutex
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelism)
	for _, id := range unlisted {
		reads.Go(func() error {
			live, err := d.machines.Get(readCtx, fleet.App, id)
			// An unreachable host may hide the metadata too.
			if err == nil && (live.HasMetadata(fleet.Selector) || !live.IsReachable()) {
				mu.Lock()
				defer mu.Unlock()
				machines = append(machines, live)
			}
			return fly.IgnoreGone(err)
		})
	}
	if err := reads.Wait(); err != nil {
		return observed, err
	}
	sortMachines(machines)
	for _, live := range machines {
		switch {
		case fleet.excludes(live):
			observed.Others = append(observed.Others, live)
		case isMember(live):
			observed.Members = append(observed.Members, live)
		default:
			observed.Temporary = append(observed.Temporary, live)
		}
	}
	return observed, nil
}
