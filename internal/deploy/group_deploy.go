package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// groupDeploy is one run of bringing a group to what it should be.
type groupDeploy struct {
	*Deployer
	group Group
	plan  groupPlan
	// root ends only on Ctrl-C, so that a rollback can follow a timeout.
	root     context.Context
	deadline time.Time
	halt     atomic.Bool

	image *imagePin

	mu    sync.Mutex
	added []fly.Machine
	// updated holds each machine that took the new config, as it was before.
	updated []fly.Machine
	// strayed tells that the deploy may have left a machine that is not in added.
	strayed bool
}

// UnfinishedError reports a failed deploy that left the group neither as it was nor as it should be.
type UnfinishedError struct{ Cause error }

func (e *UnfinishedError) Error() string { return e.Cause.Error() }

func (e *UnfinishedError) Unwrap() error { return e.Cause }

// DeployGroup brings a group to what it should be, and gives its members. It
// adds machines before it removes any, and takes up where a killed deploy left off.
func (d *Deployer) DeployGroup(ctx context.Context, group Group) ([]fly.Machine, error) {
	bounded, cancel := context.WithTimeout(ctx, group.Timeout)
	defer cancel()
	// Of two resources that create one group, the second must find the first.
	release, err := d.deploying.Get(group.App, group.Name).Acquire(bounded)
	if err != nil {
		return nil, err
	}
	defer release()
	fleet, err := d.FindFleet(bounded, group.App, group.Name, group.Known)
	if err != nil {
		return nil, err
	}
	if group.New && !fleet.IsEmpty() {
		return nil, &fly.ExistsError{What: "a group named " + group.Name, ImportID: group.App + "," + group.Name}
	}
	if err := d.destroyAll(bounded, group.App, fleet.Temporary); err != nil {
		return nil, fmt.Errorf("removing what an earlier deploy left: %w", err)
	}
	run := &groupDeploy{Deployer: d, group: group, plan: group.plan(fleet.Members), root: ctx}
	run.deadline, _ = bounded.Deadline()
	run.image = newImagePin(run.plan.template)

	if err := run.advance(bounded); err != nil {
		return nil, errors.Join(err, run.retreat())
	}
	if err := run.commit(bounded); err != nil {
		return nil, &UnfinishedError{fmt.Errorf("the new config is serving, and the next apply finishes removing the old machines: %w", err)}
	}
	members := slices.Concat(run.plan.untouched, run.plan.rebooted, run.plan.quiet, run.added)
	sortMachines(members)
	return members, nil
}

// advance does all that can still be undone.
func (r *groupDeploy) advance(ctx context.Context) error {
	if len(r.group.ReleaseCommand) > 0 && r.group.NewImage && !r.plan.imageIsOut {
		if err := r.release(ctx); err != nil {
			return fmt.Errorf("release_command failed, and no machine was changed: %w", err)
		}
	}
	if r.group.Strategy == Canary && slices.ContainsFunc(slices.Concat(r.plan.rebooted, r.plan.quiet), r.reboots) {
		if err := r.canary(ctx); err != nil {
			return fmt.Errorf("the canary failed, and no machine was changed: %w", err)
		}
	}
	if err := untilFailure(r.plan.vacancies, bulkWidth, &r.halt, func(region string) error { return r.add(ctx, region) }); err != nil {
		return err
	}
	if err := untilFailure(r.plan.rebooted, r.width(), &r.halt, r.update); err != nil {
		return err
	}
	if err := r.updateQuiet(ctx); err != nil || !r.addsCordoned() {
		return err
	}
	return untilFailure(r.added, bulkWidth, &r.halt, func(live fly.Machine) error { return r.machines.Uncordon(ctx, r.group.App, live.ID) })
}

// updateQuiet updates the members that were not running. Fly's proxy starts such
// machines while others reboot, and those that it has started must take turns too.
func (r *groupDeploy) updateQuiet(ctx context.Context) error {
	var resting, woken []fly.Machine
	var fleet Fleet
	if slices.ContainsFunc(r.plan.quiet, r.reboots) {
		var err error
		if fleet, err = r.FindFleet(ctx, r.group.App, r.group.Name, nil); err != nil {
			return err
		}
	}
	for _, live := range r.plan.quiet {
		if i := indexOf(fleet.Members, live.ID); i >= 0 && r.reboots(live) && r.group.assess(fleet.Members[i]).isRunning() {
			woken = append(woken, fleet.Members[i])
		} else {
			resting = append(resting, live)
		}
	}
	if err := untilFailure(resting, bulkWidth, &r.halt, r.update); err != nil {
		return err
	}
	return untilFailure(woken, r.width(), &r.halt, r.update)
}

// commit lets the new machines take over from those that leave.
func (r *groupDeploy) commit(ctx context.Context) error {
	if r.addsCordoned() {
		if err := forAll(r.added, bulkWidth, func(live fly.Machine) error { return r.clearRole(ctx, live) }); err != nil {
			return err
		}
	}
	if len(r.plan.leaving) == 0 {
		return nil
	}
	serving := slices.DeleteFunc(slices.Clone(r.plan.leaving), func(live fly.Machine) bool {
		return !live.IsReachable() || live.State != fly.StateStarted || !live.Config.HasServices()
	})
	if len(serving) > 0 {
		if err := r.drain(ctx, serving); err != nil {
			return err
		}
	}
	return r.destroyAll(ctx, r.group.App, r.plan.leaving)
}

