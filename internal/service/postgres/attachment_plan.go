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
	plan.login().forbidDeletion(r.Plans, diags)
	if framework.IsSet(plan.SecretName) {
		r.Plans.ClaimSecrets(ctx, req, plan.App.ValueString(), []string{plan.SecretName.ValueString()}, diags)
	}
	if req.State.Raw.IsNull() {
		framework.NoteSuccessor(ctx, resp, service.SecretsSuccessor{App: plan.App.ValueString(), Names: []string{plan.SecretName.ValueString()}})
		if _, isReplacement := framework.Predecessor[struct{}](ctx, req, diags); !isReplacement {
			r.keepIfSecretExists(ctx, plan, diags)
		}
		r.checkRotation(ctx, plan, attachmentModel{}, attachmentPrivate{}, diags)
		return
	}
	prior, config := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Config, diags)
	keepHeldPassword(prior, plan, r.Plans, diags)
	isLeftAlone := prior.isLeftAlone() && (config.User.IsNull() || config.Database.IsNull())
	if isLeftAlone && (!config.User.IsNull() || !config.Database.IsNull() || len(framework.ChangedArguments(req, "cluster_id", "app", "secret_name")) > 0) {
		diags.AddError(needsLogin, prior.adviceToGiveLogin())
		return
	}
	if len(framework.ChangedArguments(req, "app", "secret_name")) > 0 {
		return
	}
	private := framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	plan.ID, plan.SecretsVersion, plan.SecretDigest = plan.SecretName, prior.SecretsVersion, prior.SecretDigest

	if isLeftAlone {
		planToLeaveAlone(prior, config, private, &plan, diags)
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

	if prior.App.IsNull() {
		return
	}
	name := plan.SecretName.ValueString()
	live, err := r.Secrets.Get(ctx, plan.App.ValueString(), map[string]string{name: prior.SecretDigest.ValueString()}, prior.SecretsVersion.ValueInt64())
	digest := live[name].Digest
	hasChanged := err == nil && digest != "" && digest != prior.SecretDigest.ValueString() && !private.MayHaveWritten
	if hasChanged && r.examine(ctx, prior, cluster, digest, &private) == nil && private.ForeignDigest != "" {
		login.forbidRotation(r.Plans, framework.Explain(plan.foreignSecret()), diags)
	}
}

// keepIfSecretExists is for the plan of a create. The secret exists if the attachment is tainted, has left state, or is somebody else's.
// Nothing then says whose password the app has, nor of which cluster.
func (r *attachmentResource) keepIfSecretExists(ctx context.Context, plan attachmentModel, diags *diag.Diagnostics) {
	if !framework.IsSet(plan.App) || !framework.IsSet(plan.SecretName) {
		return
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	live, _ := r.Secrets.List(ctx, plan.App.ValueString(), 0)
	if _, exists := live.Digests()[plan.SecretName.ValueString()]; exists {
		r.Plans.Forbid(passwordEnds(anyCluster), rotationRefusal("It creates an attachment for "+plan.describeSecret()+", which exists, and may hold that password. "+
			"If the attachment is tainted, run `terraform untaint`. Otherwise apply or import it first, and "+changeUserLater), diags)
	}
}

const needsLogin = "The attachment needs user and database"

func (m attachmentModel) adviceToGiveLogin() string {
	return fmt.Sprintf("Fly does not show what %s held when it was imported, so the provider does not guess. "+
		"To have it written, give both user and database. Fly's defaults are %q and %q.", m.describeSecret(), fly.DefaultPostgresUser, fly.DefaultDatabase)
}

// planToLeaveAlone is for a secret that was imported, and whose user and database the configuration omits.
func planToLeaveAlone(prior, config attachmentModel, private attachmentPrivate, plan *attachmentModel, diags *diag.Diagnostics) {
	if private.IsOutdated {
		diags.AddWarning(needsLogin, "The secret has been removed. "+prior.adviceToGiveLogin())
	}
	plan.User, plan.Database = prior.User, prior.Database
	if config.Pooled.IsNull() {
		plan.Pooled = prior.Pooled
	}
}
