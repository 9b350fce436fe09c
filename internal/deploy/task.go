package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// A task's machine is its record. It stays until a run has seen how it ended, and Fly still lists it for a while
// once it is destroyed. So a run that was killed at any point, even after the destroy, leaves the result to the next.

// Task is one command that runs to its end beside a deployment.
type Task struct {
	App, Name string
	Command   []string
	// Inputs is a hash of what the task is. A machine with other inputs is no run of it.
	Inputs string
	// Repeats is set if an earlier success that has been seen does not count.
	Repeats bool
	// The rest is optional. Group is the process group whose config the machine copies.
	Group, Image, Region string
	Env                  map[string]string
	Size                 *fly.Guest
}

// TaskResult tells of the machine in which a task has succeeded.
type TaskResult struct {
	MachineID, ImageDigest string
	// WasDone is set if an earlier run had seen that success, and had destroyed the machine.
	WasDone bool
	// Stopped names a machine that was still running the task with other inputs.
	Stopped string
}

// ErrTaskGoesOn marks a run that has left the task's machine as it is, for the next run to find.
var ErrTaskGoesOn = errors.New("the task's result is not known")

// taskMachines is the machines of one task, destroyed ones included.
type taskMachines []fly.Machine

func (d *Deployer) machinesOfTask(ctx context.Context, app, name string) (taskMachines, error) {
	return d.machines.List(ctx, app, fly.MachineFilter{Metadata: map[string]string{machine.TaskKey: name}, IncludeDeleted: true})
}

// live returns the one that exists. They all have one name, so there is no second.
func (all taskMachines) live() (fly.Machine, bool) {
	if i := slices.IndexFunc(all, func(m fly.Machine) bool { return !m.IsGone() }); i >= 0 {
		return all[i], true
	}
	return fly.Machine{}, false
}

// successes returns those that have succeeded, and that no later one has outdated.
func (all taskMachines) successes() (found taskMachines) {
	var outdated []string
	for _, m := range all {
		outdated = append(outdated, strings.Fields(m.Metadata(machine.TaskOutdatesKey))...)
	}
	for _, m := range all {
		if _, succeeded := machine.HasEnded(m); succeeded && !slices.Contains(outdated, m.ID) {
			found = append(found, m)
		}
	}
	return found
}

func (t Task) isRunIn(m fly.Machine) bool { return m.Metadata(machine.TaskInputsKey) == t.Inputs }

// RunTask runs a task to its end, unless an earlier run has begun it: then it takes that result.
// ctx must have a deadline, at which the command is stopped. If ctx is cancelled, the command goes on.
func (d *Deployer) RunTask(ctx context.Context, task Task) (result TaskResult, err error) {
	err = d.lookingAgain(ctx, func() error { return d.tryTask(ctx, task, &result) })
	return result, err
}

// errLookAgain is returned when the task's machines have changed since they were listed.
var errLookAgain = errors.New("a machine of the task is coming or going")

func (d *Deployer) lookingAgain(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, errLookAgain) {
			return err
		}
		if err := fly.Sleep(ctx, d.policy.Poll); err != nil {
			return &retry.WaitError{For: "another run of the task", LastSeen: errLookAgain.Error(), Cause: err}
		}
	}
}

func (d *Deployer) tryTask(ctx context.Context, task Task, result *TaskResult) error {
	var members Members
	var membersErr error
	var reading sync.WaitGroup
	reading.Go(func() { members, membersErr = d.membersNow(ctx, task.App) })
	all, err := d.machinesOfTask(ctx, task.App, task.Name)
	if reading.Wait(); err != nil {
		return err
	}

	successes := all.successes()
	if live, exists := all.live(); exists {
		return d.resumeTask(ctx, task, live, result)
	}
	if i := slices.IndexFunc(successes, task.isRunIn); i >= 0 && !task.Repeats {
		result.MachineID, result.ImageDigest, result.WasDone = successes[i].ID, successes[i].ImageRef.Digest, true
		return nil
	}
	if membersErr != nil {
		return membersErr
	}
	request, err := task.request(members)
	if err != nil {
		return err
	}
	request.MinSecretsVersion = max(members.secretsVersion(), d.secrets.LastWritten(task.App))
	d.logf(ctx, "%s: creating %s", task.App, request.Name)
	leased, err := d.createForTask(ctx, task, request, successes)
	if err != nil {
		return err
	}
	defer leased.Release(ctx)
	return d.awaitTask(ctx, task, leased, result)
}

// createForTask creates a machine of a task, which outdates some earlier ones.
func (d *Deployer) createForTask(ctx context.Context, task Task, request fly.MachineRequest, outdated taskMachines) (*machine.Leased, error) {
	var ids []string
	for _, m := range outdated {
		ids = append(ids, m.ID)
	}
	request.Config.SetOrDeleteMetadata(machine.TaskOutdatesKey, strings.Join(ids, " "))
	request.Config.SetMetadata(machine.TaskDeadlineKey, deadlineOf(ctx))
	leased, err := d.machines.CreateLeased(ctx, machine.Spec{App: task.App, CreateID: machine.NewID(), Request: request})
	switch {
	case errors.Is(err, retry.ErrOutcomeUnknown):
		return nil, fmt.Errorf("%w: %w", ErrTaskGoesOn, err)
	case fly.IsNameTaken(err), errors.As(err, new(*fly.ExistsError)):
		return nil, errLookAgain
	}
	return leased, err
}

