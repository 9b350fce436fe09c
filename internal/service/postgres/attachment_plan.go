package postgres

import (
	"context"
	"errors"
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
	if framework.IsSet(plan.User) {
		plan.login().forbidDeletion(r.Plans, diags)
	}
	if framework.IsSet(plan.SecretName) {
		r.Plans.ClaimSecrets(ctx, req, plan.App.ValueString(), []string{plan.SecretName.ValueString()}, diags)
	}
	if req.State.Raw.IsNull() {
		framework.NoteSuccessor(ctx, resp, service.SecretsSuccessor{App: plan.App.ValueString(), Names: []string{plan.SecretName.ValueString()}})
		_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
		r.checkRotation(ctx, plan, attachmentModel{}, attachmentPrivate{MayHaveWritten: isReplacement}, diags)
		if replaced := r.Plans.Refreshed(plan.describeSecret()); replaced != nil {
			keepDuringMove(framework.Decode[attachmentModel](ctx, *replaced, diags), plan, r.Plans, diags)
		}
		return
	}
	prior, config := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Config, diags)
	keepDuringMove(prior, plan, r.Plans, diags)
	if len(framework.ChangedArguments(req, "app", "secret_name")) > 0 {
		return
	}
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

	r.checkRotation(ctx, plan, prior, private, diags)
	switch {
	case prior.isLeftAlone():
		diags.AddWarning("An imported secret will be overwritten", fmt.Sprintf("Fly does not show what %s holds. The apply sets it to the URL of the user %s and the database %s, "+
			"and restarts the app's machines if that changes it. To leave it alone, omit user and database.", plan.describeSecret(), plan.User, plan.Database))
	case changesURL || rotates || private.IsOutdated || private.OwesRestart:
		service.WarnOfDelivery(plan.describeSecret()+" gets a new URL", diags)
	}
	if private.LacksRecord || private.OwesRestart {
		plan.ID = types.StringUnknown() // This makes the plan an update that writes no secret.
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

// checkRotation refuses a plan that ends the password, if the new URL could not be written. For a create, prior is zero.
// It asks Fly again, since there may have been no refresh. What it cannot find out is left to the apply.
func (r *attachmentResource) checkRotation(ctx context.Context, plan, prior attachmentModel, private attachmentPrivate, diags *diag.Diagnostics) {
	login := plan.login()
	if private.ForeignDigest != "" {
		login.forbidRotation(r.Plans, framework.Explain(prior.foreignSecret()), diags)
		return
	}
	if !login.isRotated(r.Plans) || !framework.IsSet(plan.App) || !framework.IsSet(plan.SecretName) {
		return
	}
	r.Plans.Forbid(service.AppInTheWay(plan.App.ValueString()), rotationRefusal(
		"It also creates or replaces the app "+plan.App.ValueString()+", which exists and is not empty. Import the app, untaint it, or leave it out of -replace."), diags)
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	cluster, err := r.Postgres.Get(ctx, private.ref(plan.ClusterID))
	if err != nil {
		return
	}
	database := plan.Database.ValueString()
	if database != "" && !plan.Database.Equal(prior.Database) && r.Plans.Count("new database", login.cluster, database) == 0 {
		if _, _, err := r.Postgres.Database(private.ref(plan.ClusterID), database).Read(ctx); errors.Is(err, fly.ErrGone) {
			login.forbidRotation(r.Plans, "The cluster has no database named "+database+". Create it first, and rotate in a later apply.", diags)
		}
	}

	name := plan.SecretName.ValueString()
	live, err := r.Secrets.Get(ctx, plan.App.ValueString(), map[string]string{name: prior.SecretDigest.ValueString()}, prior.SecretsVersion.ValueInt64())
	digest := live[name].Digest
	isForeign := err == nil && digest != "" && digest != prior.SecretDigest.ValueString() && !private.MayHaveWritten
	if isForeign && !prior.App.IsNull() {
		isForeign = r.examine(ctx, prior, cluster, digest, &private) == nil && private.ForeignDigest != ""
	}
	if isForeign {
		login.forbidRotation(r.Plans, framework.Explain(plan.foreignSecret(), "If this resource is tainted, the plan cannot see that it set the secret. Run `terraform untaint` instead."), diags)
	}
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
	prior.login().forbidEnd(r.Plans, rotationRefusal("An imported attachment does not say whose password its secret has. Give it its user and its database."), diags)
	plan.User, plan.Database = prior.User, prior.Database
	if config.Pooled.IsNull() {
		plan.Pooled = prior.Pooled
	}
}
