package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Slot is the place of one member.
type Slot struct {
	Group, Region string
	// Volume is the ID of the member's volume. It is empty if the member has none, or needs a new one.
	Volume string
}

// Addition is a machine to create.
type Addition struct {
	Slot
	Config fly.Config
	// Role is the one that the machine has until it is healthy. A machine with none is not booted.
	Role machine.Role
	// Replaces holds the IDs of the members whose place it takes.
	Replaces      []string
	MachineChecks []fly.Config
}

// Update is a change of a member in place.
type Update struct {
	Slot
	Machine fly.Machine
	Config  fly.Config
	// Reboot makes a new version even if the config stays the same.
	Reboot bool
	// Run is set if the machine must be healthy afterwards.
	Run bool
	// Disrupts is set if the update would take the machine out of service, were it serving.
	Disrupts bool
	// PutBackToSleep is set for a sleeping member that is booted only to prove the config.
	PutBackToSleep bool
	MachineChecks  []fly.Config
}

// GroupPlan is what a deploy does to one process group, in the order of its fields.
type GroupPlan struct {
	Group Group
	// Canary is a temporary machine that proves the config.
	Canary *Addition
	Add    []Addition
	// Update holds the members that must be healthy afterwards. Those that are down come first.
	Update []Update
	// UpdateIdle holds the members that stay stopped. They change only once the config has been proved.
	UpdateIdle []Update
	// Standbys holds the standbys that stay, each with the config that it should have.
	Standbys []Update
	// AddStandby is set if the first new member gets a standby.
	AddStandby bool
	Remove     []fly.Machine

	// Keep holds the members that do not change.
	Keep []fly.Machine
	// Unproved is set if the group gets a new config that no machine boots.
	Unproved bool
}

// Plan is the steps that take a fleet from what was observed to what a Spec wants.
type Plan struct {
	// Digests holds the digest of each wanted tag that a member runs already. The other members get the same.
	Digests map[string]string
	// Leftovers holds the temporary machines of a dead run that serve nobody. They go first.
	Leftovers []fly.Machine
	Release   *Addition
	Groups    []GroupPlan
	// ServingLeftovers holds the other temporary machines. They go last, with the members that leave.
	ServingLeftovers []fly.Machine
}

