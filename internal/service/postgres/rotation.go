package postgres

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// No apply may end a password that an attachment has given to an app, unless it also delivers the new one.
// Terraform plans an attachment after the user that it refers to, so the user's plan leaves a note for it.
// An attachment that does not refer to its user may be planned first, and then the user's plan is refused.

// login is a user of a cluster. A part that is not known is empty.
type login struct{ cluster, user string }

func (m userModel) login() login { return login{m.ClusterID.ValueString(), m.Name.ValueString()} }

func (m attachmentModel) login() login { return login{m.ClusterID.ValueString(), m.User.ValueString()} }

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
	plans.Note("rotation in cluster", l.cluster)
	refuseUnknownUser(plans, l.cluster, diags)
}

func (l login) isRotated(plans *service.Plans) bool {
	return plans.Count("rotation", l.cluster, l.user) > 0
}

// noteUnknownUser is for the plan of an attachment whose secret was imported, and so may have any user's password.
func noteUnknownUser(plans *service.Plans, cluster string, diags *diag.Diagnostics) {
	plans.Note("unknown user", cluster)
	refuseUnknownUser(plans, cluster, diags)
}

func refuseUnknownUser(plans *service.Plans, cluster string, diags *diag.Diagnostics) {
	if plans.Count("rotation in cluster", cluster) > 0 && plans.Count("unknown user", cluster) > 0 {
		diags.AddError(cannotRotate, "The plan ends a password of the cluster "+cluster+", and an imported attachment does not say whose password its secret has. "+
			"Give that attachment its user and its database.")
	}
}
