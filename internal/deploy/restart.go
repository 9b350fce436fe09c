package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// restartHealthTimeout bounds the time from a machine's boot to its health, since no configuration is at hand.
const restartHealthTimeout = 5 * time.Minute

// recoveryTimeout is the same for a machine that was down already. The others wait for it, and they may have a dead password.
const recoveryTimeout = time.Minute

// restart gives machines a new version with the config that they have, one at a time in each group, whoever manages them.
type restart struct {
	*Deployer
	app string
	// given is the secrets that each machine gets at least.
	given fly.Secrets
	// concerns picks the machines that count, and isDue those of them that must still restart.
	concerns, isDue func(fly.Machine) bool
	// goesPastDown lets the others restart although a machine stays down, which may exceed the budget. They may have a dead password.
	goesPastDown bool
	// lock is the lease that keeps other runs from the app's deployment, or nil. It is that of the machine lockID.
	lock   *machine.Leased
	lockID string
}

// DeliverSecrets gives a version of the app's secrets to each of its machines. One that is stopped stays so.
// It returns a sentence for each machine that it has had to leave out, or that was down and still is.
func (d *Deployer) DeliverSecrets(ctx context.Context, app string, version int64) (notes []string, err error) {
	secrets, err := d.secrets.List(ctx, app, version)
	if err != nil {
		return nil, err
	}
	r := restart{Deployer: d, app: app, given: secrets, goesPastDown: true}
	r.concerns = func(live fly.Machine) bool { return !machine.IsOneOff(live) }
	r.isDue = func(live fly.Machine) bool { return !machine.HasSecretsVersion(live, version) }
	return r.all(ctx)
}

// Restart restarts the members of a deployment that are running, or should be. group is empty for every process group.
// It leaves standbys, scheduled machines and those at rest as they are.
func (d *Deployer) Restart(ctx context.Context, app, group string) error {
	members, err := d.membersNow(ctx, app)
	if err == nil && group != "" {
		err = members.require(app, group)
	}
	if err != nil {
		return err
	}
	secrets, err := d.secrets.List(ctx, app, members.secretsVersion())
	if err != nil {
		return err
	}
	versions := map[string]string{}
	for name, own := range members {
		if group != "" && group != name {
			continue
		}
		for _, live := range own {
			versions[live.ID] = live.InstanceID
		}
	}
	r := restart{Deployer: d, app: app, given: secrets}
	// A deploy that the restart has to wait for may give a machine another part.
	r.concerns = func(live fly.Machine) bool {
		_, isMember := versions[live.ID]
		return isMember && !live.Config.IsStandby() && !live.Config.IsScheduled()
	}
	r.isDue = func(live fly.Machine) bool {
		return live.InstanceID == versions[live.ID] && machine.ShouldRun(live, time.Now())
	}
	_, err = r.all(ctx)
	return err
}

// restartGroup names the machines that share a budget.
type restartGroup struct {
	// fleet is the name of their Fleet, if they are in one.
	fleet, name string
	// jobID sets a scheduled job apart. It serves nobody, and must not wait for another's run to end.
	jobID string
}

func (r restart) groupOf(live fly.Machine) (group restartGroup) {
	switch machine.OwnerOf(live) {
	case machine.Deployment:
		group.fleet, group.name = r.app, live.ProcessGroup()
	case machine.Group:
		group.fleet = live.Metadata(machine.GroupKey)
	default:
		group.name = live.Metadata(machine.RolloutKey)
	}
	if live.Config.IsScheduled() && machine.IsJob(live.Config, true) {
		group.jobID = live.ID
	}
	return group
}

func (r restart) list(ctx context.Context) ([]fly.Machine, error) {
	machines, err := r.machines.List(ctx, r.app, fly.MachineFilter{})
	return slices.DeleteFunc(machines, func(live fly.Machine) bool { return !r.concerns(live) }), err
}

