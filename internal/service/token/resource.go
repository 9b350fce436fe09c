package token

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/token"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const useUserToken = "Only a user's own token can make tokens, and none from `fly tokens create` can. " +
	"Log in with `fly auth login`, and set FLY_API_TOKEN to the output of `fly auth token` for this apply."

type tokenResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure        = (*tokenResource)(nil)
	_ resource.ResourceWithConfigValidators = (*tokenResource)(nil)
	_ resource.ResourceWithModifyPlan       = (*tokenResource)(nil)
)

// NewResource is fly_token.
func NewResource() resource.Resource {
	return &tokenResource{service.Resource{TypeName: "fly_token", Advisor: advice}}
}

func advice(err error) string {
	switch {
	case errors.Is(err, lifecycle.ErrMayNotCreate):
		return "It may be read-only, or belong to another organization. " + useUserToken
	case fly.MessageContains(err, "could not find limitedaccesstoken"):
		return "The provider's token cannot see it, and may belong to another organization or app."
	case fly.IsAppUnknownToGraphQL(err):
		return "Check the app's name. The provider's token may belong to another organization or app."
	}
	return ""
}

// ModifyPlan replaces the token if its organization or its expiry changes, but not for another spelling of the same.
func (r *tokenResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	if req.Plan.Raw.IsNull() {
		return
	}
	if req.State.Raw.IsNull() {
		r.warnIfMayNotCreate(diags)
		return
	}
	plan, prior := framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	if plan.Expiry.IsUnknown() || plan.expiry() != prior.expiry() {
		resp.RequiresReplace.Append(path.Root("expiry"))
	}
	sameOrg := plan.Org.Equal(prior.Org)
	if !sameOrg && framework.IsSet(plan.Org) && framework.IsSet(prior.Org) {
		var err error
		sameOrg, err = r.Client.SameOrg(ctx, plan.Org.ValueString(), prior.Org.ValueString())
		r.Failed(diags, "tell whether the organization of "+prior.describe()+" changes", err)
	}
	if !sameOrg {
		resp.RequiresReplace.Append(path.Root("org"))
	}
	if len(resp.RequiresReplace)+len(framework.ChangedArguments(req, "name", "app")) > 0 {
		r.warnIfMayNotCreate(diags)
	}
}

// warnIfMayNotCreate gives no error, because the apply may have another token than the plan.
func (r *tokenResource) warnIfMayNotCreate(diags *diag.Diagnostics) {
	if !r.ConfigUnknown && !r.Tokens.MayCreate() {
		diags.AddWarning("The provider's token cannot make tokens", useUserToken)
	}
}

func (r *tokenResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	created, err := r.Tokens.Create(ctx, plan.scope(), plan.Name.ValueString(), plan.expiry())
	if r.Failed(diags, "create "+plan.describe(), err) {
		return
	}
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)
	plan.ID, plan.Token = types.StringValue(created.Object.ID), types.StringValue(created.Object.Secret)
	plan.ExpiresAt = types.StringValue(created.Object.ExpiresAt.UTC().Format(time.RFC3339))
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (r *tokenResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	if state.hasExpired() {
		r.ReadFailed(ctx, resp, state.describe(), fly.ErrGone)
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	_, err := r.Tokens.Get(ctx, state.scope(), state.ID.ValueString())
	if errors.Is(err, lifecycle.ErrHidden) {
		resp.Diagnostics.AddWarning("Cannot tell whether "+state.describe()+" was revoked",
			r.Explain(err, "It stays in state. A plan with a user's own token can tell."))
		return
	}
	r.ReadFailed(ctx, resp, state.describe(), err)
}

// Update makes no API call. Only the timeouts, or the way that a value is written, can change in place.
func (*tokenResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (r *tokenResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := framework.Decode[model](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	r.Failed(&resp.Diagnostics, "revoke "+state.describe(), r.Tokens.Revoke(ctx, state.scope(), state.ID.ValueString()))
}