// NewPlan decides what a deploy does. It is a pure function, and changes none of its arguments.
func NewPlan(fleet Fleet, spec Spec, observed Observed) (Plan, error) {
	plan := Plan{Digests: knownDigests(spec, observed)}
	for _, live := range observed.Temporary {
		if role := machine.RoleOf(live); (role == machine.RoleJoining || role == machine.RoleLeaving) && live.State == fly.StateStarted && !live.Cordoned {
			plan.ServingLeftovers = append(plan.ServingLeftovers, live)
		} else {
			plan.Leftovers = append(plan.Leftovers, live)
		}
	}
	if spec.Release != nil {
		region := ReleaseRegion(spec.PrimaryRegion, spec.Groups...)
		if region == "" {
			return plan, errors.New("there is no region to run the release command in")
		}
		plan.Release = &Addition{Slot: Slot{Group: fleet.Name, Region: region}, Config: spec.Release.Config, Role: machine.RoleRelease}
	}

	byGroup := map[string][]fly.Machine{}
	for _, live := range observed.Members {
		name := fleet.GroupOf(live)
		if name == "" && len(spec.Groups) > 0 {
			name = spec.Groups[0].Name
		}
		byGroup[name] = append(byGroup[name], live)
	}
	p := planner{spec: spec, now: observed.Time, freeVolumes: slices.Clone(observed.FreeVolumes), formerGroups: observed.FormerGroups, superseded: observed.Superseded()}
	for _, group := range spec.Groups {
		groupPlan, err := p.planGroup(group, byGroup[group.Name])
		if err != nil {
			return plan, err
		}
		plan.Groups = append(plan.Groups, groupPlan)
		delete(byGroup, group.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		plan.Groups = append(plan.Groups, GroupPlan{Group: Group{Name: name}, Remove: byGroup[name]})
	}
	return plan, nil
}

// largestRegion returns the region in which the groups have the most members. Of equals it returns the first by name.
func largestRegion(groups ...Group) (largest string) {
	totals := map[string]int{}
	for _, group := range groups {
		for region, members := range group.Regions {
			totals[region] += members
		}
	}
	for _, region := range slices.Sorted(maps.Keys(totals)) {
		if largest == "" || totals[region] > totals[largest] {
			largest = region
		}
	}
	return largest
}

type planner struct {
	spec Spec
	now  time.Time
	// freeVolumes holds those that no slot has taken yet.
	freeVolumes  []fly.Volume
	formerGroups map[string]string
	superseded   map[string]bool
}

// member is a machine, with what it lacks.
type member struct {
	fly.Machine
	condition machine.Condition
	// wanted is nil for a machine whose config cannot be read.
	wanted fly.Config
	// shouldRun is false for a machine that is stopped on purpose, or asleep.
	shouldRun bool
	// outdated needs a write of some kind, reboots needs a new version, and replaced needs a new machine.
	outdated, reboots, replaced bool
	// superseded is set if an earlier run has created its successor.
	superseded bool
}

func (p *planner) assess(group Group, live fly.Machine) member {
	m := member{Machine: live, condition: machine.ConditionOf(live, p.now), wanted: group.Configs[live.ID], shouldRun: machine.ShouldRun(live, p.now)}
	if m.superseded = p.superseded[live.ID]; m.wanted == nil {
		changed := group.Changed || p.spec.Reboot
		m.outdated, m.reboots, m.replaced = changed, changed, changed
		return m
	}
	current := live.PinnedConfig()
	m.reboots = p.spec.Reboot || !current.EqualExceptMetadata(m.wanted)
	m.outdated = m.reboots || !maps.Equal(current.Metadata(), m.wanted.Metadata()) || isAwaitingHealth(live)
	// Fly can change neither a machine's dedicated hosts nor its volume.
	m.replaced = current.Guest().HostDedicationID != m.wanted.Guest().HostDedicationID || !keepsVolume(group, current) ||
		p.spec.Strategy == BlueGreen && m.reboots && m.shouldRun && !current.IsStandby()
	return m
}

func keepsVolume(group Group, current fly.Config) bool {
	if group.Volume == nil {
		return !current.HasMount()
	}
	return current.Mount().Name == group.Volume.Name
}

// rank is lowest for the members that are most worth keeping.
func (m member) rank() int {
	rank := 0
	for _, flaw := range []bool{!m.IsReachable(), m.superseded, m.condition == machine.Down, m.condition != machine.Serving, m.outdated} {
		if rank *= 2; flaw {
			rank++
		}
	}
	return rank
}

func (m member) update(group Group) Update {
	return Update{
		Slot: Slot{Group: group.Name, Region: m.Region, Volume: m.Config.Mount().Volume}, Machine: m.Machine, Config: m.wanted,
		// A metadata write may reset the results of checks, and with them the routing.
		Disrupts: m.reboots || m.Config.CheckCount() > 0,
	}
}

func (p *planner) planGroup(group Group, machines []fly.Machine) (GroupPlan, error) {
	plan := GroupPlan{Group: group}
	if group.Volume != nil && (p.spec.Strategy == Canary || p.spec.Strategy == BlueGreen) {
		return plan, fmt.Errorf("the group %s has volumes, which the strategy %s cannot give to a second machine; use rolling or immediate", group.Name, p.spec.Strategy)
	}
	var members, standbys []member
	for _, live := range machines {
		switch m := p.assess(group, live); {
		case live.Config.IsStandby():
			standbys = append(standbys, m)
		case !live.IsReachable() && group.Standbys[live.ID]:
			m.replaced = true
			standbys = append(standbys, m)
		default:
			members = append(members, m)
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.CreatedAt, b.CreatedAt)) })
	ranked := make([]fly.Machine, len(members))
	for i, m := range members {
		ranked[i] = m.Machine
	}
	template, _ := group.Template(ranked)

	staying, err := p.fillSlots(&plan, members, template)
	if err != nil {
		return plan, err
	}
	redirectSuccessors(&plan, staying)
	p.planUpdates(&plan, staying)
	p.planProof(&plan, staying, template)

	hasMembers := len(staying)+len(plan.Add) > 0
	plan.AddStandby = group.Standby && (len(machines) == 0 || group.IsNew) && hasMembers
	for _, m := range standbys {
		switch {
		case !hasMembers || m.replaced || m.superseded || m.wanted.HasServices() || group.Standby && isLeftBehind(plan, m):
			// Fly allows no standby with services.
			plan.Remove = append(plan.Remove, m.Machine)
			plan.AddStandby = group.Standby && hasMembers && len(plan.Standbys) == 0
		default:
			update := m.update(group)
			update.Reboot, update.Run = p.spec.Reboot, m.State == fly.StateStarted
			plan.Standbys, plan.AddStandby = append(plan.Standbys, update), false
		}
	}
	return plan, nil
}

// isLeftBehind reports whether a standby is in a region that its member and the whole group leave.
func isLeftBehind(plan GroupPlan, standby member) bool {
	return plan.Group.Regions[standby.Region] == 0 && slices.ContainsFunc(plan.leavingIn(standby.Region), func(id string) bool {
		return slices.Contains(standby.Config.Standbys(), id)
	})
}

