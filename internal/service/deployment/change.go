package deployment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
)

// nearestRegion stands for the region of an app that names none, which is looked up at apply.
const nearestRegion = "the nearest region"

// change is what takes the machines that were last seen to what a plan wants. It is a pure
// function of state and the plan, so that the apply does what the plan showed.
type change struct {
	prior, plan model
	private     privateState
	app         appconfig.App
	image       string
	// primaryRegion is where the release command runs, and where a new group's first machines go.
	primaryRegion string
	// groups holds the file's groups with the default one first, and then those that are removed.
	groups []groupChange
	// imageChanges is set if the plan has another image than state, and setsImage if any machine must get the plan's.
	imageChanges, setsImage bool
	// leavesImages is set if the machines run several images, and ignore_changes keeps them so.
	leavesImages bool
	// reboots is set if every machine needs a new version for its secrets.
	reboots     bool
	runsRelease bool
}

// groupChange is the change of one process group.
type groupChange struct {
	// Group has only a name if the group is removed.
	appconfig.Group
	isRemoved bool
	// isNew is set if no apply has given the group its first machines. isScaled is set if scale names it.
	isNew, isScaled bool
	members         []member
	have, want      counts
	// enforced is what the file wants, and fields are those to write.
	enforced appconfig.Fingerprint
	fields   []appconfig.Field
	summary  deploy.Summary
}

// newChange compares a plan with state. For a create, prior and private are zero.
func newChange(prior, plan model, private privateState, app appconfig.App) change {
	c := change{prior: prior.withOneImage(private), plan: plan, private: private, app: app, image: cmp.Or(textOf(plan.Image), app.Image)}
	if c.leavesImages = listsImages(plan.Image) && plan.Image.Equal(prior.Image); c.leavesImages {
		c.image = private.Image
	}
	prior = c.prior
	c.imageChanges = isOtherImage(prior, c.image)
	// The machines of an app that is imported have the secrets that they were deployed with.
	c.reboots = !plan.MinSecretsVersion.IsNull() && !plan.MinSecretsVersion.Equal(prior.MinSecretsVersion) && !prior.isImported()

	byGroup, scale := private.byGroup(app.DefaultGroup), plan.scale()
	for _, group := range app.Groups {
		g := groupChange{Group: group, members: byGroup[group.Name], enforced: group.Fingerprint(c.image)}
		_, wasApplied := private.Applied.Groups[g.Name]
		// An import keeps the counts that it finds, except those of a first deploy that was killed.
		g.isNew, g.have = !wasApplied && (!prior.isImported() || len(g.members) == 0 || private.IsMidDeploy && private.isFirstRelease()), countOf(g.members, everyMember)
		if g.want, g.isScaled = scale[g.Name]; !g.isScaled {
			g.want = countOf(g.members, isNotSuperseded)
		}
		if g.Name == app.DefaultGroup {
			c.groups = slices.Insert(c.groups, 0, g)
		} else {
			c.groups = append(c.groups, g)
		}
		delete(byGroup, g.Name)
	}
	c.primaryRegion = cmp.Or(deploy.ReleaseRegion(app.PrimaryRegion, c.wantedSizes()...), largestOf(private), nearestRegion)
	for i := range c.groups {
		c.planGroup(&c.groups[i])
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		g := groupChange{Group: appconfig.Group{Name: name}, isRemoved: true, members: byGroup[name], have: countOf(byGroup[name], everyMember)}
		g.summary.CountMembers(g.have, nil)
		g.summary.RemovedStandbys = len(g.members) - g.summary.Removed
		c.groups = append(c.groups, g)
	}
	c.setsImage = c.imageChanges || private.IsStale && !c.leavesImages || slices.ContainsFunc(private.members(), c.lacksImage)
	c.runsRelease = app.ReleaseCommand != nil && !plan.SkipReleaseCommand.ValueBool() && c.isNewRelease()
	return c
}

// lacksImage reports whether a machine must get the plan's image. One on an unreachable host is replaced only when the image changes.
func (c *change) lacksImage(m member) bool {
	if m.IsUnreachable || c.leavesImages {
		return c.imageChanges
	}
	return !m.runs(c.image) || leavesDigest(c.prior, c.image)
}

func (c *change) wantedSizes() (groups []deploy.Group) {
	for _, g := range c.groups {
		groups = append(groups, deploy.Group{Regions: g.want})
	}
	return groups
}

// largestOf returns the region in which the app has the most members now.
func largestOf(private privateState) string {
	return deploy.ReleaseRegion("", deploy.Group{Regions: countOf(private.members(), everyMember)})
}

