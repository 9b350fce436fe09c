package machine

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

const typeName = "fly_machine"

// generatedNamePrefix begins the name of a machine whose configuration gives none.
const generatedNamePrefix = "tf-"

var keys = service.KeysInApp(service.Key{Attribute: "id", Description: "The machine's ID.", Example: "3d8d9016b25e89"})

type machineResource struct {
	service.Keyed
	legacy.Migration
}

var (
	_ resource.ResourceWithConfigure      = (*machineResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*machineResource)(nil)
	_ resource.ResourceWithImportState    = (*machineResource)(nil)
	_ resource.ResourceWithIdentity       = (*machineResource)(nil)
	_ resource.ResourceWithValidateConfig = (*machineResource)(nil)
	_ list.ListResourceWithConfigure      = (*machineResource)(nil)
	_ resource.ResourceWithUpgradeState   = (*machineResource)(nil)
	_ resource.ResourceWithMoveState      = (*machineResource)(nil)
)

// NewResource is fly_machine.
func NewResource() resource.Resource { return newResource() }

func newResource() *machineResource {
	// The identity is mutable because a create whose outcome is unknown has no ID at first.
	return &machineResource{
		service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice, MutableIdentity: true}, Keys: keys},
		legacy.Migration{TypeName: typeName},
	}
}

