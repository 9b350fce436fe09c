package machine

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

const typeName = "fly_machine"

type machineResource struct {
	tfconv.Resource
	legacy.Migration
}

// NewResource is fly_machine.
func NewResource() resource.Resource { return newResource() }

func newResource() *machineResource {
	// A create in doubt has no ID at first.
	return &machineResource{tfconv.Resource{TypeName: typeName, MutableIdentity: true}, legacy.Migration{Of: typeName}}
}

func (r *machineResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan, values := layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Create.Bound(ctx, plan.Timeouts)
	defer cancel()

	app, goal, tag := plan.App.ValueString(), plan.goal(), deploy.NewTag()
	tfconv.Fill(&plan.Name, types.StringValue("tf-"+tag))
	config := layout().Build(values)
	machine, err := r.Deployer.Launch(ctx, deploy.Launch{App: app, Tag: tag, Request: fly.MachineRequest{
		Name: plan.Name.ValueString(), Region: plan.Region.ValueString(), Config: config,
		SkipLaunch: goal.State == fly.StateStopped || config.IsStandby(), MinSecretsVersion: values.SecretsVersion(),
	}})

	remembered := memory{Claimed: machineconfig.Claimed(configValues)}
	switch {
	case errors.Is(err, deploy.ErrInDoubt):
		remembered.PendingTag = tag
		tfconv.Failed(diags, "create "+plan.describe(), err, "It is in state as tainted. The next plan looks for it, and replaces it if it is there.")
	case r.CreateFailed(diags, plan.describe(), err):
		return
	default:
		machine, err = r.Deployer.AwaitLaunch(ctx, app, machine, goal)
		tfconv.Failed(diags, "bring up "+plan.describe(), err, taintNote(err))
		tfconv.Identity{App: app, ID: machine.ID}.Store(ctx, resp.Identity, diags)
	}
	plan.observed = observe(machine)
	machineconfig.FillMount(values, machine.Config)
	remembered.noteMount(machine.Config)
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	tfconv.Remember(ctx, resp.Private, remembered, diags)
}

func taintNote(err error) string {
	note := "Terraform has marked the machine as tainted, so the next apply replaces it."
	if _, definite := errors.AsType[*deploy.BootError](err); !definite {
		note += " If it was only slow, `terraform untaint` keeps it."
	}
	return note
}

func (r *machineResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	c := change{memory: tfconv.Recall[memory](ctx, req.Private, diags)}
	c.prior, c.priorValues = layout().Split(ctx, req.State.Raw, diags)
	c.plan, c.planValues = layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	c.prior.identity().Store(ctx, resp.Identity, diags)
	if diags.HasError() {
		return
	}

	outcome := deploy.Outcome{Applied: true}
	var err error
	if c.needsFly() {
		outcome, err = r.update(ctx, c)
	}
	state, values := c.prior, c.priorValues
	if outcome.Applied {
		state, values = c.plan, c.planValues
		c.memory.Claimed = machineconfig.Claimed(configValues)
	}
	now := c.prior.observed
	if outcome.Machine.ID != "" {
		now = observe(outcome.Machine)
	}
	if err != nil {
		state.observed = now
	}
	tfconv.Fill(&state.State, now.State)
	tfconv.Fill(&state.InstanceID, now.InstanceID)
	tfconv.Fill(&state.ImageDigest, now.ImageDigest)
	machineconfig.FillMount(values, outcome.Machine.Config)
	c.memory.Unproven = outcome.Unproven
	layout().Join(ctx, state, values, &resp.State.Raw, diags)
	tfconv.Remember(ctx, resp.Private, c.memory, diags)

	var notes []string
	if outcome.Applied && outcome.Unproven {
		notes = append(notes, "The machine has the new config, and state says so. Until it is seen to be healthy, each apply tries it again.")
	}
	tfconv.Failed(diags, "update "+c.prior.describe(), err, notes...)
}

func (r *machineResource) update(ctx context.Context, c change) (deploy.Outcome, error) {
	app, id := c.prior.App.ValueString(), c.prior.ID.ValueString()
	update := deploy.Change{
		Edit:              func(live fly.Config) { layout().Apply(live, c.priorValues, c.planValues) },
		Reboot:            machineconfig.NeedsNewSecrets(c.priorValues, c.planValues),
		MinSecretsVersion: c.planValues.SecretsVersion(),
		Goal:              c.plan.goal(),
		Unproven:          c.memory.Unproven,
		Timeout:           tfconv.Update.Limit(c.plan.Timeouts, tfconv.WriteTimeout),
	}
	if rollout, gated := c.plan.rollout(); gated {
		return r.Deployer.UpdateInTurn(ctx, app, id, rollout, update)
	}
	return r.Deployer.Update(ctx, app, id, update)
}

func (r *machineResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, values := layout().Split(ctx, req.State.Raw, diags)
	remembered := tfconv.Recall[memory](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfconv.Delete.Bound(ctx, state.Timeouts)
	defer cancel()

	id, err := r.idOf(ctx, state, remembered)
	if err == nil && machineconfig.HasItems(values, "mounts") {
		err = r.Deployer.NoteVacancy(ctx, state.App.ValueString(), id, state.Region.ValueString())
	}
	if err == nil {
		err = r.Deployer.Destroy(ctx, state.App.ValueString(), id)
	}
	tfconv.Failed(diags, "destroy "+state.describe(), fly.IgnoreGone(err))
}

// idOf settles a create whose outcome was not known. It gives fly.ErrGone if that made nothing.
func (r *machineResource) idOf(ctx context.Context, state model, remembered memory) (string, error) {
	if !state.ID.IsNull() {
		return state.ID.ValueString(), nil
	}
	if remembered.PendingTag == "" {
		return "", errors.New("it is not known whether its create happened; run again without -refresh=false, so that the plan looks for it")
	}
	machine, found, err := r.Deployer.FindLaunched(ctx, state.App.ValueString(), remembered.PendingTag)
	if err == nil && !found {
		err = fly.ErrGone
	}
	return machine.ID, err
}

func (r *machineResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.Import(ctx, req, resp, "id", "3d8d9016b25e89")
}
