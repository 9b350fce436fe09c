// Package fleet is what fly_deployment and fly_machine_group share: the refresh of their machines,
// what a plan says of a deploy, and what state keeps of one that has failed.
package fleet

import (
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// State is what private state keeps of a fleet. A plan cannot read Fly again, because Terraform
// repeats it at apply and needs the same result. So a refresh stores what it saw here.
type State struct {
	Snapshot plan.Snapshot `json:"snapshot,omitzero"`
	Record   plan.Record   `json:"record,omitzero"`
	// DroppedGroups holds the process groups that a fly deploy has removed from the app.
	DroppedGroups []string `json:"dropped_groups,omitempty"`
}

// NewState returns the state of a fleet that is about to be created.
func NewState() State {
	return State{
		Snapshot: plan.Snapshot{Version: plan.FingerprintVersion},
		Record:   plan.Record{FleetID: machine.NewID(), Generation: machine.NewID(), IsFirstDeploy: true},
	}
}

// Found returns the state of machines of which nothing is recorded, as at an import.
func Found(snapshot plan.Snapshot, defaultGroup string) State {
	return State{Snapshot: snapshot, Record: plan.Imported(snapshot, machine.NewID(), defaultGroup)}
}

// Refreshed returns the state with what has been observed.
func (s State) Refreshed(fleet deploy.Fleet, observed deploy.Observed, describer deploy.Describer, defaultGroup string) State {
	snapshot := fleet.Snapshot(observed, s.Snapshot, describer)
	record := s.Record
	if snapshot.KnowsVolumes && len(record.Groups) == 0 {
		// State from before slots were recorded names volumes only with their machines, which may be gone by now.
		former := s.Snapshot
		former.Volumes = snapshot.Volumes
		record.Groups = record.Updated(plan.Snapshot{}, former, defaultGroup).Groups
	}
	return State{Snapshot: snapshot, Record: record.Updated(s.Snapshot, snapshot, defaultGroup)}
}

// Respelled returns the state with the hashes in from replaced by those in to, which stand for equivalent values.
func (s State) Respelled(from, to fly.Fingerprint) State {
	respell := func(fields fly.Fingerprint) fly.Fingerprint {
		fields = maps.Clone(fields)
		for field, hash := range from {
			if was, exists := fields[field]; exists && was == hash {
				fields[field] = to[field]
			}
		}
		return fields
	}
	s.Snapshot.Shapes = maps.Clone(s.Snapshot.Shapes)
	for key, shape := range s.Snapshot.Shapes {
		shape.Fields = respell(shape.Fields)
		s.Snapshot.Shapes[key] = shape
	}
	s.Record.Applied.Groups = maps.Clone(s.Record.Applied.Groups)
	for name, fields := range s.Record.Applied.Groups {
		s.Record.Applied.Groups[name] = respell(fields)
	}
	return s
}

// While the machines run several images, the attribute lists them all. No configuration can have that value, so a plan
// that has it too comes from ignore_changes. Nothing else would tell it from a plan that wants the image in state.
const imageSeparator = ", "

// Image returns the attribute image. prior stays if no image is known.
func (s State) Image(prior types.String) types.String {
	if images := s.Record.Images(s.Snapshot); len(images) > 0 {
		return types.StringValue(strings.Join(images, imageSeparator))
	}
	return prior
}

// ListsImages reports whether a value of the attribute image names several.
func ListsImages(image types.String) bool {
	return strings.Contains(image.ValueString(), imageSeparator)
}

// FirstImage returns the image that a value of the attribute stands for.
func FirstImage(image types.String) string {
	first, _, _ := strings.Cut(image.ValueString(), imageSeparator)
	return first
}

// WantedImage returns the image of a Spec.
func WantedImage(prior, planned types.String) plan.Later[string] {
	if ListsImages(planned) && planned.Equal(prior) {
		return plan.Known("")
	}
	return Later(planned)
}

// Later converts a string that may be unknown. Null becomes "".
func Later(value types.String) plan.Later[string] {
	return plan.Later[string]{Value: value.ValueString(), IsUnknown: value.IsUnknown()}
}

// SecretsVersion converts min_secrets_version.
func SecretsVersion(version types.Int64) plan.Later[int64] {
	return plan.Later[int64]{Value: version.ValueInt64(), IsUnknown: version.IsUnknown()}
}

// Warn adds what a user should know of the machines after a refresh. what names the fleet.
func (s State) Warn(what string, diags *diag.Diagnostics) {
	if s.Record.IsUnfinished(s.Snapshot) {
		diags.AddWarning("A deploy did not finish", "A deploy of "+what+" was interrupted or failed, and an apply completes it.")
	}
	var unreachable []string
	for _, m := range s.Snapshot.Members() {
		if m.Status == plan.Unreachable {
			unreachable = append(unreachable, m.String())
		}
	}
	if len(unreachable) > 0 {
		diags.AddWarning("A machine's host is unreachable", fmt.Sprintf("In %s, these machines do not serve, because their hosts are unreachable: %s. "+
			"The next deploy replaces one that has no volume. See https://status.flyio.net.", what, ListSome(unreachable, ", ")))
	}
}