// fillSlots gives each slot of the group a member that stays, or a new machine. It returns those that stay.
func (p *planner) fillSlots(plan *GroupPlan, members []member, template fly.Config) (staying []member, err error) {
	group := plan.Group
	// The slot of a running member that is replaced goes to its successor, so stopped members get only the others.
	free, freeForStopped := maps.Clone(group.Regions), maps.Clone(group.Regions)
	for _, m := range members {
		if m.replaced && m.shouldRun && freeForStopped[m.Region] > 0 {
			freeForStopped[m.Region]--
		}
	}
	replaced := map[string][]string{}
	var stranded []member
	for _, m := range members {
		if m.replaced || free[m.Region] == 0 || !m.shouldRun && freeForStopped[m.Region] == 0 {
			plan.Remove = append(plan.Remove, m.Machine)
			if m.replaced {
				replaced[m.Region] = append(replaced[m.Region], m.ID)
			}
			if m.replaced && group.Volume != nil && m.MountedVolumeName() == group.Volume.Name {
				stranded = append(stranded, m)
			}
			continue
		}
		if free[m.Region]--; !m.shouldRun {
			freeForStopped[m.Region]--
		}
		staying = append(staying, m)
	}
	for _, m := range stranded {
		if free[m.Region] == 0 {
			continue
		}
		// Its successor would have the same slot and an empty volume.
		if !m.IsReachable() {
			return nil, fmt.Errorf("%s cannot be updated, and its volume cannot move: %w", nameOf(m.Machine), fly.ErrHostUnreachable)
		}
		return nil, fmt.Errorf("%s needs a new machine on another host, which its volume cannot move to", nameOf(m.Machine))
	}

	role := machine.RoleAwaitingHealth
	if p.spec.Strategy == BlueGreen && len(replaced) > 0 {
		role = machine.RoleJoining
	}
	for _, region := range slices.Sorted(maps.Keys(free)) {
		for n := range free[region] {
			addition := Addition{Slot: p.newSlot(group, region), Config: template, Role: role}
			for i := n; i < len(replaced[region]); i += free[region] {
				addition.Replaces = append(addition.Replaces, replaced[region][i])
			}
			plan.Add = append(plan.Add, addition)
		}
	}
	return staying, nil
}

// leavingIn returns the IDs of the members that the plan removes from a region, standbys aside.
func (g *GroupPlan) leavingIn(region string) (ids []string) {
	for _, live := range g.Remove {
		if live.Region == region && !live.Config.IsStandby() {
			ids = append(ids, live.ID)
		}
	}
	return ids
}

// redirectSuccessors makes a member whose predecessor stays after all name those that leave instead.
// A predecessor is not counted, so a group whose counts are left alone would otherwise lose a member.
func redirectSuccessors(plan *GroupPlan, staying []member) {
	for i, m := range staying {
		if m.wanted != nil && slices.ContainsFunc(staying, func(other member) bool { return succeeds(m.Machine, other.ID) }) {
			staying[i].wanted, staying[i].outdated = m.wanted.Clone(), true
			machine.SetReplaced(staying[i].wanted, plan.leavingIn(m.Region))
		}
	}
}

func (p *planner) planUpdates(plan *GroupPlan, staying []member) {
	// A member that is down would use up the budget of the others, so it is revived even if it is up to date.
	revive := slices.ContainsFunc(staying, func(m member) bool {
		// A successor must also be up before its predecessor goes.
		takesOver := slices.ContainsFunc(plan.Remove, func(live fly.Machine) bool { return succeeds(m.Machine, live.ID) })
		if m.condition == machine.Down {
			return takesOver
		}
		return m.outdated && m.shouldRun && m.update(plan.Group).Disrupts
	})
	for _, m := range slices.Backward(staying) {
		update := m.update(plan.Group)
		update.Reboot = p.spec.Reboot
		if p.spec.Strategy != Immediate {
			update.MachineChecks = plan.Group.MachineChecks
		}
		switch isDown := m.condition == machine.Down; {
		case m.wanted == nil || !m.outdated && (!isDown || !revive):
			plan.Keep = append(plan.Keep, m.Machine)
		case m.shouldRun && (!isDown || revive || m.reboots || isAwaitingHealth(m.Machine)):
			update.Run = true
			plan.Update = append(plan.Update, update)
		default:
			plan.UpdateIdle = append(plan.UpdateIdle, update)
		}
	}
}

// planProof makes sure that a new config boots somewhere before sleeping members get it.
func (p *planner) planProof(plan *GroupPlan, staying []member, template fly.Config) {
	rebooted := slices.DeleteFunc(slices.Clone(staying), func(m member) bool { return !m.reboots })
	switch {
	case len(rebooted) == 0:
	case p.spec.Strategy == Canary:
		region := p.spec.PrimaryRegion
		if plan.Group.Regions[region] == 0 {
			region = largestRegion(plan.Group)
		}
		plan.Canary = &Addition{Slot: Slot{Group: plan.Group.Name, Region: region}, Config: template, Role: machine.RoleCanary}
	case len(plan.Add) > 0 || slices.ContainsFunc(rebooted, func(m member) bool { return m.shouldRun }):
	default:
		i := slices.IndexFunc(plan.UpdateIdle, func(update Update) bool {
			return slices.ContainsFunc(rebooted, func(m member) bool { return m.ID == update.Machine.ID }) && proxyWouldWake(update.Machine, update.Config)
		})
		if i < 0 {
			plan.Unproved = true
			return
		}
		proof := plan.UpdateIdle[i]
		proof.Run, proof.PutBackToSleep = true, true
		plan.Update, plan.UpdateIdle = append(plan.Update, proof), slices.Delete(plan.UpdateIdle, i, i+1)
	}
}

// proxyWouldWake reports whether a request would start a stopped machine once it has the wanted config.
func proxyWouldWake(live fly.Machine, wanted fly.Config) bool {
	return wanted.Autostarts() && !live.Cordoned
}
