package deployment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// change is what takes the machines that were last seen to what a plan wants. It is a pure
// function of state and the plan, so that the apply does what the plan showed.
type change struct {
	fleet.Change
	prior, planned model
	configs        configs
}

// newChange compares a plan with state. For a create, prior is zero.
func newChange(prior, planned model, state fleet.State, app appconfig.App) change {
	c := change{prior: prior, planned: planned}
	spec := plan.Spec{
		DefaultGroup: app.DefaultGroup, Image: c.wantedImage(app), PrimaryRegion: plan.Known(app.PrimaryRegion),
		Strategy: plan.Strategy(app.Strategy), FirstGoesAlone: true, Definition: fly.Hash(app.Definition),
		KeepsApplied:   planned.ignoresConfig(prior),
		SecretsVersion: fleet.SecretsVersion(planned.MinSecretsVersion),
		// The machines of an app that is imported have the secrets that they were deployed with.
		HasNewSecrets: !planned.MinSecretsVersion.IsNull() && !planned.MinSecretsVersion.Equal(prior.MinSecretsVersion) && !prior.isJustImported(),
		Release: plan.Release{
			Command: fly.Hash(app.ReleaseCommand.Command("cmd")), HasCommand: app.ReleaseCommand != nil, IsSkipped: planned.SkipReleaseCommand.ValueBool(),
		},
	}
	if planned.PrimaryRegion.IsUnknown() {
		spec.PrimaryRegion = plan.Unknown[string]()
	}
	if planned.Config.IsNull() {
		app.Groups = nil
	}
	c.configs = newConfigs(app, planned)
	if spec.KeepsApplied {
		spec.Release.OnlyForNewImage, spec.DefaultGroup = true, defaultGroupOf(state)
		c.configs.applied = &state.Record.Applied
		spec.Groups = c.runningGroups(state)
		if slices.ContainsFunc(spec.Groups, func(group plan.Group) bool { return group.Mount != nil }) && spec.Strategy != plan.Immediate {
			spec.Strategy = plan.Rolling
		}
	} else {
		image := cmp.Or(spec.Image.Value, state.Record.Image.Reference, notKnownYet)
		spec.Groups = withClearedFields(c.configuredGroups(image), state.Record.Applied)
		state = withoutWholeConfigs(c.withRunningEnv(state, spec))
	}
	c.Change = fleet.NewChange(state, spec)
	c.HasUnknownSettings = planned.HA.IsUnknown() || planned.SkipReleaseCommand.IsUnknown() || !framework.IsWhollyKnown(planned.Volumes)
	return c
}

func (c change) wantedImage(app appconfig.App) plan.Later[string] {
	if c.planned.Image.IsNull() {
		return plan.Known(app.Image)
	}
	return fleet.WantedImage(c.prior.Image, c.planned.Image)
}

// withRunningEnv counts the variables as applied if no argument changes them. They then
// differ from the last apply only because env has the running values, under ignore_changes.
func (c change) withRunningEnv(state fleet.State, spec plan.Spec) fleet.State {
	prior, planned := c.prior, c.planned
	if !prior.hasDriftNote() || planned.text() != prior.text() || !planned.Env.Equal(prior.Env) || !planned.PrimaryRegion.Equal(prior.PrimaryRegion) {
		return state
	}
	applied := &state.Record.Applied
	applied.Definition, applied.Groups = spec.Definition, maps.Clone(applied.Groups)
	for _, group := range spec.Groups {
		if fields := maps.Clone(applied.Groups[group.Name]); fields != nil {
			fields[fly.EnvironmentField] = group.Fields[fly.EnvironmentField]
			applied.Groups[group.Name] = fields
		}
	}
	return state
}

// withoutWholeConfigs forgets what former members had in place of the file's values.
func withoutWholeConfigs(state fleet.State) fleet.State {
	state.Record.Groups = maps.Clone(state.Record.Groups)
	for name, group := range state.Record.Groups {
		group.Last = slices.Clone(group.Last)
		for i, last := range group.Last {
			group.Last[i].Omitted = appconfig.Omitted(last.Omitted)
		}
		state.Record.Groups[name] = group
	}
	return state
}

