package service

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Each secret has one owner. Terraform refreshes and plans resources in any order, so of two that meet, the later one acts for both.

// ClaimSecrets refuses a plan in which another resource sets one of the same secrets. app is empty if it is not known yet.
func (p *Plans) ClaimSecrets(ctx context.Context, req resource.ModifyPlanRequest, app string, names []string, diags *diag.Diagnostics) {
	if _, isSecondPlan := framework.Predecessor[struct{}](ctx, req, diags); isSecondPlan || app == "" {
		return
	}
	taken := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return p.Note("secret claimed", app, name) == 1 })
	if len(taken) > 0 {
		diags.AddError("Two resources set the same secret", fmt.Sprintf("Another fly_secrets or fly_postgres_attachment also sets %q in the app %s, "+
			"so each would undo the other's work. Remove it from one of them. The app keeps the secret meanwhile.", taken, app))
	}
}

// SharedSecrets is for a refresh. It returns those of a resource's secrets that another one has in state too, of
// those that have been refreshed. The resource must then set each that it keeps, since the other may remove it,
// and must remove none, since the other may keep it. version is that of its last write, which no other has.
func (p *Plans) SharedSecrets(app string, names []string, version int64) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		if p.Note("secret held by", app, name, strconv.FormatInt(version, 10)) > 1 {
			return true
		}
		return p.Note("secret held", app, name) == 1
	})
}

// WarnOfUndeliveredSecrets is for an apply that has changed secrets. It says nothing if every machine has the
// resource's former version as its min_secrets_version, since the same apply then goes on to restart them.
func (d *Dependencies) WarnOfUndeliveredSecrets(ctx context.Context, app string, formerVersion, version int64, diags *diag.Diagnostics) {
	ctx, cancel := d.Plans.WithLookupTimeout(ctx)
	defer cancel()
	machines, _ := d.Client.ListMachines(ctx, app, fly.MachineFilter{})
	machines = slices.DeleteFunc(machines, func(live fly.Machine) bool {
		followsResource := formerVersion > 0 && machine.MinSecretsVersionOf(live) == formerVersion
		return followsResource || machine.IsOneOff(live) || machine.HasSecretsVersion(live, version)
	})
	if len(machines) > 0 {
		diags.AddWarning("Machines do not have the new secrets yet", fmt.Sprintf("The app %s has %s from before this change. "+
			"This apply restarts only those whose min_secrets_version refers to this resource. The next plan restarts the other members of a fly_deployment "+
			"or a fly_machine_group. A fly_machine gets the secrets with its next update, and an app that flyctl deploys with `fly secrets deploy`.",
			app, fly.Count(len(machines), "machine")))
	}
}

// DeliverSecrets restarts an app's machines with a version of its secrets, and reports whether that worked. what names the secrets.
func (r *Resource) DeliverSecrets(ctx context.Context, app string, version int64, what string, diags *diag.Diagnostics) bool {
	notes, err := r.Deployer.DeliverSecrets(ctx, app, version)
	if len(notes) > 0 {
		diags.AddWarning("Check these machines of the app "+app, "They may not be using the new "+what+". "+strings.Join(notes, " "))
	}
	advice := append([]string{"The secret is set, and the next apply restarts the machines that lack it."}, r.Logs.Quote(ctx, err)...)
	return !r.Failed(diags, "restart the machines of the app "+app+" with the new "+what, err, advice...)
}

// DeliveryTimeout is the default timeout of a resource that may call DeliverSecrets.
const DeliveryTimeout = 30 * time.Minute

// WarnOfDelivery is for the plan of an apply that may call DeliverSecrets. condition says when it does.
func WarnOfDelivery(condition string, diags *diag.Diagnostics) {
	diags.AddWarning("The app's machines will restart", "If "+condition+", the apply restarts the app's machines with it, one at a time in each group. "+
		"A group with a single machine is down for that moment.")
}

// SecretsSuccessor is the note that the plan of a new owner leaves for the Delete of the one that it may replace.
// That leaves the secrets in place, so that no machine boots without them, even if the create then fails.
type SecretsSuccessor struct {
	App   string   `json:"app"`
	Names []string `json:"names"`
	// HasUnknownNames is set if it may set any other secret too.
	HasUnknownNames bool `json:"unknown_names"`
}

// Sets reports whether the successor may set a secret.
func (s SecretsSuccessor) Sets(app, name string) bool {
	return s.App == app && (s.HasUnknownNames || slices.Contains(s.Names, name))
}

// HandOverSecret is for a Delete that leaves a secret to its successor. digest is that of its last write.
func (p *Plans) HandOverSecret(app, name, digest string) {
	p.Note("secret handed over", app, name, digest)
}

// WasHandedOver reports whether HandOverSecret has been called.
func (p *Plans) WasHandedOver(app, name, digest string) bool {
	return p.Count("secret handed over", app, name, digest) > 0
}
