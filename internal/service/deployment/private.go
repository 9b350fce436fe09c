package deployment

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// privateState is the resource's private state.
type privateState struct {
	// Fleet is nil in state that an earlier version wrote, and in what Terraform passes for a tainted resource.
	Fleet *fleet.State `json:"fleet,omitempty"`
	// App is for the plan of a replacement, which has no other prior state.
	App string `json:"app,omitempty"`
	// Scale is a hash of the argument at the last apply. A refresh puts the real counts into the attribute.
	Scale string `json:"scale,omitempty"`
}

// storedState is private state as any version has written it.
type storedState struct {
	privateState
	stateBeforeRecords
}

// readPrivate returns the private state of a resource that exists. Its Fleet is not nil.
func readPrivate(ctx context.Context, source framework.Private, state model, diags *diag.Diagnostics) privateState {
	stored := framework.GetPrivate[storedState](ctx, source, diags)
	if stored.Fleet != nil {
		return stored.privateState
	}
	return newPrivate(stored.upgrade(state), state)
}

// newPrivate returns the private state after an apply.
func newPrivate(state fleet.State, applied model) privateState {
	return privateState{Fleet: &state, App: applied.App.ValueString(), Scale: applied.scaleHash()}
}

func (m model) scaleHash() string { return fly.Hash(m.Scale.String()) }

// defaultGroupOf returns the group of the machines that name none.
func defaultGroupOf(state fleet.State) string {
	return cmp.Or(state.Record.Applied.DefaultGroup, fly.ImplicitGroup)
}
