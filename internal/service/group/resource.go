package group

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const typeName = "fly_machine_group"

var keys = service.KeysInApp(service.Key{Attribute: "name", Description: "The group's name.", Example: "web"})

type groupResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure      = (*groupResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*groupResource)(nil)
	_ resource.ResourceWithImportState    = (*groupResource)(nil)
	_ resource.ResourceWithIdentity       = (*groupResource)(nil)
	_ resource.ResourceWithValidateConfig = (*groupResource)(nil)
)

// NewResource is fly_machine_group.
func NewResource() resource.Resource {
	return &groupResource{service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice}, Keys: keys}}
}

func (r *groupResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	planned := decode(ctx, req.Plan.Raw, diags)
	managed := machineconfig.Managed(decode(ctx, req.Config.Raw, diags).values)
	if diags.HasError() {
		return
	}
	c := newChange(object{values: layout().Nulls()}, planned, privateState{Fleet: new(fleet.NewState()), PlansToManage: managed})
	request := c.request(framework.Create.Timeout(planned.Timeouts, deployTimeout))
	request.MustBeEmpty = true
	var result deploy.Result
	err := r.CreateUnique(ctx, planned.uniqueName(), func() (err error) {
		result, err = r.Deployer.Deploy(ctx, request)
		if errors.Is(err, deploy.ErrFleetExists) {
			return &fly.ExistsError{What: "a group named " + request.Fleet.Name, ImportID: request.Fleet.App + "," + request.Fleet.Name}
		}
		return err
	})
	notes := framework.CreateNotes(r.TypeName, err)
	if result.Outcome == deploy.Unfinished {
		result.Aftermath = fleet.AftermathOfCreate(ctx, result)
		notes = []string{"The group is in state as tainted, so the next apply replaces it. After `terraform untaint`, the next apply completes it instead."}
	}
	if fleet.Failed(ctx, &r.Resource, diags, "create "+planned.describe(), result, err, notes...) && result.Outcome != deploy.Unfinished {
		return
	}
	planned.setMembers(result.Observed.Members())
	planned.encode(ctx, &resp.State.Raw, diags)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, privateState{Managed: managed, Fleet: new(fleet.StateOf(result))}, diags)
	r.Plans.CheckAddressAfterCreate(ctx, planned.App, diags)
}

// Update deploys the change. After a failure it keeps the prior attributes, so that the next plan shows the change again.
func (r *groupResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, planned := decode(ctx, req.State.Raw, diags), decode(ctx, req.Plan.Raw, diags)
	private := readPrivate(ctx, req.Private, prior, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}
	c := newChange(prior, planned, private)
	result := c.WithoutSteps()
	var err error
	if planned.Machines.IsUnknown() {
		result, err = r.Deployer.Deploy(ctx, c.request(framework.Update.Timeout(planned.Timeouts, deployTimeout)))
	}
	state := fleet.StateOf(result)
	if fleet.Failed(ctx, &r.Resource, diags, "deploy "+planned.describe(), result, err) {
		from, to := c.edit.Respelled()
		framework.SetPrivate(ctx, resp.Private, privateState{Managed: private.Managed, Fleet: new(state.Respelled(to, from))}, diags)
		return
	}
	if planned.Machines.IsUnknown() {
		planned.setMembers(result.Observed.Members())
		state.Snapshot = planned.fleet().Snapshot(result.Observed, state.Snapshot, planned.describer())
	}
	planned.encode(ctx, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, privateState{Managed: private.PlansToManage, Fleet: &state}, diags)
}

func (r *groupResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := decode(ctx, req.State.Raw, diags), framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	timeout := framework.Delete.Timeout(state.Timeouts, deployTimeout)
	request := fleet.DestroyRequest(state.fleet(), private.Fleet, configs{Edit: state.describer()}, state.Name.ValueString(), timeout)
	if private.Fleet == nil {
		request.Snapshot = state.assumedSnapshot()
	}
	var result deploy.Result
	err := r.DeleteUnique(state.uniqueName(), func() (err error) {
		result, err = r.Deployer.Destroy(ctx, request)
		return err
	})
	fleet.Failed(ctx, &r.Resource, diags, "destroy "+state.describe(), result, err)
	if result.Outcome == deploy.Unfinished && private.Fleet != nil {
		private.Fleet = new(fleet.StateOf(result))
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
}
