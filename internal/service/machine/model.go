package machine

import (
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// model holds the attributes that are not part of the machine's config.
type model struct {
	App          types.String   `tfsdk:"app"`
	Region       types.String   `tfsdk:"region"`
	Name         types.String   `tfsdk:"name"`
	DesiredState types.String   `tfsdk:"desired_state"`
	WaitFor      types.String   `tfsdk:"wait_for"`
	Rollout      types.Object   `tfsdk:"rollout"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
	computed
}

// computed holds the attributes that Fly reports for a machine.
type computed struct {
	ID            types.String `tfsdk:"id"`
	PrivateIP     types.String `tfsdk:"private_ip"`
	OldPrivateIP  types.String `tfsdk:"privateip"`
	CurrentRegion types.String `tfsdk:"current_region"`
	State         types.String `tfsdk:"state"`
	InstanceID    types.String `tfsdk:"instance_id"`
	ImageDigest   types.String `tfsdk:"image_digest"`
}

func computedFromAPI(machine fly.Machine) computed {
	return computed{
		ID:        framework.StringOrNull(machine.ID),
		PrivateIP: framework.StringOrNull(machine.PrivateIP), OldPrivateIP: framework.StringOrNull(machine.PrivateIP),
		CurrentRegion: framework.StringOrNull(machine.Region), State: framework.StringOrNull(string(machine.State)),
		InstanceID: framework.StringOrNull(machine.InstanceID), ImageDigest: framework.StringOrNull(machine.ImageRef.Digest),
	}
}

func allUnknown() computed {
	unknown := types.StringUnknown()
	return computed{unknown, unknown, unknown, unknown, unknown, unknown, unknown}
}

func (m model) describe() string {
	label := m.Name.ValueString()
	if framework.IsSet(m.ID) {
		label = strings.TrimSpace(label + " (" + m.ID.ValueString() + ")")
	}
	return "the machine " + label + " of the app " + m.App.ValueString()
}

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Name) {
		return ""
	}
	return "the machine " + m.Name.ValueString() + " of the app " + m.App.ValueString()
}

func (m model) desiredState() fly.State { return fly.State(m.DesiredState.ValueString()) }

func (m model) waitFor() lifecycle.WaitFor {
	switch m.WaitFor.ValueString() {
	case "started":
		return lifecycle.WaitStarted
	case "none":
		return lifecycle.WaitNone
	}
	return lifecycle.WaitHealthy
}

// rollout returns nil for a machine outside any rollout.
func (m model) rollout() *deploy.Rollout {
	if !framework.IsSet(m.Rollout) {
		return nil
	}
	attributes := m.Rollout.Attributes()
	return &deploy.Rollout{
		Group:          framework.Attribute[types.String](attributes, rolloutGroup).ValueString(),
		MaxUnavailable: max(1, int(framework.Attribute[types.Int64](attributes, rolloutMaxUnavailable).ValueInt64())),
	}
}

// privateState is the resource's private state.
type privateState struct {
	// PendingCreateID identifies a create request whose outcome is not known. While it is set, the machine's ID is null.
	PendingCreateID string `json:"pending_tag,omitempty"`
	// HiddenUntil is set by a create that may have ended before reads showed the machine.
	HiddenUntil time.Time `json:"hidden_until,omitzero"`
	// Managed is the result of machineconfig.Managed at the last apply.
	Managed []string `json:"claimed,omitempty"`
	// IsImported is set from an import until the first update. State then holds all of the config, and not only what Terraform has set.
	IsImported bool `json:"imported,omitempty"`
	// AwaitingHealth is set until the machine has been seen healthy after its last update.
	AwaitingHealth bool `json:"unproven,omitempty"`
	// Volume holds every identifier that the attached volume has had: its name, and each ID that Fly has
	// assigned to it when moving the machine.
	Volume []string `json:"volume,omitempty"`
}

func (m *privateState) noteVolume(names ...string) {
	for _, name := range names {
		if name != "" && !m.isAttached(name) {
			m.Volume = append(m.Volume, name)
		}
	}
}

func (m *privateState) noteMount(config fly.Config) {
	m.noteVolume(config.Mount().Volume, config.Mount().Name)
}

func (m privateState) isAttached(volume string) bool {
	return slices.ContainsFunc(m.Volume, func(name string) bool { return strings.EqualFold(name, volume) })
}
