package secrets

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

type secretsResource struct{ tfconv.Resource }

// NewResource is fly_secrets.
func NewResource() resource.Resource {
	return &secretsResource{tfconv.Resource{TypeName: "fly_secrets"}}
}

func (*secretsResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config, plan, prior := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags), tfconv.Load[model](ctx, req.State, diags)
	written := tfconv.Recall[memory](ctx, req.Private, diags).Written

	sameValues := plan.Values.Equal(prior.Values) && plan.WriteOnlyVersion.Equal(prior.WriteOnlyVersion)
	sameNames := config.given().IsUnknown() || slices.Equal(names(tfconv.TextsByKey(config.given())), names(written))
	untouched := maps.Equal(written, tfconv.TextsByKey(prior.Digests))
	plan.Version, plan.Digests = prior.Version, prior.Digests
	if !sameValues || !sameNames || !untouched {
		plan.Version, plan.Digests = types.Int64Unknown(), types.MapUnknown(types.StringType)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

func names(byName map[string]string) []string { return slices.Sorted(maps.Keys(byName)) }

func (r *secretsResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config, plan := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()
	if written, ok := r.write(ctx, &plan, config, nil, diags); ok {
		diags.Append(resp.State.Set(ctx, plan)...)
		tfconv.Remember(ctx, resp.Private, memory{written}, diags)
	}
}

// write sets every secret in one call, and removes those of former that are no longer wanted.
func (r *secretsResource) write(ctx context.Context, plan *model, config model, former map[string]string, diags *diag.Diagnostics) (map[string]string, bool) {
	app, values := plan.App.ValueString(), tfconv.TextsByKey(config.given())
	unwanted := slices.DeleteFunc(names(former), func(name string) bool { _, keep := values[name]; return keep })
	version, digests, err := r.Deployer.WriteSecrets(ctx, app, values, unwanted)
	plan.Version, plan.Digests = types.Int64Value(version), tfconv.TextMap(digests)
	return digests, !tfconv.Failed(diags, "set "+plan.describe(), err)
}

func (r *secretsResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, written := tfconv.Load[model](ctx, req.State, diags), tfconv.Recall[memory](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Read.Bound(ctx, state.Timeouts)
	defer cancel()

	digests, err := r.Deployer.SecretDigests(ctx, state.App.ValueString(), names(written), state.Version.ValueInt64())
	if tfconv.ReadEnded(ctx, resp, state.describe(), err) {
		return
	}
	// The plan hides the values, so it cannot show which of them this is about.
	if drifted := slices.DeleteFunc(names(written), func(name string) bool { return digests[name] == written[name] }); len(drifted) > 0 {
		diags.AddWarning("Secrets changed outside Terraform", fmt.Sprintf("In the app %s, %q changed or went away. An apply sets them again.", state.App.ValueString(), drifted))
	}
	state.Digests = tfconv.TextMap(digests)
	diags.Append(resp.State.Set(ctx, state)...)
}

func (r *secretsResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config, plan, prior := tfconv.Load[model](ctx, req.Config, diags), tfconv.Load[model](ctx, req.Plan, diags), tfconv.Load[model](ctx, req.State, diags)
	former := tfconv.Recall[memory](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Update.Bound(ctx, plan.Timeouts)
	defer cancel()

	if plan.Version.IsUnknown() {
		written, ok := r.write(ctx, &plan, config, former, diags)
		if !ok {
			return
		}
		// Fly's version counts writes. Ours counts changes, so that machines restart only for those.
		if maps.Equal(written, former) && plan.Digests.Equal(prior.Digests) {
			plan.Version = prior.Version
		}
		tfconv.Remember(ctx, resp.Private, memory{written}, diags)
	}
	diags.Append(resp.State.Set(ctx, plan)...)
}

func (r *secretsResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, written := tfconv.Load[model](ctx, req.State, diags), tfconv.Recall[memory](ctx, req.Private, diags).Written
	if diags.HasError() {
		return
	}
	if written == nil {
		// Terraform withholds the private state of a tainted resource.
		written = tfconv.TextsByKey(state.Digests)
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()
	app := state.App.ValueString()
	_, _, err := r.Deployer.WriteSecrets(ctx, app, nil, names(written))
	tfconv.Failed(diags, "remove "+state.describe(), fly.IgnoreGone(r.Client.ConfirmList(ctx, app, err)))
}
