package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type imageResource struct{ pushedResource }

var (
	_ resource.ResourceWithConfigure  = (*imageResource)(nil)
	_ resource.ResourceWithModifyPlan = (*imageResource)(nil)
)

// NewResource is fly_registry_image.
func NewResource() resource.Resource {
	return &imageResource{pushedResource{service.Resource{TypeName: "fly_registry_image", Advisor: advice}}}
}

func (r *imageResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Create.Timeout(plan.Timeouts, pushTimeout))
	defer cancel()
	if !r.Failed(diags, "push "+plan.describe(), r.push(ctx, &plan, model{})) {
		diags.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *imageResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[model](ctx, req.State, diags), framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	if framework.GetPrivate[privateState](ctx, req.Private, diags).IsPruned {
		prior.Ref = types.StringNull()
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Update.Timeout(plan.Timeouts, pushTimeout))
	defer cancel()
	if !r.Failed(diags, "push "+plan.describe(), r.push(ctx, &plan, prior)) {
		diags.Append(resp.State.Set(ctx, plan)...)
		framework.SetPrivate(ctx, resp.Private, privateState{}, diags)
	}
}

// push puts the plan's image into the registry, and sets its digest. prior has a ref if the registry holds that image.
func (r *imageResource) push(ctx context.Context, plan *model, prior model) error {
	target := registry.Target{App: plan.App.ValueString(), Tag: plan.Tag.ValueString()}
	source := plan.Source.ValueString()
	if !plan.Archive.IsNull() {
		archive, err := registry.OpenArchive(ctx, plan.Archive.ValueString())
		if err == nil {
			defer archive.Close()
			if framework.IsSet(plan.Digest) && plan.Digest.ValueString() != archive.Digest {
				return errors.New("the archive has changed since the plan; plan again")
			}
			plan.setDigest(types.StringValue(archive.Digest))
			return r.Registry.Push(ctx, archive, target)
		}
		keepsImage := plan.KeepIfArchiveMissing.ValueBool() && !prior.Ref.IsNull() && plan.Digest.Equal(prior.Digest)
		if !errors.Is(err, fs.ErrNotExist) || !keepsImage {
			return err
		}
		source = prior.Ref.ValueString() // At most its tag changes.
	} else if plan.Source.Equal(prior.Source) {
		if source = prior.Ref.ValueString(); prior.Ref.IsNull() {
			// The source's tag may have moved, and the machines run this digest.
			source = registry.WithDigest(plan.Source.ValueString(), prior.Digest.ValueString())
		}
	}
	digest, err := r.Registry.Copy(ctx, source, target)
	if err != nil {
		return fmt.Errorf("copying %s: %w", source, err)
	}
	plan.setDigest(types.StringValue(digest))
	return nil
}
