package addon

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/addon"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const defaultPlan = "Pay-as-you-go"

type redisResource struct{ base }

var (
	_ resource.ResourceWithConfigure   = (*redisResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*redisResource)(nil)
	_ resource.ResourceWithImportState = (*redisResource)(nil)
	_ resource.ResourceWithIdentity    = (*redisResource)(nil)
)

// NewRedis is fly_redis.
func NewRedis() resource.Resource { return newRedis() }

func newRedis() *redisResource {
	return &redisResource{newBase("fly_redis", fly.Redis, "Redis database", "plan", "read_regions", "eviction", "auto_upgrade")}
}

type redisModel struct {
	common
	Region      types.String `tfsdk:"region"`
	Plan        types.String `tfsdk:"plan"`
	ReadRegions types.Set    `tfsdk:"read_regions"`
	Eviction    types.Bool   `tfsdk:"eviction"`
	AutoUpgrade types.Bool   `tfsdk:"auto_upgrade"`
	CurrentPlan types.String `tfsdk:"current_plan"`
	URL         types.String `tfsdk:"url"`
}

func (r *redisResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	url := framework.StableString("Its URL with the password, for a secret such as `REDIS_URL`. Only the organization's private network reaches it. It is stored in state.")
	url.Sensitive = true
	resp.Schema = r.schema(ctx, "An Upstash Redis database. Fly bills it by its plan. Destroying it deletes its data for good.", "Upstash", map[string]schema.Attribute{
		"name":   schema.StringAttribute{MarkdownDescription: "Its name. Changing it replaces the database.", Required: true, Validators: framework.NotEmpty()},
		"region": service.RegionAttribute("Its primary region. Changing it replaces the database."),
		"plan": schema.StringAttribute{
			MarkdownDescription: "A plan as `fly redis plans` lists it, such as `Fixed 1GB`. Default `" + defaultPlan + "` at create. If you omit it later, or set `auto_upgrade`, a change at Fly is left alone.",
			Optional:            true, Computed: true, Validators: framework.NotEmpty(),
		},
		"read_regions": schema.SetAttribute{
			MarkdownDescription: "The regions of its read replicas, each of which is billed." + leftAlone,
			Optional:            true, Computed: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues()},
		},
		"eviction": schema.BoolAttribute{
			MarkdownDescription: "Evicts keys when it is full, as a cache does, and does not refuse writes. Default `false` at create." + leftAlone,
			Optional:            true, Computed: true,
		},
		"auto_upgrade": schema.BoolAttribute{
			MarkdownDescription: "Lets Upstash move it to a dearer fixed plan when it reaches a limit. Default `false` at create." + leftAlone,
			Optional:            true, Computed: true,
		},
		"current_plan": schema.StringAttribute{MarkdownDescription: "The plan that it has now.", Computed: true},
		"url":          url,
	})
}

func (m redisModel) readRegions() (regions []string) {
	for _, element := range m.ReadRegions.Elements() {
		if region, ok := element.(types.String); ok {
			regions = append(regions, region.ValueString())
		}
	}
	return regions
}

func (r *redisResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	r.planSettings(ctx, req, resp)
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, func(m redisModel) string { return r.describe(m.common) })
	var prior redisModel
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[redisModel](ctx, req.State, diags)
	}
	if r.planProtection(ctx, req, resp, prior.common, "name", "region"); req.Plan.Raw.IsNull() {
		return
	}
	plan := framework.Decode[redisModel](ctx, resp.Plan, diags)
	config := framework.Decode[redisModel](ctx, req.Config, diags)
	if framework.IsSet(plan.Region) && slices.Contains(config.readRegions(), plan.Region.ValueString()) {
		field.Refuse(diags, path.Root("read_regions"), "must not hold the primary region, "+plan.Region.ValueString())
	}
	if req.State.Raw.IsNull() {
		_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
		r.Plans.CheckRegion(ctx, path.Root("region"), plan.Region.ValueString(), isReplacement, diags)
	}
	if !req.State.Raw.IsNull() && (plan.Plan.IsNull() || plan.Plan.Equal(prior.Plan)) {
		diags.Append(resp.Plan.SetAttribute(ctx, path.Root("current_plan"), prior.CurrentPlan)...)
	} else if framework.IsSet(plan.Plan) {
		ctx, cancel := r.Plans.WithLookupTimeout(ctx)
		defer cancel()
		if _, err := r.AddOns.FindPlan(ctx, fly.Redis, plan.Plan.ValueString()); errors.As(err, new(*lifecycle.UnknownPlanError)) {
			diags.AddAttributeError(path.Root("plan"), "Unknown plan", framework.Explain(err))
		}
	}
}

