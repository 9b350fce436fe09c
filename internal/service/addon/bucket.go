package addon

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const defaultEndpoint = "https://fly.storage.tigris.dev"

type bucketResource struct{ base }

var (
	_ resource.ResourceWithConfigure   = (*bucketResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*bucketResource)(nil)
	_ resource.ResourceWithImportState = (*bucketResource)(nil)
	_ resource.ResourceWithIdentity    = (*bucketResource)(nil)
)

// NewBucket is fly_tigris_bucket.
func NewBucket() resource.Resource { return newBucket() }

func newBucket() *bucketResource {
	return &bucketResource{newBase("fly_tigris_bucket", fly.Tigris, "bucket", "public", "custom_domain")}
}

type bucketModel struct {
	common
	Public       types.Bool   `tfsdk:"public"`
	CustomDomain types.String `tfsdk:"custom_domain"`
	Endpoint     types.String `tfsdk:"endpoint"`
	Environment  types.Map    `tfsdk:"environment"`
}

func (r *bucketResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	const description = "A Tigris bucket, for objects through the S3 API. Fly bills it by use. Destroying it is final, and may delete its objects with it.\n\n" +
		"Fly gives the bucket's keys only once, at create, and they are then only in state. " +
		"An update sends back the options that Fly reports, so one that it does not report, such as a shadow bucket, may have to be set again."
	resp.Schema = r.schema(ctx, description, "Tigris", map[string]schema.Attribute{
		"name": schema.StringAttribute{
			MarkdownDescription: "A name that no other bucket at Tigris has. Changing it replaces the bucket.", Required: true,
			Validators: []validator.String{stringvalidator.LengthBetween(3, 63), stringvalidator.RegexMatches(regexp.MustCompile(`^[a-z0-9]([a-z0-9-]|\.[a-z0-9-])*(\.?[a-z0-9])$`),
				"must be lower-case letters, digits, dashes and single dots, and begin and end with a letter or a digit")},
		},
		"public": schema.BoolAttribute{
			MarkdownDescription: "Lets anybody read its objects. Default `false` at create." + leftAlone,
			Optional:            true, Computed: true,
		},
		"custom_domain": schema.StringAttribute{
			MarkdownDescription: "A hostname that serves its objects. It needs a CNAME to `NAME.t3.tigrisbucket.io` first. " +
				"`\"\"` means none." + leftAlone,
			Optional: true, Computed: true,
		},
		"endpoint": framework.StableString("The URL of the S3 API."),
		"environment": schema.MapAttribute{
			MarkdownDescription: "Its keys and settings, such as `AWS_ACCESS_KEY_ID` and `BUCKET_NAME`, for the `values` of a `fly_secrets`. " +
				"After an import it holds only a mark that the keys are missing, " +
				"and a plan that gives it to a `fly_secrets` or an `env` is refused, also through `merge`.",
			Computed: true, Sensitive: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{mapplanmodifier.UseStateForUnknown()},
		},
	})
}

func (r *bucketResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	r.planSettings(ctx, req, resp)
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, func(m bucketModel) string { return r.describe(m.common) })
	var prior bucketModel
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[bucketModel](ctx, req.State, &resp.Diagnostics)
	}
	r.planProtection(ctx, req, resp, prior.common, "name")
	if req.Plan.Raw.IsNull() {
		return
	}
	staysPublic := framework.Decode[bucketModel](ctx, resp.Plan, &resp.Diagnostics).Public.ValueBool()
	if staysPublic && configured(ctx, req.Config, "public", &resp.Diagnostics).IsNull() {
		r.warnThatPublic(prior, &resp.Diagnostics)
	}
}

func (r *bucketResource) warnThatPublic(m bucketModel, diags *diag.Diagnostics) {
	diags.AddWarning("A bucket is public",
		"Anybody can read the objects of "+r.describe(m.common)+". Set public = false to undo that, or public = true if you mean it.")
}

// toAPI always sets what the configuration sets, because Fly replaces the options whole, and may not echo them.
func (m bucketModel) toAPI(settings *fly.AddOnSettings, prior bucketModel) error {
	options := settings.Options
	namesDomain := !m.CustomDomain.IsNull() || !prior.CustomDomain.IsNull()
	namesBoth := namesDomain && (!m.Public.IsNull() || !prior.Public.IsNull())
	_, isImported := prior.Environment.Elements()[service.MissingBucketKeys]
	if isImported && len(options) == 0 && !namesBoth {
		return errors.New("an update replaces all the options of a bucket, and Fly does not report those that this imported one has. " +
			`Set both public and custom_domain, with "" for no domain`)
	}
	setOption(options, "public", prior.Public, m.Public)
	// flyctl always sends a domain, which is empty for none, and accelerate.
	if namesDomain || options.Get("website") == nil {
		options.Set(m.CustomDomain.ValueString(), "website", "domain_name")
	}
	if options.Get("accelerate") == nil {
		options.Set(false, "accelerate")
	}
	return nil
}

