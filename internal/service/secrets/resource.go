package secrets

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type secretsResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure        = (*secretsResource)(nil)
	_ resource.ResourceWithModifyPlan       = (*secretsResource)(nil)
	_ resource.ResourceWithValidateConfig   = (*secretsResource)(nil)
	_ resource.ResourceWithConfigValidators = (*secretsResource)(nil)
)

// NewResource is fly_secrets.
func NewResource() resource.Resource {
	return &secretsResource{service.Resource{TypeName: "fly_secrets"}}
}

func (*secretsResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config, plan, prior := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	written := framework.GetPrivate[privateState](ctx, req.Private, diags).Written

	sameValues := plan.Values.Equal(prior.Values) && plan.WriteOnlyVersion.Equal(prior.WriteOnlyVersion)
	sameNames := config.given().IsUnknown() || slices.Equal(names(framework.ToStringMap(config.given())), names(written))
	untouched := maps.Equal(written, framework.ToStringMap(prior.Digests))
	plan.Version, plan.Digests = prior.Version, prior.Digests
	if !sameValues || !sameNames || !untouched {
		plan.Version, plan.Digests = types.Int64Unknown(), types.MapUnknown(types.StringType)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

func names(byName map[string]string) []string { return slices.Sorted(maps.Keys(byName)) }

func (r *secretsResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	if written, ok := r.write(ctx, &plan, config, nil, diags); ok {
		diags.Append(resp.State.Set(ctx, plan)...)
		framework.SetPrivate(ctx, resp.Private, privateState{written}, diags)
	}
}

// write sets every secret in one call, and removes those of former that are no longer wanted.
func (r *secretsResource) write(ctx context.Context, plan *model, config model, former map[string]string, diags *diag.Diagnostics) (map[string]string, bool) {
	app, values := plan.App.ValueString(), framework.ToStringMap(config.given())
	unwanted := slices.DeleteFunc(names(former), func(name string) bool { _, keep := values[name]; return keep })
	version, digests, err := r.Secrets.Write(ctx, app, values, unwanted)
	plan.Version, plan.Digests = types.Int64Value(version), framework.StringMap(digests)
	return digests, !framework.Failed(diags, "set "+plan.describe(), err)
}

func (r *secretsResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, written := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	digests, err := r.Secrets.Digests(ctx, state.App.ValueString(), names(written), state.Version.ValueInt64())
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	// The plan hides the values, so it cannot show which secrets changed. This warning names them.
	if drifted := slices.DeleteFunc(names(written), func(name string) bool { return digests[name] == written[name] }); len(drifted) > 0 {
		diags.AddWarning("Secrets changed outside Terraform", fmt.Sprintf("In the app %s, %q changed or went away. An apply sets them again.", state.App.ValueString(), drifted))
	}
	state.Digests = framework.StringMap(digests)
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *secretsResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config, plan, prior := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	former := framework.GetPrivate[privateState](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	if plan.Version.IsUnknown() {
		written, ok := r.write(ctx, &plan, config, former, diags)
		if !ok {
			return
		}
		// Fly's version increases with every write. Ours changes only if a secret
		// did, so that machines do not restart needlessly.
		if maps.Equal(written, former) && plan.Digests.Equal(prior.Digests) {
			plan.Version = prior.Version
		}
		framework.SetPrivate(ctx, resp.Private, privateState{written}, diags)
	}
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (r *secretsResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, written := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	if written == nil {
		// Terraform withholds the private state of a tainted resource.
		written = framework.ToStringMap(state.Digests)
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	framework.Failed(diags, "remove "+state.describe(), r.Secrets.Remove(ctx, state.App.ValueString(), names(written)))
}
