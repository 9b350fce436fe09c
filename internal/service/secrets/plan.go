package secrets

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

var limit = field.Limit{Megabytes: 4, Entries: 5000, Advice: "split it between several fly_secrets"}

// ModifyPlan leaves unknown only the digests of the secrets that the apply sets.
func (r *secretsResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	config := framework.Decode[model](ctx, req.Config, diags)
	r.Plans.ClaimSecrets(ctx, req, config.App.ValueString(), config.keys(), diags)
	if req.State.Raw.IsNull() {
		successor := service.SecretsSuccessor{App: config.App.ValueString(), Names: config.keys(), HasUnknownNames: config.given().IsUnknown()}
		framework.NoteSuccessor(ctx, resp, successor)
		checkLimit(config, resp)
		return
	}
	plan, prior := framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	written := private.Written
	for _, name := range slices.Concat(private.Shared, private.Undelivered, private.Unsure) {
		written[name] = "" // It must be set again.
	}

	plan.Version, plan.Digests = prior.Version, planDigests(config, prior, written)
	// Terraform does not hold a write-only value to the plan, so at apply it may have other keys.
	if !config.WriteOnly.IsNull() && (!plan.Digests.Equal(prior.Digests) || !framework.IsWhollyKnown(config.WriteOnly) && !plan.Timeouts.Equal(prior.Timeouts)) {
		plan.Digests = types.MapUnknown(types.StringType)
	}
	if !plan.Digests.Equal(prior.Digests) || !config.given().IsUnknown() && len(unwanted(written, config)) > 0 {
		plan.Version = types.Int64Unknown()
		checkLimit(config, resp)
		warnOfNewCredentials(prior, plan, diags)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

// keys returns the names of the secrets that the configuration is known to set.
func (m model) keys() (keys []string) {
	for name, value := range m.given().Elements() {
		if !value.IsNull() {
			keys = append(keys, name)
		}
	}
	slices.Sort(keys)
	return keys
}

func checkLimit(config model, resp *resource.ModifyPlanResponse) {
	limit.Check(config.Values, path.Root("values"), &resp.Diagnostics)
	limit.Check(config.WriteOnly, path.Root("values_wo"), &resp.Diagnostics)
}

func planDigests(config, prior model, written map[string]string) types.Map {
	sameVersion := config.WriteOnlyVersion.Equal(prior.WriteOnlyVersion)
	switch {
	case config.WriteOnly.IsUnknown() && sameVersion && prior.Digests.Equal(framework.StringMap(written)):
		return prior.Digests
	case !framework.IsWhollyKnown(config.Values) || config.WriteOnly.IsUnknown():
		// A value that turns out to be null is left out, so not even the keys are known.
		return types.MapUnknown(types.StringType)
	}
	priorValues, live := framework.ToStringMap(prior.Values), framework.ToStringMap(prior.Digests)
	digests := map[string]attr.Value{}
	for name, value := range framework.ToStringMap(config.given()) {
		was, hadValue := priorValues[name]
		sameValue := sameVersion && (config.Values.IsNull() || hadValue && was == value)
		if digest, exists := live[name]; sameValue && exists && digest == written[name] {
			digests[name] = types.StringValue(digest)
		} else {
			digests[name] = types.StringUnknown()
		}
	}
	return types.MapValueMust(types.StringType, digests)
}

// unwanted returns the names of the secrets that the resource has written, and that the configuration no longer has.
func unwanted(written map[string]string, config model) (names []string) {
	values := framework.ToStringMap(config.given())
	for name := range written {
		if _, wanted := values[name]; !wanted {
			names = append(names, name)
		}
	}
	return names
}