func (r restart) all(ctx context.Context) (notes []string, err error) {
	machines, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	fleets := map[string]bool{}
	for _, live := range machines {
		fleets[r.groupOf(live).fleet] = true
	}
	// A deploy of this apply goes first, and may do the work.
	for _, name := range slices.Sorted(maps.Keys(fleets)) {
		unlock, err := r.fleets.Get(r.app, name).Acquire(ctx)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if fleets[r.app] {
		if r.lock, err = r.lockDeployment(ctx); err != nil {
			return nil, err
		}
	}
	if r.lock != nil {
		r.lockID = r.lock.Machine().ID
		defer r.lock.Release(ctx)
	}
	// A deploy that went first may have changed the groups.
	if machines, err = r.list(ctx); err != nil {
		return nil, err
	}
	groups := map[restartGroup]*[]string{}
	for _, live := range machines {
		groups[r.groupOf(live)] = new([]string)
	}
	// Scheduled jobs go last, since each can hold a turn for as long as it runs.
	inOrder := slices.SortedFunc(maps.Keys(groups), func(a, b restartGroup) int { return strings.Compare(a.jobID, b.jobID) })
	err = forAll(inOrder, func(group restartGroup) (err error) {
		*groups[group], err = r.oneGroup(ctx, group)
		return err
	})
	for _, own := range groups {
		notes = append(notes, *own...)
	}
	slices.Sort(notes)
	return notes, err
}

// oneGroup restarts the machines of a group until a list shows no other that is due.
func (r restart) oneGroup(ctx context.Context, group restartGroup) (notes []string, err error) {
	// A machine that is left out does not count against the budget either, or nothing could follow it.
	done, leftOut := map[string]bool{}, map[string]bool{}
	read := func(ctx context.Context) ([]fly.Machine, error) {
		machines, err := r.list(ctx)
		return slices.DeleteFunc(machines, func(live fly.Machine) bool { return r.groupOf(live) != group || leftOut[live.ID] }), err
	}
	var budget budget
	for {
		members, err := read(ctx)
		if err != nil {
			return notes, err
		}
		request := budgetRequest{limit: 1, patience: restartHealthTimeout, read: read}
		for _, live := range members {
			switch reason := reasonToLeaveOut(live); {
			case reason == "" && isSetAside(live):
				// It takes no traffic, so it neither waits for the budget nor uses it up.
				leftOut[live.ID] = true
				if _, err := r.one(ctx, live.ID, admission{reserved: true}, recoveryTimeout); fly.IgnoreGone(err) != nil {
					return notes, err
				}
			case done[live.ID] || !r.isDue(live) && !isUnwell(live):
			case reason != "":
				leftOut[live.ID], notes = true, append(notes, nameOf(live)+" "+reason+".")
			default:
				request.candidates = append(request.candidates, candidate{id: live.ID, staysIdle: true})
			}
		}
		if len(notes) > 0 && !r.goesPastDown {
			return nil, fmt.Errorf("%w, because %s", ErrOverBudget, strings.TrimSuffix(notes[0], "."))
		}
		if len(request.candidates) == 0 {
			return notes, nil
		}
		admitted, err := budget.admit(ctx, r.policy, request)
		if err != nil {
			return notes, err
		}
		id := request.candidates[admitted.index].id
		note, err := r.one(ctx, id, admitted, patienceWithDown(ctx, len(leftOut)))
		budget.release(id)
		switch {
		case errors.Is(err, errMustAskAgain):
		case fly.IgnoreGone(err) != nil:
			return notes, err
		case note != "":
			leftOut[id], notes = true, append(notes, note)
		default:
			done[id] = true
		}
	}
}

// patienceWithDown returns how long a machine that was down gets to recover. Those that do not must leave time for the rest.
func patienceWithDown(ctx context.Context, failures int) time.Duration {
	const share = 4
	patience := recoveryTimeout
	if deadline, isSet := ctx.Deadline(); isSet {
		patience = min(patience, time.Until(deadline)/share)
	}
	return max(time.Millisecond, patience/time.Duration(1+failures))
}

// isUnwell reports whether a machine would use up the budget until somebody sees to it, as one does whose restart was cut off.
func isUnwell(live fly.Machine) bool { return wasDown(live) || isAwaitingHealth(live) }

// isSetAside reports whether a deploy that has not finished keeps a machine out of service.
func isSetAside(live fly.Machine) bool {
	return kindOf(live) != plan.Member && (live.Cordoned || live.State != fly.StateStarted)
}

func reasonToLeaveOut(live fly.Machine) string {
	switch {
	case !live.IsReachable():
		return "is on a host that is unreachable"
	case isRunningJob(live) && !live.Config.IsScheduled():
		return "is in the middle of a job, which a restart would begin again"
	}
	return ""
}

func isRunningJob(live fly.Machine) bool {
	return machine.IsJob(live.Config, true) && live.State.IsUp()
}

// one restarts a machine. It returns a note, and no error, if the machine was down and still is.
func (r restart) one(ctx context.Context, id string, admitted admission, patience time.Duration) (note string, err error) {
	leased, err := r.lease(ctx, id)
	if err != nil {
		return "", err
	}
	if leased != r.lock {
		defer leased.Release(ctx)
	}
	health := machine.Health{WaitFor: machine.WaitHealthy, Timeout: restartHealthTimeout}
	if err := leased.AwaitSettled(ctx, health); err != nil {
		return "", err
	}
	live := leased.Machine()
	if !r.concerns(live) || !r.isDue(live) && !isUnwell(live) {
		return "", nil
	}
	if isRunningJob(live) {
		if err := leased.AwaitEndOfRun(ctx); err != nil {
			return "", fmt.Errorf("restarting %s: %w", nameOf(live), err)
		}
		live = leased.Machine()
	}
	if admitted.mustAskAgain(live) {
		return "", errMustAskAgain
	}

	// This apply may have written more secrets meanwhile, for which the machine should not restart a second time.
	secrets := r.given
	if r.secrets.LastWritten(r.app) > secrets.Version {
		if secrets, err = r.secrets.List(ctx, r.app, secrets.Version); err != nil {
			return "", err
		}
	}
	boot, _ := plan.ForMachine(describeMachine(live, "", time.Now()), false, plan.MachineSpec{Restarts: true, Wakes: live.Config.WakesOnRequest()})
	health.InFleet = r.groupOf(live).fleet != ""
	if wasDown(live) {
		health.Timeout = patience
	}
	change := machine.Change{Config: live.PinnedConfig(), Reboot: r.isDue(live), MinSecretsVersion: secrets.Version, Run: boot == plan.Runs, Health: health}
	// The next deploy knows a machine of an unfinished one only by its role.
	change.KeepsRole = kindOf(live) != plan.Member
	if change.NeedsNewVersion(live, time.Now()) {
		machine.RecordSecrets(change.Config, secrets)
		// A resource whose min_secrets_version follows then has nothing left to do.
		machine.RecordMinSecretsVersion(change.Config, secrets.Version)
	}
	r.logf(ctx, "%s: restarting %s", r.app, nameOf(live))
	if err = leased.Send(ctx, change); err == nil {
		err = leased.Verify(ctx, change)
	}
	if staysDown(ctx, live, err) {
		note = nameOf(live) + " was not healthy, and still is not."
		if isAwaitingHealth(live) || change.KeepsRole {
			return note, nil
		}
		return note, leased.Unmark(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("restarting %s: %w", nameOf(live), err)
	}
	return "", nil
}

// lease leases a machine, unless it is the lock's.
func (r restart) lease(ctx context.Context, id string) (*machine.Leased, error) {
	if id == r.lockID {
		return r.lock, r.lock.Refresh(ctx)
	}
	return r.machines.Lease(ctx, r.app, id)
}
