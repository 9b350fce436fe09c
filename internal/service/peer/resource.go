package peer

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/peer"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type peerResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure  = (*peerResource)(nil)
	_ resource.ResourceWithModifyPlan = (*peerResource)(nil)
)

// NewResource is fly_wireguard_peer.
func NewResource() resource.Resource {
	return &peerResource{service.Resource{TypeName: "fly_wireguard_peer", Advisor: advice}}
}

// ModifyPlan replaces the peer if its organization or network changes, but not if the new value is
// another name for the same one.
func (r *peerResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.describe)
	if req.Plan.Raw.IsNull() {
		return
	}
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if req.State.Raw.IsNull() {
		_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
		r.Plans.CheckRegion(ctx, path.Root("region"), plan.Region.ValueString(), isReplacement, diags)
		return
	}
	framework.NotePredecessor(ctx, resp, struct{}{})
	prior := framework.Decode[model](ctx, req.State, diags)
	if plan.Network.IsUnknown() || !fly.SameNetwork(plan.Network.ValueString(), prior.Network.ValueString()) {
		resp.RequiresReplace.Append(path.Root("network"))
	}
	sameOrg := plan.Org.Equal(prior.Org)
	if !sameOrg && !plan.Org.IsUnknown() {
		var err error
		sameOrg, err = r.Client.SameOrg(ctx, plan.Org.ValueString(), prior.Org.ValueString())
		r.Failed(diags, "tell whether the organization of "+prior.describe()+" changes", err)
	}
	if !sameOrg {
		resp.RequiresReplace.Append(path.Root("org"))
	}
}

func (r *peerResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	doing := "create " + plan.describe()
	if r.Failed(diags, doing, r.fillDefaults(ctx, &plan)) {
		return
	}

	request := fly.PeerRequest{Name: plan.Name.ValueString(), PublicKey: plan.PublicKey.ValueString(), Region: plan.Region.ValueString()}
	if !fly.SameNetwork(plan.Network.ValueString(), "") {
		request.Network = plan.Network.ValueString()
	}
	var gateway fly.PeerGateway
	err := r.CreateUnique(ctx, plan.describe(), func() (err error) {
		gateway, err = r.Peers.Add(ctx, plan.Org.ValueString(), request)
		return err
	})
	_, nameTaken := errors.AsType[*fly.ExistsError](err)
	switch {
	case nameTaken:
		r.Failed(diags, doing, err, fmt.Sprintf(
			"A peer cannot be imported. Choose another name, or remove that one with `fly wireguard remove %s %s`.", plan.Org.ValueString(), request.Name))
	case errors.Is(err, lifecycle.ErrUnusable):
		r.Failed(diags, doing, err, "It is in state, and the next apply replaces it.")
		_ = plan.fromAPI(fly.PeerGateway{})
		diags.Append(resp.State.Set(ctx, plan)...)
	case err != nil:
		r.Failed(diags, doing, err)
	default:
		r.Failed(diags, doing, plan.fromAPI(gateway))
		diags.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *peerResource) fillDefaults(ctx context.Context, plan *model) error {
	org, err := r.ResolveOrg(ctx, plan.Org.ValueString())
	if err != nil {
		return err
	}
	region := plan.Region.ValueString()
	if region == "" {
		region, err = r.Client.NearestGateway(ctx)
	}
	plan.Org, plan.Region = types.StringValue(org), types.StringValue(region)
	return err
}

func (r *peerResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	peer, err := r.Peers.Get(ctx, state.Org.ValueString(), state.Name.ValueString())
	if err == nil && peer.PublicKey != state.PublicKey.ValueString() {
		// Another peer now has this name. Treat ours as gone, because a replacement would remove the other one.
		err = fly.ErrGone
	}
	r.ReadFailed(ctx, resp, state.describe(), err)
}

// Update makes no API call. Only the timeouts, or the way that a value is written, can change in place.
func (*peerResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (r *peerResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	org, name := state.Org.ValueString(), state.Name.ValueString()
	r.Failed(&resp.Diagnostics, "remove "+state.describe(), r.DeleteUnique(state.describe(), func() error {
		// Fly removes a peer by its name, which another peer may have taken since the last refresh.
		if peer, err := r.Peers.Get(ctx, org, name); err == nil && peer.PublicKey != state.PublicKey.ValueString() {
			return nil
		}
		return r.Peers.Remove(ctx, org, name)
	}))
}
