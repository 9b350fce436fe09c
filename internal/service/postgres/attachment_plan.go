package postgres

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

func (r *attachmentResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, attachmentModel.describeSecret)
	if req.Plan.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	plan := framework.Decode[attachmentModel](ctx, req.Plan, diags)
	if framework.IsSet(plan.SecretName) {
		r.Plans.ClaimSecrets(ctx, req, plan.App.ValueString(), []string{plan.SecretName.ValueString()}, diags)
	}
	if req.State.Raw.IsNull() || len(framework.ChangedArguments(req, "app", "secret_name")) > 0 {
		return
	}
	prior, config := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Config, diags)
	private := framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	plan.ID, plan.SecretsVersion, plan.SecretDigest = plan.SecretName, prior.SecretsVersion, prior.SecretDigest

	if prior.isLeftAlone() && (config.User.IsNull() || config.Database.IsNull()) {
		r.planToLeaveAlone(prior, config, private, &plan, diags)
		diags.Append(resp.Plan.Set(ctx, plan)...)
		return
	}
	changesURL := len(framework.ChangedArguments(req, "cluster_id", "database", "user", "pooled")) > 0
	rotates := private.AwaitsPassword || plan.login().getsNewPassword(r.Plans) || !plan.PasswordVersion.Equal(prior.PasswordVersion)
	if !changesURL && !rotates && !private.IsOutdated {
		rotates = !plan.login().noteKeptPassword(r.Plans)
	}
	if changesURL || rotates || private.IsOutdated {
		plan.SecretsVersion, plan.SecretDigest = types.Int64Unknown(), types.StringUnknown()
	}

	endsPassword := plan.login().isRotated(r.Plans) || !plan.PasswordVersion.Equal(prior.PasswordVersion)
	switch {
	case endsPassword && private.ForeignDigest != "":
		diags.AddError(cannotRotate, "No password was changed, because the new one could not be written. "+framework.Explain(prior.foreignSecret()))
	case prior.isLeftAlone():
		diags.AddWarning("An imported secret will be overwritten", fmt.Sprintf("Fly does not show what %s holds. The apply sets it to the URL of the user %s and the database %s, "+
			"and restarts the app's machines if that changes it. To leave it alone, omit user and database.", plan.describeSecret(), plan.User, plan.Database))
	case changesURL || rotates || private.IsOutdated || private.OwesRestart:
		diags.AddWarning("The app's machines will restart", fmt.Sprintf("If %s gets a new URL, the apply restarts the app's machines with it, one at a time in each group. "+
			"A group with a single machine is down for that moment.", plan.describeSecret()))
	}
	if private.LacksRecord || private.OwesRestart {
		plan.ID = types.StringUnknown() // This makes the plan an update that writes no secret.
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

// planToLeaveAlone is for a secret that was imported, and whose user or database the configuration omits.
func (r *attachmentResource) planToLeaveAlone(prior, config attachmentModel, private attachmentPrivate, plan *attachmentModel, diags *diag.Diagnostics) {
	const title = "The attachment needs user and database"
	advice := fmt.Sprintf("Fly does not show what %s held when it was imported, so the provider does not guess. "+
		"To have it written, give both user and database. Fly's defaults are %q and %q.", prior.describeSecret(), fly.DefaultPostgresUser, fly.DefaultDatabase)
	if !config.User.IsNull() || !config.Database.IsNull() || !plan.ClusterID.Equal(prior.ClusterID) {
		diags.AddError(title, advice)
		return
	}
	if private.IsOutdated {
		diags.AddWarning(title, "The secret has been removed. "+advice)
	}
	noteUnknownUser(r.Plans, prior.ClusterID.ValueString(), diags)
	plan.User, plan.Database = prior.User, prior.Database
	if config.Pooled.IsNull() {
		plan.Pooled = prior.Pooled
	}
}
