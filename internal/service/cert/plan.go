package cert

import (
	"context"
	"crypto/tls"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

var validHostname = regexp.MustCompile(`^(\*\.)?([a-z0-9_]([a-z0-9_-]*[a-z0-9])?\.)+[a-z0-9-]+$`)

func (r *certResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.uniqueName)
	if req.Plan.Raw.IsNull() {
		return
	}
	config, plan := framework.Decode[model](ctx, req.Config, diags), framework.Decode[model](ctx, req.Plan, diags)
	if req.State.Raw.IsNull() {
		if framework.IsSet(plan.Hostname) && !validHostname.MatchString(plan.canonicalHostname()) {
			field.Refuse(diags, path.Root("hostname"), fmt.Sprintf(`must be a domain name in ASCII with no scheme or path, such as "www.example.com" or "*.example.com", not %s`, plan.Hostname))
		}
		checkKeyPair(config, diags)
		return
	}

	prior := framework.Decode[model](ctx, req.State, diags)
	framework.NotePredecessor(ctx, resp, struct{}{})
	if plan.canonicalHostname() != prior.canonicalHostname() {
		resp.RequiresReplace.Append(path.Root("hostname"))
	}
	const summary = "TLS stops until a new certificate is issued"
	if arguments := append(framework.ChangedArguments(req, "app"), resp.RequiresReplace...); len(arguments) > 0 {
		cause, _ := framework.ReplacementCause(req, arguments)
		diags.AddWarning(summary, "The plan removes "+prior.describe()+". "+cause)
		return
	}
	if !prior.Fullchain.IsNull() && plan.Fullchain.IsNull() {
		diags.AddWarning(summary, "The apply removes your own certificate for "+prior.Hostname.ValueString()+", and does not wait for Fly to issue one. "+
			"To avoid a gap, first run `fly certs add` for the hostname, and wait until Fly's certificate is issued.")
	}
	plan.Requirements = prior.Requirements
	if plan.hasKeyPairOf(prior) {
		plan.status = prior.status
	} else {
		checkKeyPair(config, diags)
	}
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

func checkKeyPair(config model, diags *diag.Diagnostics) {
	at, pair := path.Root("fullchain"), config.keyPair()
	switch {
	case config.Fullchain.IsUnknown() || config.PrivateKey.IsUnknown() || config.WriteOnlyKey.IsUnknown():
		return
	case pair.Fullchain == "" && pair.PrivateKey == "":
		return
	case pair.Fullchain == "" || pair.PrivateKey == "":
		field.Refuse(diags, at, "goes together with private_key or private_key_wo; set both, or neither for a certificate from Fly")
		return
	}
	parsed, err := tls.X509KeyPair([]byte(pair.Fullchain), []byte(pair.PrivateKey))
	hostname := fly.CanonicalHostname(config.Hostname.ValueString())
	switch {
	case err != nil:
		field.Refuse(diags, at, "and the private key must be a matching pair in PEM ("+err.Error()+")")
	case time.Now().After(parsed.Leaf.NotAfter):
		field.Refuse(diags, at, "expired on "+parsed.Leaf.NotAfter.UTC().Format(time.DateOnly)+"; renew it")
	case hostname != "" && !slices.Contains(parsed.Leaf.DNSNames, hostname) && parsed.Leaf.VerifyHostname(hostname) != nil:
		field.Refuse(diags, at, fmt.Sprintf("is for %q, and not for %s", parsed.Leaf.DNSNames, hostname))
	}
}
