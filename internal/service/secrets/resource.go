package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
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

func names(byName map[string]string) []string { return slices.Sorted(maps.Keys(byName)) }

// remember keeps values out of quoted log lines. The client learns only those that it sends, but a machine may also print
// those that stay the same or go. Terraform starts a new provider for the apply, so what a refresh or a plan sees is of no use.
func (r *secretsResource) remember(models ...model) {
	for _, m := range models {
		r.Client.RememberSecrets(slices.Collect(maps.Values(framework.ToStringMap(m.given())))...)
	}
}

func (r *secretsResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Create.Timeout(plan.Timeouts, service.DeliveryTimeout))
	defer cancel()
	written, err := r.Secrets.Write(ctx, plan.App.ValueString(), lifecycle.Change{Set: framework.ToStringMap(config.given())})
	if r.Failed(diags, "set "+plan.describe(), err) {
		return
	}
	private := privateStateOf(written.Set)
	credentials := newCredentials(framework.ToStringMap(config.given()), model{}, privateState{Written: written.Replaced}, private)
	r.takeToMachines(ctx, plan.App.ValueString(), credentials, 0, written, &private, diags)
	plan.Version, plan.Digests = types.Int64Value(written.Version), framework.StringMap(private.Written)
	diags.Append(resp.State.Set(ctx, plan)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *secretsResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	secrets, err := r.Secrets.Get(ctx, state.App.ValueString(), private.Written, state.Version.ValueInt64())
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	live := privateStateOf(secrets)
	// The plan hides the values, so this warning names the secrets that changed.
	drifted := slices.DeleteFunc(names(private.Written), func(name string) bool { return live.Written[name] == private.Written[name] })
	if len(drifted) > 0 {
		diags.AddWarning("Secrets changed outside Terraform", fmt.Sprintf("In the app %s, %q changed or went away. An apply sets them again.", state.App.ValueString(), drifted))
	}
	if private.Dates == nil {
		// The state is from a release that did not record dates.
		private.Dates = live.Dates
	}
	private.Shared = r.Plans.SharedSecrets(state.App.ValueString(), names(private.Written), state.Version.ValueInt64())
	framework.SetPrivate(ctx, resp.Private, private, diags)
	state.Digests = framework.StringMap(live.Written)
	diags.Append(resp.State.Set(ctx, state)...)
}

// Update sets only the secrets whose digests the plan left unknown.
func (r *secretsResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	config, plan, prior := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags), framework.Decode[model](ctx, req.State, diags)
	former := framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	r.remember(config, prior)
	if !plan.Version.IsUnknown() {
		diags.Append(resp.State.Set(ctx, plan)...)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Update.Timeout(plan.Timeouts, service.DeliveryTimeout))
	defer cancel()

	change := lifecycle.Change{Set: framework.ToStringMap(config.given()), Remove: former.removable(unwanted(former.Written, config)), Version: prior.Version.ValueInt64()}
	var unchanged []string
	for name, digest := range plan.Digests.Elements() {
		if !digest.IsUnknown() {
			unchanged = append(unchanged, name)
			delete(change.Set, name)
		}
	}
	written, err := r.Secrets.Write(ctx, plan.App.ValueString(), change)
	if r.Failed(diags, "set "+plan.describe(), err) {
		if errors.Is(err, lifecycle.ErrMayHaveWritten) {
			touched := slices.Concat(former.Unsure, slices.Collect(maps.Keys(change.Remove)), slices.Collect(maps.Keys(change.Set)))
			former.Unsure = slices.DeleteFunc(names(former.Written), func(name string) bool { return !slices.Contains(touched, name) })
			framework.SetPrivate(ctx, resp.Private, former, diags)
		}
		return
	}
	warnOfKept(plan, written.Kept, diags)
	secrets := former.secrets(unchanged)
	maps.Copy(secrets, written.Set)
	private := privateStateOf(secrets)
	plan.Version, plan.Digests = types.Int64Value(written.Version), framework.StringMap(private.Written)
	// Fly's version increases with every write. Ours changes only if a secret
	// did, so that machines do not restart needlessly.
	if written.Version == 0 || maps.Equal(private.Written, former.Written) && plan.Digests.Equal(prior.Digests) && len(former.Undelivered) == 0 {
		plan.Version = prior.Version
	} else {
		credentials := newCredentials(change.Set, prior, former, private)
		r.takeToMachines(ctx, plan.App.ValueString(), credentials, prior.Version.ValueInt64(), written, &private, diags)
	}
	diags.Append(resp.State.Set(ctx, plan)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

// takeToMachines restarts the machines for new credentials. For other secrets it says which machines lack them.
func (r *secretsResource) takeToMachines(
	ctx context.Context, app string, credentials []string, formerVersion int64, written lifecycle.Written, private *privateState, diags *diag.Diagnostics,
) {
	switch {
	case len(credentials) > 0:
		if !r.DeliverSecrets(ctx, app, written.Version, strings.Join(credentials, ", "), diags) {
			private.Undelivered = credentials
		}
	case len(written.Set) > 0:
		r.WarnOfUndeliveredSecrets(ctx, app, formerVersion, written.Version, diags)
	}
}

func (r *secretsResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[model](ctx, req.State, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	r.remember(state)
	if private.Written == nil {
		// Terraform withholds the private state of a tainted resource.
		private.Written = framework.ToStringMap(state.Digests)
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	successor := framework.Successor[service.SecretsSuccessor](ctx, req, resp)
	unwanted := slices.DeleteFunc(names(private.Written), func(name string) bool { return successor.Sets(state.App.ValueString(), name) })
	kept, err := r.Secrets.Remove(ctx, state.App.ValueString(), private.removable(unwanted), state.Version.ValueInt64())
	warnOfKept(state, kept, diags)
	r.Failed(diags, "remove "+state.describe(), err)
}

func warnOfKept(m model, kept []string, diags *diag.Diagnostics) {
	if len(kept) > 0 {
		diags.AddWarning("Secrets that were set again have been kept", fmt.Sprintf("In the app %s, another resource or flyctl has set %q since this resource did, "+
			"so they were not removed. If nothing needs them, remove them with `fly secrets unset`.", m.App.ValueString(), kept))
	}
}
