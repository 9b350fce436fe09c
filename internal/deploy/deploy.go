package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Request asks for a fleet to be brought to a Spec.
type Request struct {
	Fleet Fleet
	// Snapshot and Record are what state has.
	Snapshot plan.Snapshot
	Record   plan.Record
	Spec     plan.Spec
	Configs  Configs
	// Shown is the plan that Terraform showed.
	Shown *plan.Plan
	// MustBeEmpty makes the deploy return ErrFleetExists if the fleet has any member.
	MustBeEmpty bool
	RollBack    bool
	// Timeout bounds the wait for other runs and the deploy together. A rollback gets it afresh.
	Timeout time.Duration
	// HealthTimeout bounds the time from a machine's boot to its health, and ReleaseTimeout, unless it is zero, the release command.
	HealthTimeout, ReleaseTimeout time.Duration
	// BeginRelease, if set, records the release with Fly, before the first step. Its time does not count against Timeout.
	BeginRelease func(ctx context.Context, image string) Release
}

// Release names Fly's record of a deploy. It is zero if Fly refused to make one.
type Release struct {
	ID      string
	Version int64
}

// Outcome is the condition in which a deploy left the fleet.
type Outcome int

// The outcomes.
const (
	// Unchanged is a deploy that failed before it changed a member.
	Unchanged Outcome = iota
	// RolledBack is a deploy that failed, and whose changes were all undone.
	RolledBack
	// Unfinished is a failed deploy that left the fleet neither as it was nor as it should be.
	Unfinished
	// Deployed is a deploy that worked.
	Deployed
)

// Result tells what a deploy did, whether or not it failed.
type Result struct {
	Outcome Outcome
	// Snapshot and Record are what state must have now.
	Snapshot plan.Snapshot
	Record   plan.Record
	// Observed is the fleet as the deploy last saw it.
	Observed Observed
	// Plans holds the plans that were carried out. There are several if Fly surprised the deploy.
	Plans []plan.Plan
	// Aftermath says in words what a failed deploy has left, if there is anything to say.
	Aftermath string
	// VolumeWarnings holds the doubts about volumes that the deploy has made.
	VolumeWarnings []string
}

// run is one deploy of a fleet.
type run struct {
	*Deployer
	Request
	leases *leases
	// anchoring is held while a step makes sure that the lock outlasts a temporary machine.
	anchoring   lifecycle.Lock
	listing     listing
	secretReads runSecrets

	// formerSnapshot and formerRecord are those of state or, after a surprise, of the last plan.
	formerSnapshot plan.Snapshot
	formerRecord   plan.Record
	// observed, snapshot and record are the fleet as the present plan found it.
	observed Observed
	snapshot plan.Snapshot
	record   plan.Record
	plan     plan.Plan
	plans    []plan.Plan

	// release is nil unless the deploy is one.
	release *Release
	images  imagePins
	journal journal
	// cleanups counts the temporary machines that are being destroyed while the deploy goes on.
	cleanups sync.WaitGroup
	// halted ends at the first failure or surprise, after which no step begins. Steps that are under way finish.
	halted context.Context
	halt   context.CancelFunc
}

func (r *run) input() plan.Input {
	return plan.Input{Snapshot: r.snapshot, Record: r.record, Spec: r.Spec, Shown: r.Shown, Progress: r.journal.progress()}
}

// withLock locks the fleet, and passes the run and its deadline to work.
func (d *Deployer) withLock(ctx context.Context, request Request, work func(r *run, deadline time.Time) (Result, error)) (Result, error) {
	r := &run{Deployer: d, Request: request, leases: newLeases(), formerSnapshot: request.Snapshot, formerRecord: request.Record}
	deadline := time.Now().Add(request.Timeout)
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	unchanged := Result{Snapshot: request.Snapshot, Record: request.Record}
	unlock, err := d.fleets.Get(request.Fleet.App, request.Fleet.Name).Acquire(bounded)
	if err != nil {
		return unchanged, err
	}
	defer unlock()
	defer r.leases.releaseAll(ctx)
	if err := r.lock(bounded); err != nil {
		return unchanged, err
	}
	if err := r.makePlan(); err != nil {
		return unchanged, err
	}
	return work(r, deadline)
}

func (r *run) makePlan() error {
	next := plan.New(r.input())
	if err := next.Err(); err != nil {
		return err
	}
	r.plan, r.plans = next, append(r.plans, next)
	return nil
}