func (r *machineResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan, values := layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	requestCtx := ctx
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()

	app, createID := plan.App.ValueString(), lifecycle.NewID()
	framework.SetIfUnknown(&plan.Name, types.StringValue(generatedNamePrefix+createID))
	config := layout().ToAPI(values)
	if rollout := plan.rollout(); rollout != nil {
		config.SetMetadata(lifecycle.RolloutKey, rollout.Group)
	}
	lifecycle.RecordMinSecretsVersion(config, values.SecretsVersion())
	spec := lifecycle.Spec{App: app, CreateID: createID, ConfigHash: configHash(req.Config.Raw), Request: fly.MachineRequest{
		Name: plan.Name.ValueString(), Region: plan.Region.ValueString(), Config: config,
		SkipLaunch: plan.desiredState() == fly.StateStopped || config.IsStandby(), MinSecretsVersion: values.SecretsVersion(),
	}}
	var machine fly.Machine
	err := r.CreateUnique(ctx, plan.uniqueName(), func() (err error) {
		machine, err = r.Machines.Create(ctx, spec)
		return err
	})

	private := privateState{Managed: machineconfig.Managed(configValues)}
	switch {
	case errors.Is(err, retry.ErrOutcomeUnknown):
		private.PendingCreateID, private.HiddenUntil = createID, r.Machines.HiddenUntil()
		r.Failed(diags, "create "+plan.describe(), err, "It is in state as tainted. The next plan looks for it, and replaces it if it is there.")
	case r.CreateFailed(diags, plan.describe(), err):
		return
	default:
		hiddenUntil := r.Machines.HiddenUntil()
		machine, err = r.Machines.AwaitCreated(ctx, app, machine, plan.desiredState(), lifecycle.Health{WaitFor: plan.waitFor()})
		if _, wasSeen := errors.AsType[*lifecycle.BootError](err); err != nil && !wasSeen {
			private.HiddenUntil = hiddenUntil
		}
		r.Failed(diags, "bring up "+plan.describe(), err, append([]string{taintNote(err)}, r.Logs.Quote(requestCtx, err)...)...)
		// After terraform untaint, the next apply must still see it healthy.
		private.AwaitingHealth = err != nil && plan.desiredState() != fly.StateStopped && !config.IsStandby()
	}
	plan.computed = computedFromAPI(machine)
	machineconfig.FillMount(values, machine.Config)
	private.noteMount(machine.Config)
	layout().Join(ctx, plan, values, &resp.State.Raw, diags)
	r.StoreIdentity(ctx, resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
	r.Plans.CheckAddressAfterCreate(requestCtx, plan.App, diags)
}

func taintNote(err error) string {
	note := "Terraform has marked the machine as tainted, so the next apply replaces it."
	if _, definite := errors.AsType[*lifecycle.BootError](err); !definite {
		note += " If it was only slow, `terraform untaint` keeps it."
	}
	return note
}

func (r *machineResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	c := change{private: framework.GetPrivate[privateState](ctx, req.Private, diags)}
	c.prior, c.priorValues = layout().Split(ctx, req.State.Raw, diags)
	c.plan, c.planValues = layout().Split(ctx, req.Plan.Raw, diags)
	_, configValues := layout().Split(ctx, req.Config.Raw, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if diags.HasError() {
		return
	}

	state, values := c.prior, c.priorValues
	c.leaveOmittedAlone()
	result := deploy.MachineResult{Applied: true}
	var err error
	if c.needsAPICall() {
		result, err = r.update(ctx, c)
	}
	if result.Applied {
		state, values = c.plan, c.planValues
		c.private.Managed, c.private.IsImported = machineconfig.Managed(configValues), false
	}
	now := c.prior.computed
	if result.Machine.ID != "" {
		now = computedFromAPI(result.Machine)
	}
	if err != nil {
		state.computed = now
	}
	framework.SetIfUnknown(&state.State, now.State)
	framework.SetIfUnknown(&state.InstanceID, now.InstanceID)
	framework.SetIfUnknown(&state.ImageDigest, now.ImageDigest)
	machineconfig.FillMount(values, result.Machine.Config)
	c.private.AwaitingHealth = result.AwaitingHealth
	layout().Join(ctx, state, values, &resp.State.Raw, diags)
	framework.SetPrivate(ctx, resp.Private, c.private, diags)

	if result.IsUnproved {
		diags.AddWarning(service.NotTried, "The machine "+c.prior.Name.ValueString()+" is stopped, and Fly's proxy would not start it, "+
			"so its new config has not been seen to work. Start it to try the config.")
	}
	var notes []string
	if result.Aftermath != "" {
		notes = append(notes, result.Aftermath)
	}
	if result.Applied && result.AwaitingHealth {
		notes = append(notes, "The machine has the new config, and state records it. Until it is seen to be healthy, each apply tries it again.")
	}
	r.Failed(diags, "update "+c.prior.describe(), err, append(notes, r.Logs.Quote(ctx, err)...)...)
}

func (r *machineResource) update(ctx context.Context, c change) (deploy.MachineResult, error) {
	timeout := framework.Update.Timeout(c.plan.Timeouts, framework.WriteTimeout)
	run, err := r.Deployer.LockMachine(ctx, c.prior.App.ValueString(), c.prior.ID.ValueString(), c.plan.rollout(), timeout)
	if err != nil {
		return deploy.MachineResult{AwaitingHealth: c.private.AwaitingHealth}, err
	}
	defer run.Unlock(ctx)
	config := run.Machine().PinnedConfig()
	layout().Apply(config, c.priorValues, c.planValues)
	layout().NoteAddedFields(config, c.priorValues, c.planValues)
	return run.Update(ctx, deploy.MachineSpec{
		Config: config, State: c.plan.desiredState(), WaitFor: c.plan.waitFor(), AwaitingHealth: c.private.AwaitingHealth,
		Reboot: machineconfig.NeedsNewSecrets(c.priorValues, c.planValues), MinSecretsVersion: c.planValues.SecretsVersion(),
	})
}

func (r *machineResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, values := layout().Split(ctx, req.State.Raw, diags)
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	id, err := r.idOf(ctx, state, private)
	if err == nil {
		// The destroy of a tainted machine gets no private state, so only its state tells that it may be new.
		err = fly.IgnoreGone(r.Machines.AwaitVisible(ctx, state.App.ValueString(), id, fly.State(state.State.ValueString())))
	}
	if err == nil {
		next := framework.Successor[successor](ctx, req, resp)
		handover := lifecycle.Handover{Region: state.Region.ValueString(), KeepsName: next.Name == state.Name.ValueString()}
		if !handover.KeepsName {
			handover.VolumeName, handover.ConfigHash = next.VolumeName, next.ConfigHash
		}
		// A successor that has left a note comes after this destroy.
		if strings.HasPrefix(state.Name.ValueString(), generatedNamePrefix) && next.VolumeName == "" {
			handover.UnnamedMount = mountedName(values)
		}
		err = r.DeleteUnique(state.uniqueName(), func() error { return r.Machines.DestroyAndHandOver(ctx, state.App.ValueString(), id, handover) })
	}
	r.Failed(diags, "destroy "+state.describe(), fly.IgnoreGone(err))
}

// idOf returns the machine's ID. After a create whose outcome was unknown it searches for the machine,
// and returns fly.ErrGone if none was created.
func (r *machineResource) idOf(ctx context.Context, state model, private privateState) (string, error) {
	if !state.ID.IsNull() {
		return state.ID.ValueString(), nil
	}
	if private.PendingCreateID == "" {
		return "", errors.New("it is not known whether its create happened; run again without -refresh=false, so that the plan looks for it")
	}
	machine, found, err := r.Machines.FindByCreateID(ctx, state.App.ValueString(), private.PendingCreateID)
	if err == nil && !found {
		err = fly.ErrGone
	}
	return machine.ID, err
}