func (c *change) planGroup(g *groupChange) {
	if missing := g.FirstCount(c.plan.ha()) - total(g.want); g.isNew && !g.isScaled && missing > 0 {
		g.want[c.primaryRegion] += missing
	}
	// What the file no longer sets is cleared once. A machine keeps its size, as it does under flyctl.
	compared := maps.Clone(g.enforced)
	for field := range c.private.Applied.Groups[g.Name] {
		if _, isSet := compared[field]; !isSet && field != appconfig.GuestField {
			compared[field] = ""
		}
	}
	g.summary = deploy.Summary{
		Strategy: deploy.Strategy(c.app.Strategy), Repairs: c.private.IsMidDeploy || c.private.IsStale,
		MaxUnavailable: c.app.MaxUnavailable(total(countOf(g.members, func(m member) bool { return m.IsStarted }))),
		AddsStandby:    c.wantsStandby(*g) && total(g.want) > 0 && (g.isNew || len(g.members) == 0) && !slices.ContainsFunc(g.members, func(m member) bool { return m.IsStandby }),
	}
	g.summary.CountMembers(g.have, g.want)
	if c.private.IsStale {
		g.fields = slices.Collect(maps.Keys(compared))
	}

	outdated, standbyDiffers := counts{}, false
	for _, m := range g.members {
		fields := m.differsIn(compared)
		g.fields = append(g.fields, fields...)
		restarts := c.reboots || c.lacksImage(m) || slices.ContainsFunc(fields, appconfig.Field.NeedsRestart)
		switch {
		case !restarts && len(fields) == 0:
		case m.IsStandby:
			standbyDiffers = true
		case g.want[m.Region] > 0:
			outdated[m.Region]++
			g.summary.Restarts, g.summary.Relabels = g.summary.Restarts || restarts, true
			g.summary.Replaces = g.summary.Replaces || g.needsNewMachine(m)
		}
	}
	for region, want := range g.want {
		kept := min(want, g.have[region])
		g.summary.UpToDate += kept - min(kept, outdated[region])
	}
	g.summary.Repairs = g.summary.Repairs || standbyDiffers && !g.summary.Relabels
	if total(g.want) == 0 || g.Config.HasServices() {
		g.summary.RemovedStandbys = len(g.members) - total(g.have)
	}
	slices.Sort(g.fields)
	g.fields = slices.Compact(g.fields)
}

func (c *change) wantsStandby(g groupChange) bool { return c.plan.ha() && g.CanHaveStandby() }

func (g groupChange) volumeName() string {
	if g.Volume == nil {
		return ""
	}
	return g.Volume.Name
}

// changesHosts reports whether a member must move to other dedicated hosts.
func (g groupChange) changesHosts(m member) bool {
	_, setsSize := g.enforced[appconfig.GuestField]
	return setsSize && m.Fields != nil && m.HostDedicationID != g.Config.Guest().HostDedicationID
}

func (g groupChange) needsNewMachine(m member) bool {
	return m.VolumeName != g.volumeName() || g.changesHosts(m)
}

// isNewRelease reports whether the plan deploys an image, a configuration or a release command
// for which the command has not succeeded yet. Scaling, new secrets and undoing drift are no release.
func (c *change) isNewRelease() bool {
	isNew := c.imageChanges || c.private.Applied.ReleaseCommand != "" && c.private.Applied.ReleaseCommand != releaseHash(c.app)
	key := c.releaseKey()
	for _, g := range c.groups {
		if g.isRemoved {
			continue
		}
		upToDate := slices.DeleteFunc(slices.Clone(g.members), func(m member) bool { return len(m.differsIn(g.enforced)) > 0 })
		// An image alone is no proof, because anybody can give it to a machine.
		if slices.ContainsFunc(upToDate, func(m member) bool { return m.ReleaseCommand == key && !c.lacksImage(m) }) {
			return false
		}
		if c.prior.isImported() {
			isNew = isNew || len(g.members) > 0 && len(upToDate) == 0
		} else {
			isNew = isNew || !maps.Equal(c.private.Applied.Groups[g.Name], g.enforced)
		}
	}
	return isNew
}

// releaseKey identifies the step from the last apply to this one. The machines that get it show a later run that the release command has succeeded.
func (c *change) releaseKey() string {
	return appconfig.Hash([]string{c.image, releaseHash(c.app), appconfig.Hash(c.private.Applied.Groups), appconfig.Hash(c.applied().Groups)})
}

func releaseHash(app appconfig.App) string { return appconfig.Hash(app.ReleaseCommand.Command("cmd")) }

func (c *change) summaries() (all deploy.Summaries) {
	for _, g := range c.groups {
		all = append(all, g.summary)
	}
	if c.runsRelease {
		all[0].ReleaseRegion = c.primaryRegion
	}
	return all
}

// deploys reports whether any machine is touched.
func (c *change) deploys() bool { return !c.summaries().IsEmpty() }

// recordsRelease reports whether Fly gets a release record. As under flyctl, scaling makes none.
func (c *change) recordsRelease() bool {
	if was := c.private.Applied.Definition; c.runsRelease || c.imageChanges || was != "" && was != appconfig.Hash(c.app.Definition) {
		return true
	}
	return slices.ContainsFunc(c.groups, func(g groupChange) bool {
		return g.summary.Restarts || g.summary.Repairs || g.isRemoved || g.summary.Added > 0 && len(g.members) == 0
	})
}

// applied returns what private state keeps of the change once it has worked.
func (c *change) applied() applied {
	result := applied{
		Groups: map[string]appconfig.Fingerprint{}, DefaultGroup: c.app.DefaultGroup,
		Definition: appconfig.Hash(c.app.Definition), ReleaseCommand: releaseHash(c.app),
	}
	for _, g := range c.groups {
		if !g.isRemoved {
			result.Groups[g.Name] = g.enforced
		}
	}
	return result
}
