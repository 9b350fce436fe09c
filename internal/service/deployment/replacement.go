package deployment

import (
	"context"
	"errors"
	"fmt"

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
	App  string     `json:"app,omitempty"`
	Spec *plan.Spec `json:"spec,omitempty"`
}

// warnOfReplacement reports whether the plan moves the deployment to another app.
func (r *deploymentResource) warnOfReplacement(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, prior, planned model) bool {
	if req.State.Raw.IsNull() {
		r.WarnOfRename(ctx, req, resp, planned.uniqueName())
		return false
	}
	arguments := framework.ChangedArguments(req, "app")
	if len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		resp.Diagnostics.AddWarning(terms.Outage, "The plan destroys every machine of "+prior.describe()+" before it creates any, unless the resource has create_before_destroy. "+
			"Their volumes stay in that app. "+cause)
	}
	return len(arguments) > 0
}

// checkPredecessor is for the plan of a create. It refuses a replacement that would leave data behind. The plan
// of a tainted resource cannot be told from that of a new one, and must not keep a destroy from working, so it only warns.
func (r *deploymentResource) checkPredecessor(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, c change) {
	diags := &resp.Diagnostics
	next := successor{App: c.planned.App.ValueString(), Spec: &c.Spec}
	framework.NoteSuccessor(ctx, resp, next)
	former := framework.GetPrivate[privateState](ctx, req.Private, diags)
	isReplacement := former.Fleet != nil
	if !isReplacement {
		former.App = next.App
	}
	if next.App == "" || !isReplacement && (!c.hasMount() || r.Plans.ReplacesApp(next.App)) {
		return
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	refusals, _ := r.refusalsOf(ctx, next, former) // If Fly does not answer, the apply decides.
	if isReplacement {
		addRefusals(refusals, diags)
	} else {
		announceRefusals(refusals, diags)
	}
}

func (c change) hasMount() bool {
	for _, group := range c.Spec.Groups {
		if group.Mount != nil {
			return true
		}
	}
	return false
}

// refusalsOf returns what the create of a successor would refuse, or would leave behind, once the former deployment is gone.
func (r *deploymentResource) refusalsOf(ctx context.Context, next successor, former privateState) ([]plan.Refusal, error) {
	observe := func(app string, record plan.Record) (plan.Snapshot, error) {
		machines := deploy.Deployment(app)
		observed, err := r.Deployer.ObserveFor(ctx, machines, record, *next.Spec)
		var previous plan.Snapshot
		if former.Fleet != nil && app == former.App {
			previous = former.Fleet.Snapshot
		}
		return machines.Snapshot(observed, previous, configs{}), err
	}
	var record plan.Record
	if former.Fleet != nil {
		record = former.Fleet.Record
	}
	old, err := observe(former.App, record)
	if err != nil {
		return nil, err
	}
	if former.Fleet == nil {
		record = fleet.Found(old, next.Spec.DefaultGroup).Record
	}
	volumes := old.Volumes
	if next.App != former.App {
		volumes = nil
		// An app that does not exist yet has no volumes.
		if other, err := observe(next.App, plan.Record{}); err == nil {
			volumes = other.Volumes
		}
	}
	return plan.Replacement(old, record, volumes, *next.Spec), nil
}

// requireSafeReplacement is for a destroy. It returns an error if the create that follows would not get the data back.
func (r *deploymentResource) requireSafeReplacement(ctx context.Context, next successor, former privateState) error {
	if next.Spec == nil || next.App == "" {
		return nil
	}
	refusals, err := r.refusalsOf(ctx, next, former)
	if err = errors.Join(fly.IgnoreGone(err), plan.Plan{Refusals: refusals}.Err()); err != nil {
		return fmt.Errorf("no machine was destroyed, because the deployment that replaces them could not take over: %w", err)
	}
	return nil
}