func (r *bucketResource) update(ctx context.Context, plan, prior bucketModel, private privateState) error {
	return r.AddOns.Update(ctx, r.ref(plan.common, private), func(settings *fly.AddOnSettings) error {
		return plan.toAPI(settings, prior)
	})
}

func hasKeys(environment map[string]string) bool {
	return environment["AWS_ACCESS_KEY_ID"] != "" && environment["AWS_SECRET_ACCESS_KEY"] != ""
}

// setKeys stores a bucket's environment or, if that lacks a key, the mark that no apply acts on.
func (m *bucketModel) setKeys(environment map[string]string) {
	m.Endpoint = types.StringValue(cmp.Or(environment["AWS_ENDPOINT_URL_S3"], defaultEndpoint))
	if !hasKeys(environment) {
		environment = map[string]string{service.MissingBucketKeys: "Fly gives a bucket's keys only once, when it creates the bucket."}
	}
	m.Environment = framework.StringMap(environment)
}

func (r *bucketResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[bucketModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	options := fly.Object{"public": plan.Public.ValueBool(), "accelerate": false, "website": map[string]any{"domain_name": ""}}
	addOn, private, exists := r.create(ctx, &plan.common, fly.AddOnRequest{AddOnSettings: fly.AddOnSettings{Options: options}}, diags)
	if !exists {
		return
	}
	// From here on, every way out saves the keys.
	plan.setKeys(addOn.Environment)
	if !hasKeys(addOn.Environment) {
		diags.AddError("Fly gave "+r.describe(plan.common)+" no keys", "Its reply to the create lacked them. The bucket is in state as tainted. "+
			"To keep it, run `terraform untaint`. "+service.MissingBucketKeysAdvice)
	}
	// As in flyctl, only an update sets the domain.
	if plan.CustomDomain.ValueString() != "" && (diags.HasError() || r.Failed(diags, "set the custom domain of "+r.describe(plan.common),
		r.update(ctx, plan, bucketModel{}, private), service.UntaintNote)) {
		plan.CustomDomain = types.StringNull()
	}
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *bucketResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := framework.Decode[bucketModel](ctx, req.State, &resp.Diagnostics)
	addOn, isImport, ok := r.read(ctx, req, resp, &state.common)
	if !ok {
		return
	}
	refreshOption(&state.Public, addOn.Options, "public", isImport)
	if isPublic, _ := addOn.Options["public"].(bool); isPublic && state.Public.IsNull() {
		r.warnThatPublic(state, &resp.Diagnostics)
	}
	if domain, echoed := addOn.Options.Get("website", "domain_name").(string); echoed && (!state.CustomDomain.IsNull() || isImport && domain != "") {
		state.CustomDomain = types.StringValue(domain)
	}
	// Earlier versions stored missing keys as an empty map.
	if len(state.Environment.Elements()) == 0 {
		state.setKeys(nil)
		resp.Diagnostics.AddWarning("The bucket "+state.Name.ValueString()+" has no keys in state",
			"Fly gives them only in its reply to the create. "+service.MissingBucketKeysAdvice)
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *bucketResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[bucketModel](ctx, req.State, diags), framework.Decode[bucketModel](ctx, req.Plan, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if r.RefuseIfVanished(ctx, req, resp, r.describe(prior.common)) {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	applied, private := withoutInherited(ctx, req, diags)
	var err error
	if !plan.Public.Equal(prior.Public) || !plan.CustomDomain.Equal(prior.CustomDomain) {
		config := framework.Decode[bucketModel](ctx, req.Config, diags)
		config.ID = plan.ID
		err = r.update(ctx, config, framework.Decode[bucketModel](ctx, applied, diags), private)
	}
	if !r.Failed(diags, "update "+r.describe(plan.common), err) {
		diags.Append(resp.State.Set(ctx, plan)...)
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
}

func (r *bucketResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	r.delete(ctx, req, resp, framework.Decode[bucketModel](ctx, req.State, &resp.Diagnostics).common)
}
