package deploy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
)

// Observed is a fleet as Fly had it at one time.
type Observed struct {
	Time time.Time
	// Machines holds the members and the temporary machines, oldest first.
	Machines []fly.Machine
	// Destroyed holds the known machines that are gone, as far as Fly still shows them.
	Destroyed []fly.Machine
	// Others holds the machines that have the fleet's metadata, and belong to somebody else.
	Others []fly.Machine
	// Volumes holds the app's volumes, oldest first, if HasVolumes is set.
	Volumes    []fly.Volume
	HasVolumes bool
	// Secrets holds the app's secrets each time that they were read, oldest first.
	Secrets []fly.Secrets
}

// Members returns the machines that make up the fleet, standbys included, by region and name.
func (o Observed) Members() []fly.Machine {
	members := slices.DeleteFunc(slices.Clone(o.Machines), func(live fly.Machine) bool { return kindOf(live) != plan.Member })
	slices.SortFunc(members, func(a, b fly.Machine) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Name, b.Name))
	})
	return members
}

// Leaving returns the members that a run has begun to remove.
func (o Observed) Leaving() []fly.Machine {
	return slices.DeleteFunc(slices.Clone(o.Machines), func(live fly.Machine) bool { return kindOf(live) != plan.Leaving })
}

// HasMembers reports whether the fleet has more than temporary machines.
func (o Observed) HasMembers() bool { return len(o.Members())+len(o.Leaving()) > 0 }

// Observe reads a fleet for a refresh, with the app's secrets and a deployment's volumes. previous and record are what state has of it.
func (d *Deployer) Observe(ctx context.Context, fleet Fleet, previous plan.Snapshot, record plan.Record) (observed Observed, err error) {
	var secrets []fly.Secrets
	var secretsErr error
	var reading sync.WaitGroup
	reading.Go(func() { secrets, secretsErr = d.readSecrets(ctx, fleet.App, secretsVersionOf(previous)) })
	if fleet.isDeployment() {
		observed, err = d.observeWithVolumes(ctx, fleet, idsOf(previous), interestOf(record, plan.Spec{}))
	} else {
		observed, err = d.observeMachines(ctx, fleet, idsOf(previous))
	}
	reading.Wait()
	observed.Secrets = secrets
	return observed, cmp.Or(err, secretsErr)
}

// ObserveFor reads a fleet, and the volumes that a deploy of spec would consider.
func (d *Deployer) ObserveFor(ctx context.Context, fleet Fleet, record plan.Record, spec plan.Spec) (Observed, error) {
	return d.observeWithVolumes(ctx, fleet, nil, interestOf(record, spec))
}

// LookUpVolumes returns those of some volumes that exist, for a snapshot that lacks them.
func (d *Deployer) LookUpVolumes(ctx context.Context, fleet Fleet, ids []string) ([]plan.Volume, error) {
	var observed Observed
	for _, id := range ids {
		volume, err := d.volumes.Get(ctx, fleet.App, id)
		if err == nil {
			observed.Volumes = append(observed.Volumes, volume)
		} else if !errors.Is(err, fly.ErrGone) {
			return nil, err
		}
	}
	return describeVolumes(observed), nil
}

func idsOf(snapshot plan.Snapshot) (ids []string) {
	for _, m := range snapshot.Machines {
		ids = append(ids, m.ID)
	}
	return ids
}

// interestOf returns the volumes that a plan depends on.
func interestOf(record plan.Record, spec plan.Spec) (interest volume.Interest) {
	for _, slot := range record.Slots() {
		interest.IDs, interest.Names = append(interest.IDs, slot.Volume), append(interest.Names, slot.Name)
	}
	for _, group := range spec.Groups {
		if group.Mount != nil {
			interest.IDs, interest.Names = append(interest.IDs, group.Mount.IDs.Value...), append(interest.Names, group.Mount.Request.Name)
		}
	}
	slices.Sort(interest.Names)
	interest.Names = slices.Compact(interest.Names)
	return interest
}

func (d *Deployer) observeWithVolumes(ctx context.Context, fleet Fleet, known []string, interest volume.Interest) (Observed, error) {
	var volumes []fly.Volume
	var volumesErr error
	var listing sync.WaitGroup
	listing.Go(func() { volumes, volumesErr = d.volumes.Survey(ctx, fleet.App, interest) })
	observed, err := d.observeMachines(ctx, fleet, known)
	listing.Wait()
	if err = cmp.Or(err, volumesErr); err != nil {
		return observed, err
	}
	observed.Volumes, observed.HasVolumes = volumes, true
	live := byID(observed.Machines)
	return observed, d.volumes.ClearStaleAttachments(ctx, fleet.App, volumes, interest, func(id string) bool { return live[id].ID != "" })
}

// observeMachines lists a fleet's machines. A list can lag, so each known machine that it lacks gets a read of its own.
func (d *Deployer) observeMachines(ctx context.Context, fleet Fleet, known []string) (Observed, error) {
	observed := Observed{Time: time.Now()}
	machines, err := d.machines.List(ctx, fleet.App, fly.MachineFilter{Metadata: fleet.selector()})
	if err != nil {
		return observed, err
	}
	listed := byID(machines)
	var mu sync.Mutex
	reads, readCtx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelism)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(known))) {
		if _, isListed := listed[id]; isListed {
			continue
		}
		reads.Go(func() error {
			live, err := d.machines.Get(readCtx, fleet.App, id)
			mu.Lock()
			defer mu.Unlock()
			// An unreachable host may hide the metadata too.
			if err == nil && (live.HasMetadata(fleet.selector()) || !live.IsReachable()) {
				machines = append(machines, live)
			} else if errors.Is(err, fly.ErrGone) && live.ID != "" {
				observed.Destroyed = append(observed.Destroyed, live)
			}
			return fly.IgnoreGone(err)
		})
	}
	if err := reads.Wait(); err != nil {
		return observed, err
	}
	sortOldestFirst(machines)
	for _, live := range machines {
		if fleet.excludes(live) {
			observed.Others = append(observed.Others, live)
		} else {
			observed.Machines = append(observed.Machines, live)
		}
	}
	return observed, nil
}

func sortOldestFirst(machines []fly.Machine) {
	slices.SortStableFunc(machines, func(a, b fly.Machine) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
}

func byID(machines []fly.Machine) map[string]fly.Machine {
	indexed := make(map[string]fly.Machine, len(machines))
	for _, live := range machines {
		indexed[live.ID] = live
	}
	return indexed
}

func isAwaitingHealth(live fly.Machine) bool {
	return machine.RoleOf(live) == machine.RoleAwaitingHealth
}

func nameOf(live fly.Machine) string { return live.Name + " (" + live.ID + ")" }