func (r *redisResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[redisModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	billing, err := r.AddOns.FindPlan(ctx, fly.Redis, cmp.Or(plan.Plan.ValueString(), defaultPlan))
	if r.CreateFailed(diags, r.describe(plan.common), err) {
		return
	}
	request := fly.AddOnRequest{Region: plan.Region.ValueString(), AddOnSettings: fly.AddOnSettings{PlanID: billing.ID, Options: fly.Object{}}}
	plan.toAPI(&request.AddOnSettings, redisModel{})
	if addOn, private, exists := r.create(ctx, &plan.common, request, diags); exists {
		plan.CurrentPlan, plan.URL = types.StringValue(billing.DisplayName), framework.StringOrNull(addOn.URL)
		service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
}

func (m redisModel) toAPI(settings *fly.AddOnSettings, prior redisModel) {
	setOption(settings.Options, "eviction", prior.Eviction, m.Eviction)
	setOption(settings.Options, "auto_upgrade", prior.AutoUpgrade, m.AutoUpgrade)
	if !m.ReadRegions.IsNull() || !prior.ReadRegions.IsNull() {
		settings.ReadRegions = m.readRegions()
	}
}

func (r *redisResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state := framework.Decode[redisModel](ctx, req.State, &resp.Diagnostics)
	addOn, isImport, ok := r.read(ctx, req, resp, &state.common)
	if !ok {
		return
	}
	refreshOption(&state.Eviction, addOn.Options, "eviction", isImport)
	refreshOption(&state.AutoUpgrade, addOn.Options, "auto_upgrade", isImport)
	if !state.ReadRegions.IsNull() || isImport && len(addOn.ReadRegions) > 0 {
		regions := slices.Compact(slices.Sorted(slices.Values(addOn.ReadRegions)))
		state.ReadRegions = types.SetValueMust(types.StringType, framework.MapSlice(regions, func(region string) attr.Value { return types.StringValue(region) }))
	}
	state.CurrentPlan = framework.StringOrNull(addOn.Plan.DisplayName)
	if isImport || !state.Plan.IsNull() && !state.AutoUpgrade.ValueBool() && addOn.Plan.ID != "" && !addOn.Plan.IsNamed(state.Plan.ValueString()) {
		state.Plan = state.CurrentPlan
	}
	if isImport {
		state.Region = types.StringValue(addOn.Region)
	}
	// Fly may hide the URL from a read-only token.
	if addOn.URL != "" {
		state.URL = types.StringValue(addOn.URL)
	} else if isImport {
		// A fly_secrets would take a null URL for a secret to remove.
		resp.Diagnostics.AddError("Cannot import "+r.describe(state.common),
			"Fly does not show its URL. Wait until it is ready, and use a token that is not read-only.")
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *redisResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[redisModel](ctx, req.State, diags), framework.Decode[redisModel](ctx, req.Plan, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	if r.RefuseIfVanished(ctx, req, resp, r.describe(prior.common)) {
		return
	}
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	var billing fly.AddOnPlan
	var err error
	if plan.CurrentPlan.IsUnknown() {
		billing, err = r.AddOns.FindPlan(ctx, fly.Redis, plan.Plan.ValueString())
		plan.CurrentPlan = types.StringValue(billing.DisplayName)
	}
	settingsChange := !plan.CurrentPlan.Equal(prior.CurrentPlan) || !plan.ReadRegions.Equal(prior.ReadRegions) || !plan.Eviction.Equal(prior.Eviction) || !plan.AutoUpgrade.Equal(prior.AutoUpgrade)
	applied, private := withoutInherited(ctx, req, diags)
	if err == nil && settingsChange {
		err = r.AddOns.Update(ctx, r.ref(plan.common, private), func(settings *fly.AddOnSettings) error {
			settings.PlanID = cmp.Or(billing.ID, settings.PlanID)
			framework.Decode[redisModel](ctx, req.Config, diags).toAPI(settings, framework.Decode[redisModel](ctx, applied, diags))
			return nil
		})
	}
	if !r.Failed(diags, "update "+r.describe(plan.common), err) {
		diags.Append(resp.State.Set(ctx, plan)...)
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
}

func (r *redisResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	r.delete(ctx, req, resp, framework.Decode[redisModel](ctx, req.State, &resp.Diagnostics).common)
}
