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

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// create creates a machine of the fleet, leased. A machine that is exclusive gets a name that
// every run would give it. Names are unique in an app, so of two runs only one can create it.
func (e *executor) create(ctx context.Context, addition Addition, exclusive bool) (*machine.Leased, error) {
	config := addition.Config.Clone()
	resolved, err := e.images.pin(ctx, config)
	if err != nil {
		return nil, err
	}
	defer resolved(fly.Machine{})
	e.fleet.mark(config)
	label, createID := addition.Region, machine.NewID()
	runsOneCommand := addition.Role == machine.RoleRelease || addition.Role == machine.RoleCheck
	if runsOneCommand || addition.Role == machine.RoleCanary {
		label = string(addition.Role)
	}
	if !runsOneCommand {
		config.SetMetadata(e.fleet.GroupKey, addition.Group)
	}
	if e.fleet.isFlyctls {
		// Nothing else says how many members such a group should have, if this run is killed before the old ones go.
		machine.SetReplaced(config, addition.Replaces)
	}
	if addition.Role != machine.RoleNone {
		machine.SetRole(config, addition.Role)
	}
	config.SetMountVolume(addition.Volume)
	suffix := createID[:8]
	if exclusive {
		suffix = fmt.Sprintf("%.4x", sha256.Sum256([]byte(e.fleet.App+"/"+e.fleet.Selector[machine.GroupKey])))
	}
	request := fly.MachineRequest{
		Name: namePrefix(addition.Group) + "-" + label + "-" + suffix, Region: addition.Region, Config: config, MinSecretsVersion: e.spec.MinSecretsVersion,
		SkipLaunch: addition.Role == machine.RoleNone, Cordoned: addition.Role == machine.RoleCanary || addition.Role == machine.RoleJoining,
	}
	e.logf(ctx, "%s: creating %s", e.fleet.Name, request.Name)
	leased, err := e.machines.CreateLeased(ctx, machine.Spec{App: e.fleet.App, CreateID: createID, Request: request})
	if exists, ok := errors.AsType[*fly.ExistsError](err); ok && exclusive {
		return nil, fmt.Errorf("another run has just begun to deploy these machines, and has created %s; apply again once it has finished", exists.What)
	}
	if errors.Is(err, retry.ErrOutcomeUnknown) {
		e.journal.recordUnknownCreate(createID)
	}
	if err != nil {
		return nil, err
	}
	e.hold(leased)
	resolved(leased.Machine())
	return leased, nil
}

var notInNames = regexp.MustCompile(`[^a-z0-9_-]+`)

// namePrefix returns the start of the name of a group's machines. The name of a process group can be any text.
func namePrefix(group string) string {
	const maxLength = 40
	prefix := notInNames.ReplaceAllString(strings.ToLower(group), "-")
	return cmp.Or(strings.TrimLeft(prefix[:min(len(prefix), maxLength)], "-"), "machine")
}

// add creates a member, and waits until it is healthy or, if it has no role, prepared.
func (e *executor) add(ctx context.Context, group Group, addition Addition, exclusive bool) (err error) {
	if group.Volume != nil && addition.Volume == "" {
		if addition.Volume, err = e.createVolume(ctx, group, addition); err != nil {
			return err
		}
	}
	leased, err := e.create(ctx, addition, exclusive)
	if err != nil {
		return fmt.Errorf("adding a machine in %s: %w", addition.Region, err)
	}
	e.journal.recordAdded(addition, leased.Machine())
	if addition.Role == machine.RoleNone {
		return leased.AwaitCreated(ctx, fly.StateStopped, e.health())
	}
	if err := leased.AwaitCreated(ctx, fly.StateStarted, e.health()); err != nil {
		return err
	}
	if err := e.runMachineChecks(ctx, addition.MachineChecks, leased.Machine()); err != nil {
		return err
	}
	e.logf(ctx, "%s: %s is healthy", e.fleet.Name, nameOf(leased.Machine()))
	if addition.Role == machine.RoleJoining {
		return nil
	}
	return leased.ClearRole(ctx, e.health())
}

// addFirst adds the first member of an empty fleet by itself. Such a fleet has no lease to
// hold, so this member's name keeps a second run out. A bad config also fails on only one machine.
func (e *executor) addFirst(ctx context.Context) error {
	i := slices.IndexFunc(e.plan.Groups, func(group GroupPlan) bool { return len(group.Add) > 0 })
	if i < 0 || len(e.held()) > 0 || len(e.observed.Members) > 0 {
		return nil
	}
	group := &e.plan.Groups[i]
	first := group.Add[0]
	group.Add = group.Add[1:]
	return e.add(ctx, group.Group, first, true)
}

func (e *executor) addMembers(ctx context.Context, group *GroupPlan) error {
	return forAll(group.Add, func(addition Addition) error {
		return e.step(func() error { return e.add(ctx, group.Group, addition, false) })
	})
}

// admitJoining gives traffic to the new machines of a blue-green deploy, and makes them members.
func (e *executor) admitJoining(ctx context.Context, group *GroupPlan) error {
	joining := slices.DeleteFunc(e.journal.addedMachines(), func(added addedMachine) bool {
		return added.Group != group.Group.Name || added.Role != machine.RoleJoining
	})
	// The role goes last, so that a cordoned machine is never taken for a member.
	err := forAll(joining, func(added addedMachine) error {
		e.logf(ctx, "%s: sending traffic to %s", e.fleet.Name, nameOf(added.machine))
		return e.leased(added.machine.ID).Uncordon(ctx)
	})
	if err != nil {
		return err
	}
	return forAll(joining, func(added addedMachine) error { return e.leased(added.machine.ID).ClearRole(ctx, e.health()) })
}

// updateStandbys gives the standbys their config, and points each at a member that stays.
func (e *executor) updateStandbys(ctx context.Context, group *GroupPlan) error {
	members := e.membersOf(group)
	if group.AddStandby {
		config, _ := group.Group.Template(e.observed.Members)
		config.SetStandbys(members[0].ID)
		return e.add(ctx, group.Group, Addition{Slot: Slot{Group: group.Group.Name, Region: members[0].Region}, Config: config}, false)
	}
	return forAll(group.Standbys, func(update Update) error {
		targets := slices.DeleteFunc(update.Machine.Config.Standbys(), func(id string) bool {
			_, stays := find(members, id)
			return !stays
		})
		if len(targets) == 0 {
			nearest := max(0, slices.IndexFunc(members, func(live fly.Machine) bool { return live.Region == update.Region }))
			targets = []string{members[nearest].ID}
		}
		if !slices.Equal(targets, update.Config.Standbys()) {
			update.Config = update.Config.Clone()
			update.Config.SetStandbys(targets...)
		}
		return e.step(func() error { return e.update(ctx, group, update, admission{reserved: true, budget: &budget{}}) })
	})
}
