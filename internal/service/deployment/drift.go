package deployment

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// Terraform does not tell a provider of ignore_changes: it passes the value in state as if it were configured.
// So while the machines differ from the file, a refresh adds a note to config. A plan whose config has the note ignores changes.
const (
	driftNote = "\n# The machines differ from this file.\n"
	// JSON has no comments.
	jsonDriftNote = "\n\t \t\n"
)

func (m model) driftNote() string {
	if m.format() == appconfig.JSON {
		return jsonDriftNote
	}
	return driftNote
}

// text returns config as the user wrote it.
func (m model) text() string { return strings.TrimSuffix(m.Config.ValueString(), m.driftNote()) }

func (m model) hasDriftNote() bool { return m.text() != m.Config.ValueString() }

// ignoresConfig reports whether a plan leaves the machines' config to somebody else.
func (m model) ignoresConfig(prior model) bool {
	return !prior.App.IsNull() && m.Config.Equal(prior.Config) && (m.Config.IsNull() || m.hasDriftNote())
}

// noteDrift adds the note to config, or removes it.
func (m *model) noteDrift(state fleet.State) {
	if m.Config.IsNull() {
		return
	}
	applied := state.Record.Applied.Groups
	hasOtherGroup := false
	for name, members := range state.Snapshot.ByGroup(defaultGroupOf(state)) {
		_, wasApplied := applied[name]
		hasOtherGroup = hasOtherGroup || applied != nil && !wasApplied && !slices.ContainsFunc(members, state.Record.HasUnfinishedConfig)
	}
	lastDiffered := false
	for _, group := range state.Record.Groups {
		lastDiffered = lastDiffered || slices.ContainsFunc(group.Last, func(last plan.LastMember) bool { return isWhole(last.Omitted) })
	}

	text := m.text()
	if hasOtherGroup || lastDiffered || len(state.DroppedGroups) > 0 || len(state.Drifted()) > 0 {
		text += m.driftNote()
	}
	m.Config = types.StringValue(text)
}

// droppedGroups tells a group that fly deploy has removed from one that has only lost its machines, by the app's release.
// If that cannot be read, the former answer holds.
func (r *deploymentResource) droppedGroups(ctx context.Context, m model, state fleet.State, former []string) []string {
	members := state.Snapshot.ByGroup(defaultGroupOf(state))
	empty := slices.DeleteFunc(m.knownGroups(state), func(name string) bool { return len(members[name]) > 0 })
	// A deploy leaves at least one group, and one of ours completes its release only when it has finished.
	if len(empty) > 0 && len(members) > 0 && !state.Record.IsUnfinished(state.Snapshot) {
		definition, err := r.Client.DeployedDefinition(fly.Optional(ctx), m.App.ValueString())
		if released, isUsable := appconfig.GroupsIn(definition); err == nil && isUsable {
			return slices.DeleteFunc(empty, func(name string) bool { return slices.Contains(released, name) })
		}
	}
	return slices.DeleteFunc(empty, func(name string) bool { return !slices.Contains(former, name) })
}

// isDropped reports whether a plan follows fly deploy in doing without a group.
func (c change) isDropped(group string) bool {
	return c.Spec.KeepsApplied && slices.Contains(c.DroppedGroups, group)
}

// refreshEnv gives each variable of env the value that the members have, if they all have the same.
func (m *model) refreshEnv(observed deploy.Observed) {
	members := slices.DeleteFunc(observed.Members(), func(live fly.Machine) bool { return !live.IsReachable() })
	if len(m.Env.Elements()) == 0 || len(members) == 0 {
		return
	}
	env := m.Env.Elements()
	for name, prior := range maps.Clone(env) {
		valueOn := func(live fly.Machine) attr.Value {
			if live.Config.JSON().Get("env", name) == nil {
				return types.StringNull()
			}
			return types.StringValue(live.Config.JSON().String("env", name))
		}
		running := valueOn(members[0])
		disagree := slices.ContainsFunc(members, func(live fly.Machine) bool { return !valueOn(live).Equal(running) })
		if !prior.IsNull() && !disagree && !fly.IsFlyctlsVariable(name) {
			env[name] = running
		}
	}
	m.Env = types.MapValueMust(types.StringType, env)
}
