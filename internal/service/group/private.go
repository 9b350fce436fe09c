package group

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// privateState is the resource's private state.
type privateState struct {
	// Managed is the result of machineconfig.Managed at the last apply, and PlansToManage is that of a plan, for its apply.
	Managed       []string `json:"claimed,omitempty"`
	PlansToManage []string `json:"planned,omitempty"`
	// Fleet is nil in state that an earlier version wrote, and in what Terraform passes for a tainted resource.
	Fleet *fleet.State `json:"fleet,omitempty"`

	isUpgraded bool
}

// storedState is private state as any version has written it. The versions before Fleet kept only these facts of the members.
type storedState struct {
	privateState
	NeedsDeploy   bool   `json:"unsettled"`
	PrimaryRegion string `json:"primary_region"`
}

// readPrivate returns the private state of a resource that exists. Its Fleet is not nil.
func readPrivate(ctx context.Context, source framework.Private, state object, diags *diag.Diagnostics) privateState {
	stored := framework.GetPrivate[storedState](ctx, source, diags)
	if stored.Fleet != nil {
		return stored.privateState
	}
	snapshot := state.assumedSnapshot()
	snapshot.IsStale = stored.NeedsDeploy
	for key, shape := range snapshot.Shapes {
		shape.PrimaryRegion = stored.PrimaryRegion
		snapshot.Shapes[key] = shape
	}
	name, image := state.Name.ValueString(), fly.RunningImage{Reference: fleet.FirstImage(state.values.Image())}
	record := plan.Record{Image: image, Applied: plan.Applied{
		Version: plan.FingerprintVersion, DefaultGroup: name, Image: image, HasReleaseCommand: len(state.ReleaseCommand.Elements()) > 0,
		Groups: map[string]fly.Fingerprint{name: layout().NewEdit(state.values, state.values, stored.Managed).Enforced()},
	}}
	return privateState{Managed: stored.Managed, Fleet: &fleet.State{Snapshot: snapshot, Record: record}, isUpgraded: true}
}

// assumedSnapshot returns the members that the attributes list, as if each were serving with the config that they describe.
func (o object) assumedSnapshot() plan.Snapshot {
	values := maps.Clone(o.values)
	values.SetImage(framework.StringOrNull(fleet.FirstImage(values.Image())))
	observed, config := deploy.Observed{Time: time.Now()}, layout().ToAPI(values)
	for _, member := range framework.ElementsOf[types.Object](o.Machines) {
		text := func(name string) string {
			return framework.Attribute[types.String](member.Attributes(), name).ValueString()
		}
		live := fly.Machine{ID: text(memberID), Name: text("name"), Region: text("region"), State: fly.StateStarted, Config: config}
		observed.Machines = append(observed.Machines, live)
	}
	snapshot := o.fleet().Snapshot(observed, plan.Snapshot{}, o.describer())
	for i := range snapshot.Machines {
		snapshot.Machines[i].Status = plan.Running
	}
	return snapshot
}

// withEarlierRelease is for the first refresh of an earlier version's state. Its deploys recorded
// nothing of the release command, and gave no other machine a new image before that had succeeded.
func withEarlierRelease(state fleet.State) fleet.State {
	for _, m := range state.Snapshot.Machines {
		image := state.Snapshot.Shapes[m.Shape].Image
		if m.Kind != plan.ReleaseCommand && m.FleetID == "" && image.Reference != "" && !image.Is(state.Record.Image.Reference) {
			state.Record.Applied.ReleasedImage = image.Pinned()
		}
	}
	return state
}
