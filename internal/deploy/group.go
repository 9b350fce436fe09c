package deploy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// bulkWidth bounds work on a group that need not take turns.
const bulkWidth = 16

// Fleet is the machines that carry a group's name.
type Fleet struct {
	Members []fly.Machine
	// Temporary are those that only a deploy in progress should have.
	Temporary []fly.Machine
}

// IsEmpty reports a group of which nothing exists.
func (f Fleet) IsEmpty() bool { return len(f.Members)+len(f.Temporary) == 0 }

// IsMidDeploy reports the traces of a deploy that did not finish.
func (f Fleet) IsMidDeploy() bool {
	return len(f.Temporary) > 0 || slices.ContainsFunc(f.Members, isAwaitingHealth)
}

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

func indexOf(machines []fly.Machine, id string) int {
	return slices.IndexFunc(machines, func(live fly.Machine) bool { return live.ID == id })
}

// FindFleet finds a group's machines by their metadata. A list can lag, so each
// known machine that it lacks gets a read of its own.
func (d *Deployer) FindFleet(ctx context.Context, app, group string, known []string) (fleet Fleet, err error) {
	machines, err := d.machines.List(ctx, app, fly.MachineFilter{Metadata: map[string]string{machine.GroupKey: group}})
	if err != nil {
		return fleet, err
	}
	for _, id := range known {
		if indexOf(machines, id) >= 0 {
			continue
		}
		live, err := d.machines.Get(ctx, app, id)
		if fly.IgnoreGone(err) != nil {
			return fleet, err
		}
		// An unreachable host may hide the metadata too.
		if err == nil && (live.Metadata(machine.GroupKey) == group || !live.IsReachable()) {
			machines = append(machines, live)
		}
	}
	sortMachines(machines)
	for _, live := range machines {
		if isMember(live) {
			fleet.Members = append(fleet.Members, live)
		} else {
			fleet.Temporary = append(fleet.Temporary, live)
		}
	}
	return fleet, nil
}

// DestroyGroup destroys every machine of a group.
func (d *Deployer) DestroyGroup(ctx context.Context, app, group string, known []string) error {
	fleet, err := d.FindFleet(ctx, app, group, known)
	if err != nil {
		return fly.IgnoreGone(err)
	}
	return d.destroyAll(ctx, app, slices.Concat(fleet.Members, fleet.Temporary))
}

func (d *Deployer) destroyAll(ctx context.Context, app string, machines []fly.Machine) error {
	return forAll(machines, bulkWidth, func(live fly.Machine) error { return d.machines.Destroy(ctx, app, live.ID) })
}

// forAll works on every item, so many at a time, whatever fails.
func forAll[T any](items []T, width int, work func(T) error) error {
	var running errgroup.Group
	running.SetLimit(max(width, 1))
	var mu sync.Mutex
	var failures []error
	for _, item := range items {
		running.Go(func() error {
			if err := work(item); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures = append(failures, err)
			}
			return nil
		})
	}
	_ = running.Wait() // The failures are collected above.
	// One cause tends to fail many machines alike.
	return errors.Join(failures[:min(len(failures), 3)]...)
}

// untilFailure is forAll, but begins nothing once halt is set, as any failure does.
func untilFailure[T any](items []T, width int, halt *atomic.Bool, work func(T) error) error {
	return forAll(items, width, func(item T) error {
		if halt.Load() {
			return nil
		}
		err := work(item)
		if err != nil {
			halt.Store(true)
		}
		return err
	})
}

func sortedRegions(counts map[string]int) []string { return slices.Sorted(maps.Keys(counts)) }
