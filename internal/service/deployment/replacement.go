package deployment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// A replacement destroys the machines first, and its create knows nothing of them. So the plan of each
// create notes what it wants, and a destroy that finds such a note first makes sure that no data is left behind.

// successor is the note. It is zero if no create follows.
type successor struct {
	IsPlanned bool `json:"planned,omitempty"`
	// App is empty, and Spec is nil, while it is not known.
	App  string     `json:"app,omitempty"`
	Spec *plan.Spec `json:"spec,omitempty"`
}

// warnOfReplacement reports whether the plan moves the deployment to another app.
func (r *deploymentResource) warnOfReplacement(req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, prior model) bool {
	arguments := framework.ChangedArguments(req, "app")
	if req.State.Raw.IsNull() || len(arguments) == 0 {
		return false
	}
	cause, _ := framework.ReplacementCause(req, arguments)
	resp.Diagnostics.AddWarning(terms.Outage, "The plan destroys every machine of "+prior.describe()+" before it creates any, unless the resource has create_before_destroy. "+
		"Their volumes stay in that app. "+cause)
	return true
}

// checkPredecessor is for the plan of a create. It refuses a replacement that would leave data behind. The plan of a
// tainted resource cannot be told from that of a new one, and must not keep a destroy from working, so it only warns.
// spec is nil if the configuration's text is not known.
func (r *deploymentResource) checkPredecessor(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, planned model, spec *plan.Spec) {
	diags := &resp.Diagnostics
	next := successor{IsPlanned: true, App: planned.App.ValueString(), Spec: spec}
	framework.NoteSuccessor(ctx, resp, next)
	former := framework.GetPrivate[privateState](ctx, req.Private, diags)
	isReplacement := former.Fleet != nil
	if !isReplacement {
		former.App = next.App
	}
	var refusals []plan.Refusal
	if isReplacement || r.mayConcernData(ctx, next) {
		ctx, cancel := r.Plans.WithLookupTimeout(ctx)
		defer cancel()
		refusals, _ = r.refusalsOf(ctx, next, former) // If Fly does not answer, the apply decides.
	}
	if isReplacement || diags.HasError() {
		addRefusals(refusals, diags)
	} else {
		announceRefusals(refusals, diags)
	}
}

// mayConcernData reports whether a create mounts a volume, or its app has a machine that does.
func (r *deploymentResource) mayConcernData(ctx context.Context, next successor) bool {
	if next.App == "" || r.Plans.ReplacesApp(next.App) {
		return false
	}
	machines, _ := r.Plans.Machines(ctx, next.App)
	return next.Spec != nil && slices.ContainsFunc(next.Spec.Groups, func(group plan.Group) bool { return group.Mount != nil }) ||
		slices.ContainsFunc(machines, func(live fly.Machine) bool { return live.MountedVolumeID() != "" })
}

// refusalsOf returns what the create of a successor would refuse, or would leave behind, once the former deployment is gone.
func (r *deploymentResource) refusalsOf(ctx context.Context, next successor, former privateState) ([]plan.Refusal, error) {
	var state fleet.State
	if former.Fleet != nil {
		state = *former.Fleet
	}
	var spec plan.Spec
	if next.Spec != nil {
		spec = *next.Spec
	}
	observe := func(app string, known fleet.State) (plan.Snapshot, error) {
		machines := deploy.Deployment(app)
		observed, err := r.Deployer.ObserveFor(ctx, machines, known.Record, spec)
		return machines.Snapshot(observed, known.Snapshot, configs{}), err
	}
	old, err := observe(former.App, state)
	if err != nil {
		return nil, err
	}
	if former.Fleet == nil {
		state = fleet.Found(old, spec.DefaultGroup)
	}
	if next.Spec == nil || next.App == "" {
		return plan.UnknownReplacement(old, state.Record), nil
	}
	volumes := old.Volumes
	if next.App != former.App {
		other, _ := observe(next.App, fleet.State{}) // An app that does not exist yet has no volumes.
		volumes = other.Volumes
	}
	return plan.Replacement(old, state.Record, volumes, spec), nil
}

// requireSafeReplacement is for a destroy. It returns an error if the create that follows would not get the data back.
func (r *deploymentResource) requireSafeReplacement(ctx context.Context, next successor, former privateState) error {
	if !next.IsPlanned {
		return nil
	}
	refusals, err := r.refusalsOf(ctx, next, former)
	if err = errors.Join(fly.IgnoreGone(err), plan.Plan{Refusals: refusals}.Err()); err != nil {
		return fmt.Errorf("no machine was destroyed, because the deployment that replaces them could not take over: %w", err)
	}
	return nil
}
