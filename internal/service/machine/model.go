package machine

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

// model is the attributes that are not part of the machine's config.
type model struct {
	App          types.String   `tfsdk:"app"`
	Region       types.String   `tfsdk:"region"`
	Name         types.String   `tfsdk:"name"`
	DesiredState types.String   `tfsdk:"desired_state"`
	WaitFor      types.String   `tfsdk:"wait_for"`
	Rollout      types.Object   `tfsdk:"rollout"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
	observed
}

// observed is what Fly reports of a machine.
type observed struct {
	ID            types.String `tfsdk:"id"`
	PrivateIP     types.String `tfsdk:"private_ip"`
	OldPrivateIP  types.String `tfsdk:"privateip"`
	CurrentRegion types.String `tfsdk:"current_region"`
	State         types.String `tfsdk:"state"`
	InstanceID    types.String `tfsdk:"instance_id"`
	ImageDigest   types.String `tfsdk:"image_digest"`
}

func observe(machine fly.Machine) observed {
	return observed{
		ID:        tfconv.TextOrNull(machine.ID),
		PrivateIP: tfconv.TextOrNull(machine.PrivateIP), OldPrivateIP: tfconv.TextOrNull(machine.PrivateIP),
		CurrentRegion: tfconv.TextOrNull(machine.Region), State: tfconv.TextOrNull(string(machine.State)),
		InstanceID: tfconv.TextOrNull(machine.InstanceID), ImageDigest: tfconv.TextOrNull(machine.ImageRef.Digest),
	}
}

func allUnknown() observed {
	unknown := types.StringUnknown()
	return observed{unknown, unknown, unknown, unknown, unknown, unknown, unknown}
}

func (m model) identity() tfconv.Identity {
	return tfconv.Identity{App: m.App.ValueString(), ID: m.ID.ValueString()}
}

func (m model) describe() string {
	label := m.Name.ValueString()
	if tfconv.IsSet(m.ID) {
		label = strings.TrimSpace(label + " (" + m.ID.ValueString() + ")")
	}
	return "the machine " + label + " of the app " + m.App.ValueString()
}

func (m model) goal() deploy.Goal {
	goal := deploy.Goal{State: fly.State(m.DesiredState.ValueString()), WaitFor: deploy.WaitHealthy}
	switch m.WaitFor.ValueString() {
	case "started":
		goal.WaitFor = deploy.WaitStarted
	case "none":
		goal.WaitFor = deploy.WaitNone
	}
	return goal
}

func (m model) rollout() (deploy.Rollout, bool) {
	if !tfconv.IsSet(m.Rollout) {
		return deploy.Rollout{}, false
	}
	attributes := m.Rollout.Attributes()
	return deploy.Rollout{
		Group:          attributes["group"].(types.String).ValueString(),
		MaxUnavailable: max(1, int(attributes["max_unavailable"].(types.Int64).ValueInt64())),
	}, true
}

// memory is the resource's private state.
type memory struct {
	// PendingTag is the tag of a create whose outcome is not known. The ID is null meanwhile.
	PendingTag string `json:"pending_tag,omitempty"`
	// Claimed is from machineconfig.Claimed.
	Claimed []string `json:"claimed,omitempty"`
	// Unproven is set while the last update has not been seen to work.
	Unproven bool `json:"unproven,omitempty"`
	// Volume holds every name that the attached volume has had: its own, and each
	// ID that Fly has given it on moving the machine.
	Volume []string `json:"volume,omitempty"`
}

func (m *memory) noteVolume(names ...string) {
	for _, name := range names {
		if name != "" && !m.isAttached(name) {
			m.Volume = append(m.Volume, name)
		}
	}
}

func (m *memory) noteMount(config fly.Config) {
	m.noteVolume(config.Mount().Text("volume"), config.Mount().Text("name"))
}

func (m memory) isAttached(volume string) bool {
	return slices.ContainsFunc(m.Volume, func(name string) bool { return strings.EqualFold(name, volume) })
}
