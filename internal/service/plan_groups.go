package service

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// NoteGroups records the process groups that have machines once a deployment's plan has been applied.
func (p *Plans) NoteGroups(app string, groups plan.Later[[]string]) { p.groups.Get(app).Store(&groups) }

// CheckGroup is for what needs a deployment's machines. It refuses a process_group that has none. That argument may be null.
func (p *Plans) CheckGroup(ctx context.Context, app, group types.String, diags *diag.Diagnostics) {
	if !framework.IsSet(app) {
		return
	}
	groups := p.groups.Get(app.ValueString()).Load()
	isPlanned := groups != nil
	if !isPlanned {
		machines, err := p.Machines(ctx, app.ValueString())
		groups = &plan.Later[[]string]{Value: deploy.MembersAmong(machines).Groups(), IsUnknown: err != nil}
	}
	switch {
	case groups.IsUnknown:
	case len(groups.Value) == 0 && isPlanned:
		diags.AddAttributeError(path.Root("app"), "The app has no deployed machine", "This needs one, and the deployment's plan leaves none. Give a group a machine in scale.")
	case len(groups.Value) == 0:
		diags.AddAttributeWarning(path.Root("app"), "The app has no deployed machine", "This needs one. "+NotDeployedAdvice)
	case framework.IsSet(group):
		if err := deploy.RequireGroup(app.ValueString(), group.ValueString(), groups.Value); err != nil {
			diags.AddAttributeError(path.Root("process_group"), "Unknown process group", framework.Explain(err, NotDeployedAdvice))
		}
	}
}

// NotDeployedAdvice says how to come after a deployment.
const NotDeployedAdvice = "If this apply creates the machines, write app = fly_deployment.NAME.app, so that the deploy comes first."