func deadlineOf(ctx context.Context) string {
	deadline, _ := ctx.Deadline()
	return strconv.FormatInt(deadline.Unix(), 10)
}

// resumeTask takes over the machine that another run has left. If that run is alive, it holds the lease until it has finished.
func (d *Deployer) resumeTask(ctx context.Context, task Task, live fly.Machine, result *TaskResult) error {
	leased, err := d.machines.Lease(ctx, task.App, live.ID)
	switch {
	case errors.Is(err, fly.ErrGone) && !errors.Is(err, fly.ErrAppGone):
		return errLookAgain
	case errors.Is(err, fly.ErrHostUnreachable):
		return fmt.Errorf("%s may have run it, and %w; wait for the host, or give that run up with `fly machine destroy --force %s`", nameOf(live), err, live.ID)
	case err != nil:
		return err
	}
	defer leased.Release(ctx)
	hasEnded, _ := machine.HasEnded(leased.Machine())
	if !task.isRunIn(live) {
		if !hasEnded && live.Metadata(machine.TaskInputsKey) != "" {
			result.Stopped = nameOf(live)
		}
		return cmp.Or(leased.Destroy(ctx), errLookAgain)
	}
	d.logf(ctx, "%s: taking the result of %s, which an earlier run began", task.App, nameOf(live))
	if !hasEnded {
		if err := leased.SetMetadata(ctx, machine.TaskDeadlineKey, deadlineOf(ctx)); err != nil {
			return fmt.Errorf("%w: %w", ErrTaskGoesOn, err)
		}
	}
	return d.awaitTask(ctx, task, leased, result)
}

// awaitTask waits for the command, and destroys its machine once the result is known.
func (d *Deployer) awaitTask(ctx context.Context, task Task, leased *machine.Leased, result *TaskResult) error {
	d.logf(ctx, "%s: waiting for %s", task.App, nameOf(leased.Machine()))
	err := leased.AwaitExit(ctx, 0)
	hasFailed := errors.As(err, new(*machine.BootError)) || machine.TimedOut(err)
	if err != nil && !hasFailed {
		return fmt.Errorf("%w: %w", ErrTaskGoesOn, err)
	}
	ended := leased.Machine()
	result.MachineID, result.ImageDigest = ended.ID, ended.ImageRef.Digest

	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	remove := leased.Discard
	if !ended.State.IsStopped() {
		// A command that has run out of time gets the time to stop that the group's config asks for.
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), ended.Config.StopTimeout()+d.policy.Windows.Stop+d.policy.Windows.Cleanup)
		defer cancel()
		remove = leased.Destroy
	}
	if removeErr := remove(ctx); removeErr != nil {
		return errors.Join(err, fmt.Errorf("the command has ended, and the next run takes its result, since %s could not be destroyed: %w", nameOf(ended), removeErr))
	}
	return err
}

// MachineLeftBy returns the ID of the task's machine, or "" if it has none.
func (d *Deployer) MachineLeftBy(ctx context.Context, task Task) (string, error) {
	all, err := d.machinesOfTask(ctx, task.App, task.Name)
	live, _ := all.live()
	return live.ID, err
}

// ForgetTask makes sure that no earlier success of a task counts any more, and destroys any machine that a run has left.
func (d *Deployer) ForgetTask(ctx context.Context, task Task) error {
	return fly.IgnoreGone(d.lookingAgain(ctx, func() error { return d.tryToForget(ctx, task) }))
}

func (d *Deployer) tryToForget(ctx context.Context, task Task) error {
	all, err := d.machinesOfTask(ctx, task.App, task.Name)
	if err != nil {
		return err
	}
	if live, exists := all.live(); exists {
		_, err := d.machines.Destroy(ctx, task.App, live.ID)
		return cmp.Or(err, errLookAgain)
	}
	successes := all.successes()
	if len(successes) == 0 {
		return nil
	}
	// A destroyed machine cannot be changed, so one more outdates it. That one is never started.
	task.Inputs = ""
	request := fly.MachineRequest{Name: task.machineName(), Region: successes[0].Region, Config: fly.Config{}, SkipLaunch: true}
	request.Config.SetImage(successes[0].PinnedConfig().Image())
	task.mark(request.Config)
	leased, err := d.createForTask(ctx, task, request, successes)
	if err != nil {
		return err
	}
	defer leased.Release(ctx)
	if err := leased.AwaitCreated(ctx, fly.StateStopped, machine.Health{WaitFor: machine.WaitNone}); err != nil {
		return err
	}
	return leased.Delete(ctx)
}

// ResultRetention is how long the machine of a task that has ended waits for a run to take its result.
const ResultRetention = 30 * 24 * time.Hour

// isAbandoned reports whether no run has come back for a task. The deployment then removes its machine as a leftover.
func isAbandoned(live fly.Machine, now time.Time) bool {
	seconds, err := strconv.ParseInt(live.Metadata(machine.TaskDeadlineKey), 10, 64)
	overdue := now.Sub(time.Unix(seconds, 0))
	return err == nil && (overdue > ResultRetention || overdue > time.Hour && live.State == fly.StateStarted)
}
