// Package addon is fly_redis and fly_tigris_bucket, which Fly's partners run, and which share one API.
package addon

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/addon"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const restsOnGraphQL = " It rests on Fly's GraphQL API, which Fly calls unstable." + service.NotRunAgainstFly

const howToRestore = "Fly's API cannot bring it back. Ask Fly's support, " +
	"or create another with flyctl and fill it from a copy of your own. " +
	"Then run `terraform state rm` on the resource, and import the one that has the data."

// base is what the two resources share.
type base struct {
	service.Protected
	kind fly.AddOnType
	noun string
	// settings names the optional arguments that change in place.
	settings []string
}

func newBase(typeName string, kind fly.AddOnType, noun string, settings ...string) base {
	keyed := service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice}, Keys: service.KeysOf("id")}
	return base{service.Protected{Keyed: keyed, HowToRestore: howToRestore}, kind, noun, settings}
}

// common holds the attributes that both have.
type common struct {
	Org                types.String   `tfsdk:"org"`
	Name               types.String   `tfsdk:"name"`
	AcceptTerms        types.Bool     `tfsdk:"accept_terms"`
	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	ID                 types.String   `tfsdk:"id"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

// privateState is the resources' private state.
type privateState struct {
	// Org is the real slug of the organization.
	Org string `json:"org"`
	// Inherited names the settings whose values in state come from an import.
	Inherited []string `json:"inherited,omitempty"`
}

func (b *base) describe(m common) string {
	if m.Name.IsNull() {
		return "the " + b.noun + " " + m.ID.ValueString()
	}
	return "the " + b.noun + " " + m.Name.ValueString()
}

func (b *base) ref(m common, private privateState) lifecycle.Ref {
	return lifecycle.Ref{ID: m.ID.ValueString(), Type: b.kind, Org: private.Org}
}

func (b *base) schema(ctx context.Context, description, partner string, attributes map[string]schema.Attribute) schema.Schema {
	attributes["org"] = service.OrgAttribute("Changing it replaces the " + b.noun + ".")
	attributes["accept_terms"] = schema.BoolAttribute{
		MarkdownDescription: "Agrees to " + partner + "'s terms of service for the organization, at create. Fly may refuse the create until somebody has. Default `false`.", Optional: true,
	}
	attributes["deletion_protection"], attributes["id"] = service.ProtectionAttribute(b.noun), framework.StableString("The add-on's ID at Fly.")
	return schema.Schema{
		Version: framework.SchemaVersion, MarkdownDescription: description + restsOnGraphQL,
		Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout), Attributes: attributes,
	}
}

// planProtection guards the data against a destroy, and against a change of org or of other arguments that need a new add-on.
func (b *base) planProtection(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, prior common, arguments ...string) {
	var replacing path.Paths
	if !req.State.Raw.IsNull() && !req.Plan.Raw.IsNull() {
		var org types.String
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("org"), &org)...)
		replacing = framework.ChangedArguments(req, arguments...)
		if b.ChangesOrg(ctx, org, prior.Org, framework.GetPrivate[privateState](ctx, req.Private, &resp.Diagnostics).Org, &resp.Diagnostics) {
			replacing.Append(path.Root("org"))
		}
	}
	b.PlanProtection(ctx, req, resp, b.describe(prior), replacing)
}

// create creates the add-on, and fills in the common attributes. If it reports true, the caller must save the add-on in state.
func (b *base) create(ctx context.Context, plan *common, request fly.AddOnRequest, diags *diag.Diagnostics) (addOn fly.AddOn, private privateState, exists bool) {
	var org fly.Organization
	slug, err := b.ResolveOrg(ctx, plan.Org.ValueString())
	if err == nil {
		org, err = b.Client.GetOrganization(ctx, slug)
	}
	if b.CreateFailed(diags, b.describe(*plan), err) {
		return addOn, private, false
	}
	request.Type, request.Name = b.kind, plan.Name.ValueString()
	var created retry.Created[fly.AddOn]
	err = b.CreateUnique(ctx, b.describe(*plan), func() (err error) {
		created, err = b.AddOns.Create(ctx, org, request, plan.AcceptTerms.ValueBool())
		return err
	})
	if b.Failed(diags, "create "+b.describe(*plan), err, b.createNotes(err)...) {
		return addOn, private, false
	}
	framework.Warn(diags, "Check "+b.describe(*plan), created.Warning)
	plan.Org, plan.ID, private = types.StringValue(slug), types.StringValue(created.Object.ID), privateState{Org: org.RawSlug}
	if created.Object.Name != request.Name {
		diags.AddWarning("Fly gave the "+b.noun+" another name", fmt.Sprintf("It is named %s at Fly, not %s. State keeps the name that you wrote.", created.Object.Name, request.Name))
	}
	addOn, err = b.AddOns.AwaitReady(ctx, b.ref(*plan, private))
	if b.Failed(diags, "finish creating "+b.describe(*plan), err, service.UntaintNote); addOn.ID == "" {
		addOn = created.Object
	}
	addOn.Environment = created.Object.Environment
	return addOn, private, true
}

func (b *base) createNotes(err error) []string {
	notes := framework.CreateNotes(b.TypeName, err)
	_, exists := errors.AsType[*fly.ExistsError](err)
	if b.kind == fly.Tigris && (exists || errors.Is(err, retry.ErrOutcomeUnknown)) {
		notes = append(notes, "An imported bucket has no keys, because Fly gives them only in its reply to the create. "+
			"If a failed create of yours has left the bucket, and `fly storage dashboard` shows that it holds no objects, "+
			"delete it with `fly storage destroy` and apply again, to get one with keys.")
	}
	return notes
}

// read refreshes the add-on, and fills in the common attributes after an import.
func (b *base) read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse, state *common) (addOn fly.AddOn, isImport, ok bool) {
	diags := &resp.Diagnostics
	b.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	addOn, err := b.AddOns.Get(ctx, b.ref(*state, private))
	if b.ReadFailed(ctx, resp, b.describe(*state), err) {
		return addOn, false, false
	}
	if isImport = state.Name.IsNull(); isImport {
		state.Org, state.Name, state.DeletionProtection = types.StringValue(addOn.Org), types.StringValue(addOn.Name), types.BoolValue(true)
		private.Inherited = b.settings
	}
	private.Org = addOn.Org
	framework.SetPrivate(ctx, resp.Private, private, diags)
	return addOn, isImport, true
}

func (b *base) delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, state common) {
	diags := &resp.Diagnostics
	private := framework.GetPrivate[privateState](ctx, req.Private, diags)
	if !b.MayDelete(ctx, req, resp, b.describe(state)) {
		return
	}
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	b.Failed(diags, "destroy "+b.describe(state), b.DeleteUnique(b.describe(state), func() error { return b.AddOns.Delete(ctx, b.ref(state, private)) }))
}

// advice returns what to try after an error that is particular to add-ons.
func advice(err error) string {
	switch {
	case errors.Is(err, lifecycle.ErrHidden):
		return "Check the ID. The token may belong to another organization, or to one app."
	case fly.IsTermsNotAgreed(err):
		return "Read the partner's terms of service, and set accept_terms = true to agree to them. If the token is not an administrator's, have one agree with flyctl."
	case fly.IsNameTaken(err) || fly.MessageContains(err, "taken"):
		return "Choose another name. Those of buckets are shared with all of Tigris's users."
	case fly.MessageContains(err, "doesn't exist on type", "cannot query field"):
		return "Fly has changed its GraphQL API. Upgrade the provider, or report this."
	}
	return ""
}
