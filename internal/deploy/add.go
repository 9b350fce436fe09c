package deploy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// newMachine is a machine of the fleet that is about to be created.
type newMachine struct {
	name, region string
	config       fly.Config
	role         machine.Role
	staysStopped bool
	// isExclusive is set if every run would give it this name. Names are unique in an app, so of two runs only one can create it.
	isExclusive bool
}

// nameFor returns the name of a new machine, which begins with its group and a label.
func (r *run) nameFor(group, label string, isExclusive bool) string {
	suffix := machine.NewID()[:8]
	if isExclusive {
		suffix = fmt.Sprintf("%.4x", sha256.Sum256([]byte(r.Fleet.App+"/"+r.Fleet.selector()[machine.GroupKey])))
	}
	return namePrefix(group) + "-" + label + "-" + suffix
}

var notInNames = regexp.MustCompile(`[^a-z0-9_-]+`)

// namePrefix returns the start of the name of a group's machines. The name of a process group can be any text.
func namePrefix(group string) string {
	const maxLength = 40
	prefix := notInNames.ReplaceAllString(strings.ToLower(group), "-")
	return cmp.Or(strings.TrimLeft(prefix[:min(len(prefix), maxLength)], "-"), "machine")
}

// create creates a machine of the fleet. Its lease is taken, for use.
func (r *run) create(ctx context.Context, m newMachine) (*machine.Leased, error) {
	resolved, err := r.images.pin(ctx, m.config)
	if err != nil {
		return nil, err
	}
	defer resolved(fly.Machine{})
	secretsVersion, err := r.giveSecrets(ctx, m.config)
	if err != nil {
		return nil, err
	}
	m.config.SetOrDeleteMetadata(machine.RoleKey, string(m.role))
	createID := machine.NewID()
	r.logf(ctx, "%s: creating %s", r.Fleet.Name, m.name)
	leased, err := r.machines.CreateLeased(ctx, machine.Spec{App: r.Fleet.App, CreateID: createID, Request: fly.MachineRequest{
		Name: m.name, Region: m.region, Config: m.config, MinSecretsVersion: secretsVersion,
		SkipLaunch: m.staysStopped, Cordoned: m.role == machine.RoleCanary || m.role == machine.RoleJoining,
	}})
	if exists, ok := errors.AsType[*fly.ExistsError](err); ok && m.isExclusive {
		return nil, otherRunError(exists.What)
	}
	if errors.Is(err, retry.ErrOutcomeUnknown) {
		r.journal.edit(func() { r.journal.unknownCreates = append(r.journal.unknownCreates, createID) })
	}
	if err != nil {
		return nil, err
	}
	r.leases.add(leased, true)
	resolved(leased.Machine())
	return leased, nil
}

// add creates a member on a volume that is ready, and waits until it is healthy or, if it stays stopped, prepared.
func (r *run) add(ctx context.Context, create plan.Create, isExclusive bool) error {
	m := newMachine{name: r.nameFor(create.Group, create.Region, isExclusive), region: create.Region, staysStopped: create.Boot == plan.StaysStopped, isExclusive: isExclusive}
	m.config = r.createdConfig(create, m.name)
	if create.Joins {
		m.role = machine.RoleJoining
	} else if !m.staysStopped {
		m.role = machine.RoleAwaitingHealth
	}
	leased, err := r.create(ctx, m)
	if create.NewVolume != nil && fly.IsHostFull(err) && !errors.Is(err, retry.ErrOutcomeUnknown) {
		if err = r.giveUpVolume(ctx, create, err); err == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("adding a machine in %s: %w", create.Region, err)
	}
	r.journal.edit(func() { r.journal.added = append(r.journal.added, addedMachine{create, leased.Machine().ID}) })
	return r.use(ctx, leased, func(leased *machine.Leased) error {
		if m.staysStopped {
			return r.awaitAtRest(ctx, leased, create)
		}
		if err := leased.AwaitCreated(ctx, fly.StateStarted, r.health()); err != nil {
			return err
		}
		if err := r.testCreated(ctx, create, leased.Machine()); err != nil {
			return err
		}
		r.logf(ctx, "%s: %s is healthy", r.Fleet.Name, nameOf(leased.Machine()))
		if create.Joins {
			return nil
		}
		r.dropCommandRecord(ctx)
		if isExclusive {
			return nil // concludeFirst clears its role.
		}
		return leased.ClearRole(ctx, r.health())
	})
}