func (r *groupDeploy) drain(ctx context.Context, machines []fly.Machine) error {
	if len(r.added) > 0 {
		if err := fly.Sleep(ctx, r.timing.Drain); err != nil {
			return &retry.WaitError{For: "the proxy to find the new machines", Cause: err}
		}
	}
	err := forAll(machines, bulkWidth, func(live fly.Machine) error {
		return r.machines.Retire(ctx, r.group.App, live.ID)
	})
	if err == nil && fly.Sleep(ctx, r.timing.Drain) != nil {
		err = &retry.WaitError{For: "the old machines to drain", Cause: ctx.Err()}
	}
	return err
}

func (r *groupDeploy) width() int {
	if r.group.Strategy == Immediate {
		return len(r.plan.rebooted) + len(r.plan.quiet)
	}
	return r.group.MaxUnavailable
}

func (r *groupDeploy) addsCordoned() bool {
	return r.group.Strategy == BlueGreen && len(r.plan.leaving) > 0
}

func (r *groupDeploy) reboots(live fly.Machine) bool { return r.group.assess(live).reboots }

func (r *groupDeploy) clearRole(ctx context.Context, live fly.Machine) error {
	return r.machines.ClearRole(ctx, r.group.App, live.ID)
}

// launch creates a machine of the group. adapt may change its config.
func (r *groupDeploy) launch(ctx context.Context, region string, role machine.Role, adapt func(fly.Config)) (fly.Machine, error) {
	resolved, err := r.image.await(ctx)
	if err != nil {
		return fly.Machine{}, err
	}
	tag, config := machine.NewID(), r.plan.template.Clone()
	r.image.apply(config)
	machine.SetRole(config, role)
	if adapt != nil {
		adapt(config)
	}
	label := region
	if role == machine.RoleRelease || role == machine.RoleCanary {
		label = string(role)
	}
	live, err := r.machines.Create(ctx, machine.Spec{App: r.group.App, CreateID: tag, Request: fly.MachineRequest{
		Name: r.group.Name + "-" + label + "-" + tag[:8], Region: region, Config: config,
		Cordoned: role == machine.RoleCanary || role == machine.RoleJoining, MinSecretsVersion: r.group.MinSecretsVersion,
	}})
	resolved(live)
	if errors.Is(err, retry.ErrOutcomeUnknown) {
		r.locked(func() { r.strayed = true })
	}
	return live, err
}

func (r *groupDeploy) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *groupDeploy) awaitHealthy(ctx context.Context, live fly.Machine) error {
	ctx, cancel := context.WithTimeout(ctx, r.group.HealthTimeout)
	defer cancel()
	_, err := r.machines.AwaitCreated(ctx, r.group.App, live, machine.Goal{WaitFor: machine.WaitHealthy})
	return err
}

func (r *groupDeploy) add(ctx context.Context, region string) error {
	role := machine.RoleAwaitingHealth
	if r.addsCordoned() {
		role = machine.RoleJoining
	}
	live, err := r.launch(ctx, region, role, nil)
	if err != nil {
		return fmt.Errorf("adding a machine in %s: %w", region, err)
	}
	r.locked(func() { r.added = append(r.added, live) })
	if err := r.awaitHealthy(ctx, live); err != nil || r.addsCordoned() {
		return err
	}
	return r.clearRole(ctx, live)
}

func (r *groupDeploy) update(live fly.Machine) error {
	ctx, cancel := context.WithDeadline(r.root, r.deadline)
	defer cancel()
	resolved, err := r.image.await(ctx)
	if err != nil {
		return err
	}
	defer resolved(fly.Machine{})
	if r.halt.Load() {
		return nil
	}

	assessed := r.group.assess(live)
	marked := assessed.isRunning() && assessed.reboots || isAwaitingHealth(live)
	outcome, err := r.machines.Update(r.root, r.group.App, live.ID, machine.Change{
		Edit: func(config fly.Config) {
			r.group.Edit(config)
			r.image.apply(config)
			if marked {
				machine.SetRole(config, machine.RoleAwaitingHealth)
			}
		},
		Reboot: r.group.Reboot, MinSecretsVersion: r.group.MinSecretsVersion,
		Goal: machine.Goal{WaitFor: machine.WaitHealthy}, AwaitingHealth: isAwaitingHealth(live),
		RollBack: r.group.RollBack, Timeout: r.group.HealthTimeout,
		Deadline: r.deadline, OnFailure: func() { r.halt.Store(true) },
		OnSent: func(sent fly.Machine) {
			// The former digest may be a reply that lags, so it counts only once the update is over.
			if digest := sent.ImageRef.Digest; digest != "" && digest != live.ImageRef.Digest {
				resolved(sent)
			}
		},
	})
	// Metadata is written key by key, so a failure may leave some of it.
	if outcome.Applied || errors.Is(err, retry.ErrOutcomeUnknown) || !assessed.reboots && outcome.Former.ID != "" {
		r.locked(func() { r.updated = append(r.updated, outcome.Former) })
	}
	if err != nil {
		r.halt.Store(true) // before the next in line gets to resolve the image
		return fmt.Errorf("updating %s: %w", live.Name, err)
	}
	if resolved(outcome.Machine); !marked {
		return nil
	}
	return r.clearRole(ctx, live)
}
