package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/app"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// successor is the note that the plan of a create leaves for the Delete of the app that it may replace.
type successor struct {
	Name          string `json:"name"`
	NameIsUnknown bool   `json:"name_is_unknown,omitempty"`
}

func (s successor) isPlanned() bool { return s != successor{} }

// advice returns what to try after an error that is particular to an app.
func advice(err error) string {
	if errors.Is(err, lifecycle.ErrNotEmpty) {
		return "Terraform has not planned to replace these, and would keep them in state. Nothing was deleted. " +
			"If the app is tainted, `terraform untaint` keeps it. To start afresh, run `terraform destroy -target` on the app, and then apply."
	}
	return ""
}

// checkSuccessor refuses to delete an app whose contents would stay in state.
func (r *appResource) checkSuccessor(ctx context.Context, state model, next successor) error {
	switch name := state.Name.ValueString(); {
	case next.Name == name:
		return r.Apps.RequireEmpty(ctx, name, state.SharedIP.ValueString())
	case next.NameIsUnknown:
		// Whatever refers to the name is gone by now. This may be a real rename, which flyctl's machines must not stop.
		return r.Apps.RequireNoMachineWith(ctx, name, machine.CreateIDKey)
	}
	return nil
}

// warnIfExists warns of a new app whose name belongs to an app that holds something.
func (r *appResource) warnIfExists(ctx context.Context, resp *resource.ModifyPlanResponse, plan model) {
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	name := plan.Name.ValueString()
	if _, err := r.Client.GetApp(ctx, name); err != nil {
		return
	}
	if contents, err := r.Apps.Contents(ctx, name, ""); err == nil && contents.Machines+contents.Volumes+contents.Secrets > 0 {
		r.Plans.Announce(service.AppInTheWay(name), &resp.Diagnostics)
		resp.Diagnostics.AddAttributeWarning(path.Root("name"), "The app exists already", fmt.Sprintf(
			"The app %s holds %s, so the apply can neither create nor replace it while those remain. Import it or, if it is tainted, run `terraform untaint`.", name, contents))
	}
}

// checkReplacement says what goes with an app whose name changes, or is not known until apply.
func (r *appResource) checkReplacement(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, prior model) {
	r.Plans.Announce(service.AppDeleted(prior.Name.ValueString()), &resp.Diagnostics)
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	contents, err := r.Apps.Contents(ctx, prior.Name.ValueString(), prior.SharedIP.ValueString())
	if err != nil || contents.String() == "" {
		return
	}
	at := path.Root("name")
	cause, onlyUnknown := framework.ReplacementCause(req, path.Paths{at})
	if onlyUnknown && contents.Volumes > 0 {
		// A volume is not replaced for an unknown value, so it would still be there.
		resp.Diagnostics.AddAttributeError(at, "Cannot replace "+prior.describe(),
			"The app holds volumes, so the apply would destroy its other resources, and then fail. "+cause)
		return
	}
	if prior.ForceDestroy.ValueBool() && contents.Volumes > 0 {
		// With -target, Terraform does not plan the volumes at all, so nothing tells whether one is protected.
		resp.Diagnostics.AddAttributeError(at, "Cannot replace "+prior.describe(), "The app holds volumes, "+
			"and force_destroy applies only to a destroy. "+
			"To lose their data, put the name back, run `terraform destroy -target` on the app, and then change the name. "+cause)
		return
	}
	resp.Diagnostics.AddAttributeWarning(at, "Replacing an app deletes everything in it", fmt.Sprintf(
		"The plan replaces %s, which holds %s. Fly deletes all of that with the app, whether or not Terraform manages it. %s", prior.describe(), contents, cause))
}