// Deploy brings a fleet to what the request wants. It adds machines before it removes any, and takes up where
// a deploy that was killed left off. If it fails, the error is the cause, and the Result tells what became of the fleet.
func (d *Deployer) Deploy(ctx context.Context, request Request) (Result, error) {
	return d.withLock(ctx, request, func(r *run, deadline time.Time) (Result, error) {
		if err := r.requireRoom(ctx); err != nil {
			return r.failed(Unchanged, ""), err
		}
		if r.BeginRelease != nil {
			began := time.Now()
			r.release = new(r.BeginRelease(ctx, r.plan.Image))
			deadline = deadline.Add(time.Since(began))
		}
		bounded, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		before := r.snapshot

		if err := r.learnSecretsVersion(bounded); err != nil {
			return r.failed(Unchanged, ""), err
		}
		if err := r.advance(bounded); err != nil {
			r.logf(ctx, "%s: the deploy failed: %v", r.Fleet.Name, err)
			return r.failed(r.rollBack(ctx, err)), err
		}
		if err := r.conclude(bounded); err != nil {
			return r.failed(Unfinished, "The new config is serving, and the next apply finishes what is left, such as removing the old machines."), err
		}
		r.logf(ctx, "%s: the deploy is complete", r.Fleet.Name)
		result := r.result(Deployed)
		result.Record = r.plan.Succeeded(before, result.Snapshot, r.journal.volumesByKey(), machine.NewID())
		return result, nil
	})
}

// advance takes every step that a rollback can undo. When Fly surprises it, as with a full host, it asks the planner again.
func (r *run) advance(ctx context.Context) error {
	for {
		r.halted, r.halt = context.WithCancel(context.WithoutCancel(ctx))
		err := r.takeSteps(ctx)
		r.halt()
		r.cleanups.Wait()
		if err != nil {
			return err
		}
		if !r.journal.takeSurprise() {
			return r.awaitSuccessors(ctx)
		}
		if err := r.checkLock(ctx); err != nil {
			return err
		}
		r.formerSnapshot, r.formerRecord = r.snapshot, r.withProgress(r.record)
		if err := r.observeLocked(ctx); errors.As(err, new(*machine.HeldError)) {
			return fmt.Errorf("%w: %w", machine.ErrLeaseLost, err)
		} else if err != nil {
			return err
		}
		if err := r.makePlan(); err != nil {
			return err
		}
	}
}

// withProgress returns a record with the volumes that the run has made, and the sizes that it has changed.
func (r *run) withProgress(record plan.Record) plan.Record {
	for _, made := range r.journal.madeVolumes() {
		record = record.WithIdleSlot(made.group, plan.Volume{ID: made.ID, Name: made.Name, Region: made.Region})
	}
	if r.journal.hasResized() {
		record = record.WithFormerSizes(r.formerSizes())
	}
	return record
}

func (r *run) result(outcome Outcome) Result {
	observed := r.observed
	observed.Time, observed.Machines, observed.Destroyed = time.Now(), r.leases.all(), r.leases.allDestroyed()
	former := byID(r.observed.Machines)
	observed.Volumes = r.journal.withVolumeChanges(observed.Volumes, former)
	followMoves(observed.Volumes, former, slices.Concat(observed.Machines, observed.Destroyed))
	observed.Secrets = r.secretReads.reads
	return Result{
		Outcome: outcome, Observed: observed, Snapshot: r.Fleet.Snapshot(observed, r.snapshot, r.Configs),
		Plans: r.plans, VolumeWarnings: r.journal.volumeWarnings(),
	}
}

// failed returns the result of a run that did not work. State keeps its arguments then, so it keeps its record too, and only adds to it.
func (r *run) failed(outcome Outcome, aftermath string) Result {
	result := r.result(outcome)
	result.Aftermath = aftermath
	result.Record = r.withProgress(r.record).Updated(r.snapshot, result.Snapshot, r.Spec.DefaultGroup)
	result.Record.Image, result.Record.ReleaseVersion = r.Record.Image, r.Record.ReleaseVersion
	if outcome == Unfinished {
		result.Snapshot.IsStale = true
		return result
	}
	result.Snapshot, result.Record.FormerSizes = r.Snapshot, r.Record.FormerSizes
	return result
}

// Destroy destroys every machine of a fleet, once no other run is deploying it. It deletes no volume. The request's Spec has no groups.
func (d *Deployer) Destroy(ctx context.Context, request Request) (Result, error) {
	request.Fleet.takesTasks = true
	result, err := d.withLock(ctx, request, func(r *run, deadline time.Time) (Result, error) {
		bounded, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		if err := r.remove(bounded, slices.Concat(r.plan.Leftovers, r.leaving()), false); err != nil {
			return r.failed(Unfinished, "The next destroy removes the rest, and an apply brings the machines back."), err
		}
		return r.result(Deployed), nil
	})
	return result, fly.IgnoreGone(err)
}