// awaitAtRest waits until a new machine that is not to run is prepared. Fly may leave it in the state
// created, from which the proxy is not known to start it. So a sleeper's successor is then booted once.
func (r *run) awaitAtRest(ctx context.Context, leased *machine.Leased, create plan.Create) error {
	if err := leased.AwaitCreated(ctx, fly.StateStopped, r.health()); err != nil {
		return err
	}
	succeedsSleeper := create.Predecessor != nil && create.Predecessor.Status == plan.Asleep
	if !succeedsSleeper || leased.Machine().State != fly.StateCreated {
		return nil
	}
	if err := leased.MoveTo(ctx, fly.StateStarted, r.health()); err != nil {
		return err
	}
	if err := r.testCreated(ctx, create, leased.Machine()); err != nil {
		return err
	}
	return leased.MoveTo(ctx, fly.StateStopped, r.health())
}

// testCreated runs the group's machine checks on a new machine that has booted, if its step asks for them.
func (r *run) testCreated(ctx context.Context, create plan.Create, live fly.Machine) error {
	if !create.IsTested {
		return nil
	}
	return r.runMachineChecks(ctx, create.Group, live)
}

// addFirst adds the first member of an empty fleet by itself, and returns its key. Such a fleet has no lease
// to hold, so this member's name keeps a second run out. A bad config also fails on only one machine.
func (r *run) addFirst(ctx context.Context) (plan.Ref, error) {
	i := slices.IndexFunc(r.plan.Groups, func(group plan.GroupPlan) bool { return len(group.Create) > 0 })
	if i < 0 || len(r.snapshot.Members()) > 0 {
		return "", nil
	}
	first, err := r.prepareVolume(ctx, r.plan.Groups[i].Create[0])
	if err == nil {
		err = r.add(ctx, first, true)
	}
	if err == nil {
		err = r.requireNoOtherFirst(ctx, r.journal.idOf(first.Key))
	}
	return first.Key, err
}

func otherRunError(created string) error {
	return fmt.Errorf("another run has just begun to deploy these machines, and has created %s; apply again once it has finished", created)
}

// requireNoOtherFirst finds a run that began at the same time in another region or group, and so with another name.
func (r *run) requireNoOtherFirst(ctx context.Context, own string) error {
	now, err := r.observeMachines(ctx, r.Fleet, nil)
	for _, live := range now.Members() {
		if live.ID != own && own != "" {
			return otherRunError(nameOf(live))
		}
	}
	return err
}

// concludeFirst clears the role of the first member once the others exist. Until then it shows an import that the deploy was cut off.
func (r *run) concludeFirst(ctx context.Context, first plan.Ref) error {
	id := r.journal.idOf(first)
	if first == "" || !isAwaitingHealth(r.seen(id)) {
		return nil
	}
	return r.withLease(ctx, id, func(leased *machine.Leased) error { return leased.ClearRole(ctx, r.health()) })
}

// addMembers adds a group's new members, but for one that exists already. Their volumes are made in the order of their slots.
func (r *run) addMembers(ctx context.Context, group plan.GroupPlan, exists plan.Ref) error {
	var running errgroup.Group
	running.SetLimit(parallelism)
	var failed failures
	for _, create := range group.Create {
		if create.Key == exists {
			continue
		}
		failed.add(r.step(func() error {
			create, err := r.prepareVolume(ctx, create)
			if err != nil {
				return err
			}
			running.Go(func() error {
				failed.add(r.step(func() error { return r.add(ctx, create, false) }))
				return nil
			})
			return nil
		}))
	}
	_ = running.Wait() // The errors are in failed.
	return failed.err()
}

// admitJoining gives traffic to the new machines of a blue-green deploy, and makes them members.
func (r *run) admitJoining(ctx context.Context, group plan.GroupPlan) error {
	var joining []string
	for _, create := range group.Create {
		if create.Joins {
			joining = append(joining, r.journal.idOf(create.Key))
		}
	}
	// The role goes last, so that a cordoned machine is never taken for a member.
	err := forAll(joining, func(id string) error {
		r.logf(ctx, "%s: sending traffic to %s", r.Fleet.Name, nameOf(r.seen(id)))
		return r.withLease(ctx, id, func(leased *machine.Leased) error { return leased.Uncordon(ctx) })
	})
	if err != nil {
		return err
	}
	return forAll(joining, func(id string) error {
		return r.withLease(ctx, id, func(leased *machine.Leased) error { return leased.ClearRole(ctx, r.health()) })
	})
}

func (r *run) addStandby(ctx context.Context, group plan.GroupPlan) error {
	if group.CreateStandby == nil {
		return nil
	}
	return r.add(ctx, *group.CreateStandby, false)
}
