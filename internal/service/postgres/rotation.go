package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// No apply may end a password that an attachment has given to an app, unless it also delivers the new one.
// Terraform plans an attachment after the user that it refers to, so the user's plan leaves a note for it.
// An attachment that does not refer to its user may be planned first, and then the user's plan is refused.

// login is a user of a cluster. A part that is not known is empty.
type login struct{ cluster, user string }

func (m userModel) login() login { return login{m.ClusterID.ValueString(), m.Name.ValueString()} }

func (m attachmentModel) login() login { return login{m.ClusterID.ValueString(), m.User.ValueString()} }

// anyUser stands for every user of the cluster, as the login of an imported attachment does.
func (l login) anyUser() login { return login{cluster: l.cluster} }

const cannotRotate = "The app would keep a dead password"

// noteNewPassword is for a plan that creates a user, or rotates its password.
func (l login) noteNewPassword(plans *service.Plans, diags *diag.Diagnostics) {
	plans.Note("new password", l.cluster, l.user)
	if plans.Count("kept password", l.cluster, l.user) > 0 {
		diags.AddError(cannotRotate, fmt.Sprintf("The plan gives the user %s a new password, and an attachment that names the user does not refer to this resource. "+
			"In that attachment, write:\n\n  user = fly_postgres_user.NAME.name", l.user))
	}
}

func (l login) getsNewPassword(plans *service.Plans) bool {
	return plans.Count("new password", l.cluster, l.user) > 0
}

// noteKeptPassword is for the plan of an attachment that writes nothing. It reports false if the password changes after all.
func (l login) noteKeptPassword(plans *service.Plans) bool {
	plans.Note("kept password", l.cluster, l.user)
	return !l.getsNewPassword(plans)
}

// noteRotation is for a plan that ends a user's password.
func (l login) noteRotation(plans *service.Plans, diags *diag.Diagnostics) {
	plans.Note("rotation", l.cluster, l.user)
	plans.Announce(l.rotation(), diags)
	plans.Announce(l.anyUser().rotation(), diags)
}

// noteDeletion is for a plan that destroys a user's resource. That leaves Fly's own user as it is.
func (l login) noteDeletion(plans *service.Plans, diags *diag.Diagnostics) {
	if l.user != fly.DefaultPostgresUser {
		plans.Announce(l.deletion(), diags)
		plans.Announce(l.anyUser().deletion(), diags)
	}
}

func (l login) isRotated(plans *service.Plans) bool {
	return plans.Count("rotation", l.cluster, l.user) > 0
}

// rotation is the event of a plan that ends the password.
func (l login) rotation() service.Event { return service.NewEvent("password ended", l.cluster, l.user) }

// forbidRotation refuses a plan that ends the password, for a reason in whole sentences.
func (l login) forbidRotation(plans *service.Plans, reason string, diags *diag.Diagnostics) {
	plans.Forbid(l.rotation(), rotationRefusal(reason), diags)
}

func rotationRefusal(reason string) diag.Diagnostic {
	return diag.NewErrorDiagnostic(cannotRotate, "The plan would end a password, and could not give the app a new one. "+reason)
}

// deletion is the event of a plan that destroys the user, or replaces it with one of another name or cluster.
func (l login) deletion() service.Event { return service.NewEvent("user deleted", l.cluster, l.user) }

// forbidDeletion is for the plan of an attachment that stays.
func (l login) forbidDeletion(plans *service.Plans, diags *diag.Diagnostics) {
	plans.Forbid(l.deletion(), diag.NewErrorDiagnostic(cannotRotate, fmt.Sprintf("The plan deletes the user %s, whom an attachment still names. "+
		"Keep the user's resource, or first apply the attachment with another user. To stop managing the user and keep it, use a `removed` block with destroy = false.", l.user)), diags)
}

// forbidEnd refuses a plan that ends the password in either way.
func (l login) forbidEnd(plans *service.Plans, refusal diag.Diagnostic, diags *diag.Diagnostics) {
	plans.Forbid(l.rotation(), refusal, diags)
	plans.Forbid(l.deletion(), refusal, diags)
}

// noteSuccessor is for a plan that replaces the user with one that an attachment can follow in the same apply.
func (l login) noteSuccessor(next login, plans *service.Plans) {
	plans.Note("successor", l.cluster, l.user, next.cluster, next.user)
}

// keepDuringMove is for the plan of an attachment that may get another cluster, user or database, or wait for its database to be created.
// Terraform would end the former password first, and what the attachment moves to may come late or never.
func keepDuringMove(prior, plan attachmentModel, plans *service.Plans, diags *diag.Diagnostics) {
	held, whose := prior.login(), "the user "+prior.User.ValueString()
	if prior.isLeftAlone() {
		// Only the configuration says what an imported secret holds, and it does so only for the same cluster.
		prior.User, prior.Database, whose = plan.User, plan.Database, "a user that the imported secret may name"
	}
	from, to := prior.login(), plan.login()
	keepsDatabase := plan.Database.Equal(prior.Database) && plans.Count("new database", from.cluster, plan.Database.ValueString()) == 0
	if keepsDatabase && (from == to || plans.Count("successor", from.cluster, from.user, to.cluster, to.user) > 0) {
		return
	}
	refusal := diag.NewErrorDiagnostic(cannotRotate, fmt.Sprintf("The plan gives an attachment another cluster or user, or a new database. It also ends the password of %s, "+
		"which the app needs until that has worked. Change the attachment first, and leave that user as it is. "+
		"Rotate, replace or delete the user in a later apply.", whose))
	held.forbidEnd(plans, refusal, diags)
}

// warnOfOtherHolders names the apps that may have a password that the plan ends. It cannot refuse: Fly does not say
// which user an app has, and Terraform plans the attachments later, so that one that is missing does not show.
func (r *userResource) warnOfOtherHolders(ctx context.Context, ref postgres.Ref, user userModel, diags *diag.Diagnostics) {
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	cluster, err := r.Postgres.Get(ctx, ref)
	if err != nil {
		return
	}
	var apps []string
	for _, app := range cluster.AttachedApps {
		apps = append(apps, app.Name)
	}
	holders := "No app is attached to its cluster, " + cluster.Name + "."
	if len(apps) > 0 {
		holders = "These apps are attached to its cluster: " + strings.Join(apps, ", ") + "."
	}
	diags.AddWarning("The password of the user "+user.Name.ValueString()+" will stop working", holders+
		" Each app whose fly_postgres_attachment is changed by this plan gets the new password, and needs nothing more. "+
		"If another app has this user, first import an attachment for it, and give that user and database.")
}
