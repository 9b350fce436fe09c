package deploy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Strategy is how a group's running machines get a new config.
type Strategy string

// The strategies.
const (
	Rolling   Strategy = "rolling"
	Canary    Strategy = "canary"
	BlueGreen Strategy = "bluegreen"
	Immediate Strategy = "immediate"
)

// Group is what a group should be, and how to get it there.
type Group struct {
	App, Name string
	Regions   map[string]int
	// New refuses a group of which anything exists.
	New bool
	// Known are the members that were last seen.
	Known []string
	// Edit brings a config up to date, and leaves one that is up to date as it is.
	Edit func(config fly.Config)
	// Edited tells that the wanted config has changed, for members whose own cannot be read.
	Edited bool
	// Reboot gives every member a new version, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64

	Strategy       Strategy
	MaxUnavailable int
	// ReleaseCommand runs first if NewImage is set and no member has that image yet.
	ReleaseCommand []string
	NewImage       bool
	RollBack       bool
	// Timeout bounds the deploy, and a rollback after it. HealthTimeout bounds each machine.
	Timeout, HealthTimeout time.Duration
}

// groupPlan sorts a group's members by what a deploy does with them.
type groupPlan struct {
	// untouched are right as they are.
	untouched []fly.Machine
	// rebooted are running and get a new version in place.
	rebooted []fly.Machine
	// quiet change without a loss of service: they are stopped, or only their metadata changes.
	quiet []fly.Machine
	// leaving are surplus, or are replaced.
	leaving []fly.Machine
	// vacancies has the region of each machine to add.
	vacancies []string
	// template is the config of a new machine.
	template fly.Config
	// imageIsOut tells that a member has the wanted image already.
	imageIsOut bool
}

// member is a machine with what it lacks.
type member struct {
	fly.Machine
	// wanted is nil for a machine whose config cannot be read.
	wanted fly.Config
	// outdated needs a write of any kind, reboots a new version, and immovable a new machine.
	outdated, reboots, immovable bool
}

func (g Group) assess(live fly.Machine) member {
	if !live.IsReachable() {
		stale := g.Edited || g.Reboot
		return member{Machine: live, outdated: stale, reboots: stale, immovable: stale}
	}
	current := live.PinnedConfig()
	wanted := current.Clone()
	g.Edit(wanted)
	reboots := g.Reboot || !current.EqualExceptMetadata(wanted)
	return member{
		Machine: live, wanted: wanted, reboots: reboots,
		outdated:  reboots || !current.Equal(wanted) || isAwaitingHealth(live),
		immovable: current.Guest().HostDedicationID != wanted.Guest().HostDedicationID,
	}
}

func (g Group) replaces(m member) bool {
	return m.immovable || g.Strategy == BlueGreen && m.reboots && m.isRunning()
}

func (m member) isRunning() bool {
	return m.State != fly.StateStopped && m.State != fly.StateSuspended || isAwaitingHealth(m.Machine)
}

func (m member) isServing() bool {
	return m.IsReachable() && m.State == fly.StateStarted && !m.Cordoned && machine.ChecksPass(m.Machine) && !isAwaitingHealth(m.Machine)
}

// rank is lowest for the members that are most worth keeping.
func (m member) rank() int {
	rank := 0
	for _, flaw := range []bool{!m.IsReachable(), !m.isServing(), m.outdated} {
		if rank *= 2; flaw {
			rank++
		}
	}
	return rank
}

func (g Group) plan(machines []fly.Machine) groupPlan {
	members := make([]member, len(machines))
	for i, live := range machines {
		members[i] = g.assess(live)
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.CreatedAt, b.CreatedAt)) })

	// Running members that are replaced hand their places on, so stopped ones get only the rest.
	restingRoom := maps.Clone(g.Regions)
	for _, m := range members {
		if g.replaces(m) && m.isRunning() && restingRoom[m.Region] > 0 {
			restingRoom[m.Region]--
		}
	}

	var plan groupPlan
	kept := map[string]int{}
	for _, m := range members {
		plan.offerTemplate(m)
		if g.replaces(m) || kept[m.Region] >= g.Regions[m.Region] || !m.isRunning() && restingRoom[m.Region] == 0 {
			plan.leaving = append(plan.leaving, m.Machine)
			continue
		}
		if kept[m.Region]++; !m.isRunning() {
			restingRoom[m.Region]--
		}
		switch {
		case !m.outdated:
			plan.untouched = append(plan.untouched, m.Machine)
		case m.isRunning() && (m.reboots || isAwaitingHealth(m.Machine)):
			plan.rebooted = append(plan.rebooted, m.Machine)
		default:
			plan.quiet = append(plan.quiet, m.Machine)
		}
	}
	// Members that serve nobody go first, since updating them costs no capacity.
	slices.Reverse(plan.rebooted)

	for _, region := range sortedRegions(g.Regions) {
		plan.vacancies = append(plan.vacancies, slices.Repeat([]string{region}, g.Regions[region]-kept[region])...)
	}
	if plan.template == nil {
		plan.template = fly.Config{}
		g.Edit(plan.template)
	}
	plan.template.SetMetadata(machine.GroupKey, g.Name)
	return plan
}

// offerTemplate makes new machines copies of a member, so that they get what
// flyctl has added. One that has the wanted image gives its digest too.
func (p *groupPlan) offerTemplate(m member) {
	if m.wanted == nil || p.imageIsOut {
		return
	}
	p.imageIsOut = m.wanted.Image() == m.PinnedConfig().Image()
	if p.imageIsOut || p.template == nil {
		p.template = m.wanted.Clone()
	}
}
