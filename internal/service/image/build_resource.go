package image

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type buildResource struct{ pushedResource }

var (
	_ resource.ResourceWithConfigure  = (*buildResource)(nil)
	_ resource.ResourceWithModifyPlan = (*buildResource)(nil)
)

// NewBuild is fly_image_build.
func NewBuild() resource.Resource {
	return &buildResource{pushedResource{service.Resource{TypeName: "fly_image_build", Advisor: buildAdvice}}}
}

func (r *buildResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	planned := framework.Decode[buildModel](ctx, req.Plan, diags)
	if r.build(ctx, &planned, nil, req.Config, framework.Create.Timeout(planned.Timeouts, buildTimeout), diags) {
		diags.Append(resp.State.Set(ctx, planned)...)
	}
}

// Update keeps the prior state after a failure, so that whatever uses the image keeps the former one.
func (r *buildResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, planned := framework.Decode[buildModel](ctx, req.State, diags), framework.Decode[buildModel](ctx, req.Plan, diags)
	timeout := framework.Update.Timeout(planned.Timeouts, buildTimeout)
	switch {
	case diags.HasError():
	case planned.Digest.IsUnknown():
		r.build(ctx, &planned, &prior, req.Config, timeout, diags)
	case !planned.Tag.IsNull() && !planned.Tag.Equal(prior.Tag):
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := r.Registry.Copy(ctx, prior.Ref.ValueString(), registry.Target{App: planned.App.ValueString(), Tag: planned.Tag.ValueString()})
		r.Failed(diags, "tag "+planned.describe(), err)
	}
	if !diags.HasError() {
		diags.Append(resp.State.Set(ctx, planned)...)
		framework.SetPrivate(ctx, resp.Private, privateState{}, diags)
	}
}

// build builds the planned image, fills in the computed attributes, and reports whether that worked. prior is nil for a create.
func (r *buildResource) build(ctx context.Context, planned, prior *buildModel, config tfsdk.Config, timeout time.Duration, diags *diag.Diagnostics) bool {
	wanted, secrets := planned.recipe(diags), framework.ToStringMap(framework.Decode[buildModel](ctx, config, diags).Secrets)
	if diags.HasError() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	snapshot, err := build.Scan(ctx, wanted.source)
	if err == nil && framework.IsSet(planned.SourceHash) && snapshot.Hash != planned.SourceHash.ValueString() {
		err = build.ErrSourceChanged
	}
	if r.Failed(diags, "build "+planned.describe(), err, wanted.sourceNotes(err)...) {
		return false
	}
	planned.SourceHash = types.StringValue(snapshot.Hash)

	app := planned.App.ValueString()
	target := registry.Target{App: app, Tag: cmp.Or(planned.Tag.ValueString(), registry.TagPrefix+planned.inputs(wanted))}
	// Triggers stand for what the builder's cache cannot see, such as a secret's value.
	isTriggered := len(planned.Triggers.Elements()) > 0 && (prior == nil || !planned.Triggers.Equal(prior.Triggers))
	request := build.Request{Snapshot: snapshot, Settings: wanted.settings, Secrets: secrets, SkipsCache: isTriggered, Image: target}
	result, err := r.Builder.Build(ctx, request)
	if result.NotGivenBack != nil {
		diags.AddWarning("Fly's builder was not given back", framework.Explain(result.NotGivenBack,
			"It may be billed until it notices that this run has gone. The organization's page of builders at fly.io shows it."))
	}
	if r.Failed(diags, "build "+planned.describe(), err, outputOf(err)...) {
		return false
	}
	planned.Digest, planned.Ref = types.StringValue(result.Digest), types.StringValue(registry.Ref(app, result.Digest))
	return true
}