// configuredGroups returns the file's groups, with the default one first.
func (c change) configuredGroups(image string) (groups []plan.Group) {
	envIsUnknown := !framework.IsWhollyKnown(c.planned.Env) || c.planned.PrimaryRegion.IsUnknown()
	for _, configured := range c.configs.app.Groups {
		group := c.groupSettings(configured.Name, configured.Volume)
		group.Fields, group.ManagesMounts = configured.Fingerprint(image), true
		group.NeedsNoNote = appconfig.RebuiltFields().Fields()
		group.FirstCount, group.WantsStandby = configured.FirstCount(c.planned.ha()), c.planned.ha() && configured.CanHaveStandby()
		group.Services = &plan.Services{Exist: configured.Config.HasServices(), Wake: configured.Config.WakesOnRequest()}
		if _, setsSize := group.Fields[fly.GuestField]; setsSize {
			group.HostDedicationID = new(plan.Known(configured.Config.Guest().HostDedicationID))
		}
		if envIsUnknown {
			group.Fields[fly.EnvironmentField] = fly.UnknownHash
		}
		if (envIsUnknown || c.planned.Image.IsUnknown()) && configured.Config.HasContainers() {
			group.Fields[appconfig.ContainersField] = fly.UnknownHash
		}
		if group = c.withSchedule(group); group.Name == c.configs.app.DefaultGroup {
			groups = slices.Insert(groups, 0, group)
		} else {
			groups = append(groups, group)
		}
	}
	return groups
}

// groupSettings returns a group with what the arguments beside config say of it. volume is nil if it has no mount.
func (c change) groupSettings(name string, volume *fly.VolumeRequest) plan.Group {
	group := plan.Group{Name: name, Counts: c.planned.scaleOf(name), MaxUnavailable: c.configs.app.MaxUnavailable}
	if volume != nil {
		settings := c.planned.volumesOf(name)
		group.Mount = &plan.Mount{Request: *volume, IDs: settings.ids, MinSizeGB: settings.size.ValueInt64()}
	}
	return group
}

// withClearedFields adds what the file no longer sets, which is cleared once. A machine keeps its size, as it does under flyctl.
func withClearedFields(groups []plan.Group, applied plan.Applied) []plan.Group {
	for i, group := range groups {
		groups[i].Cleared = slices.DeleteFunc(applied.Groups[group.Name].Fields(), func(field fly.Field) bool {
			_, isSet := group.Fields[field]
			return isSet || field == fly.GuestField
		})
	}
	return groups
}

// runningGroups returns the groups as they run, for a plan that ignores config. Only env and schedules are enforced.
func (c change) runningGroups(state fleet.State) (groups []plan.Group) {
	members := state.Snapshot.ByGroup(defaultGroupOf(state))
	fields, cleared := c.variableFields()
	for _, name := range c.planned.knownGroups(state) {
		group := c.groupSettings(name, c.runningVolume(name, members[name], state.Record.Groups[name].Last))
		group.Fields, group.Cleared, group.ManagesMounts = fields, cleared, group.Mount != nil
		group.WantsStandby = slices.ContainsFunc(members[name], func(m plan.Machine) bool { return m.IsStandby })
		groups = append(groups, c.withSchedule(group))
	}
	return groups
}

// runningVolume returns the request for one more volume like those of a group's members, or nil if any has none.
func (c change) runningVolume(group string, members []plan.Machine, last []plan.LastMember) *fly.VolumeRequest {
	var name string
	switch {
	case len(members) > 0:
		name = members[0].VolumeName
	case len(last) > 0 && isWhole(last[0].Omitted):
		name = last[0].Omitted.Mount().Name
	default:
		return c.configs.groups[group].Volume
	}
	if name == "" || slices.ContainsFunc(members, func(m plan.Machine) bool { return m.VolumeName != name }) {
		return nil
	}
	return &fly.VolumeRequest{Name: name, SizeGB: 1, Encrypted: new(true)}
}

func (c change) variableFields() (fields fly.Fingerprint, cleared []fly.Field) {
	fields = fly.Fingerprint{}
	if c.planned.Env.IsUnknown() {
		return fly.Fingerprint{fly.EnvironmentField: fly.UnknownHash}, nil
	}
	for name, value := range c.planned.Env.Elements() {
		switch text, _ := value.(types.String); {
		case text.IsNull() || fly.IsFlyctlsVariable(name):
		case text.IsUnknown():
			fields[fly.EnvField(name)] = fly.UnknownHash
		default:
			fields[fly.EnvField(name)] = fly.Hash(text.ValueString())
		}
	}
	for name := range framework.ToStringMap(c.prior.Env) {
		if _, stays := fields[fly.EnvField(name)]; !stays && !fly.IsFlyctlsVariable(name) {
			cleared = append(cleared, fly.EnvField(name))
		}
	}
	return fields, cleared
}
