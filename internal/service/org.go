package service

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// ChangesOrg reports whether a configuration names another organization than state has. realSlug is what Fly calls that one.
func (d *Dependencies) ChangesOrg(ctx context.Context, configured, prior types.String, realSlug string, diags *diag.Diagnostics) bool {
	if configured.IsNull() || configured.Equal(prior) || configured.ValueString() == realSlug {
		return false
	}
	if configured.IsUnknown() || configured.ValueString() != fly.PersonalOrg {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	same, err := d.Client.SameOrg(ctx, configured.ValueString(), realSlug)
	return !framework.Failed(diags, "tell whether "+realSlug+" is the personal organization", err) && !same
}

// OrgAttribute returns the org argument of an object that belongs to an organization.
func OrgAttribute(onChange string) schema.StringAttribute {
	attribute := framework.StableString("The organization's slug. Default: the provider's. " + onChange)
	attribute.Optional, attribute.Validators = true, framework.NotEmpty()
	return attribute
}
