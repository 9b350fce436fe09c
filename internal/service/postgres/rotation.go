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

const (
	cannotRotate    = "The app would keep a dead password"
	changeUserLater = "leave that user as it is. Rotate, replace or delete the user in a later apply."
	anyCluster      = "*"
)

// passwordEnds is the event of a plan that rotates or deletes any user of a cluster.
func passwordEnds(cluster string) service.Event {
	return service.NewEvent("some password ended", cluster)
}

// announceEnd announces the user's rotation or deletion, also to the attachments that do not know whose password they have.
func (l login) announceEnd(end service.Event, plans *service.Plans, diags *diag.Diagnostics) {
	for _, event := range []service.Event{end, passwordEnds(l.cluster), passwordEnds(anyCluster)} {
		plans.Announce(event, diags)
	}
}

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
	l.announceEnd(l.rotation(), plans, diags)
}

// noteDeletion is for a plan that destroys a user's resource. That leaves Fly's own user as it is.
func (l login) noteDeletion(plans *service.Plans, diags *diag.Diagnostics) {
	if l.user != fly.DefaultPostgresUser {
		l.announceEnd(l.deletion(), plans, diags)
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

// noteSuccessor is for a plan that replaces the user with one that an attachment can follow in the same apply.
func (l login) noteSuccessor(next login, plans *service.Plans) {
	plans.Note("successor", l.cluster, l.user, next.cluster, next.user)
}

// keepHeldPassword is for the plan of an attachment that is in state. Terraform ends a password before the attachment writes another,
// and that write may come late or never if it is the first after an import, or if it is for another cluster, user, database or secret.
func keepHeldPassword(prior, plan attachmentModel, plans *service.Plans, diags *diag.Diagnostics) {
	from, to := prior.login(), plan.login()
	if prior.User.IsNull() {
		plans.Forbid(passwordEnds(from.cluster), rotationRefusal("An imported attachment does not say whose password its secret has. "+
			"First apply it with its user and its database, and "+changeUserLater), diags)
		return
	}
	keepsDatabase := plan.Database.Equal(prior.Database) && plans.Count("new database", from.cluster, plan.Database.ValueString()) == 0
	keepsUser := from == to || plans.Count("successor", from.cluster, from.user, to.cluster, to.user) > 0
	if keepsDatabase && keepsUser && plan.SecretName.Equal(prior.SecretName) {
		return
	}
	refusal := diag.NewErrorDiagnostic(cannotRotate, fmt.Sprintf("The plan gives an attachment another cluster, user or secret_name, or a new database. "+
		"It also ends the password of the user %s, which the app needs until that has worked. Change the attachment first, and %s", from.user, changeUserLater))
	plans.Forbid(from.rotation(), refusal, diags)
	plans.Forbid(from.deletion(), refusal, diags)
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
