// Package secrets is fly_secrets.
package secrets

import (
	"context"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/resourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type model struct {
	App              types.String   `tfsdk:"app"`
	Values           types.Map      `tfsdk:"values"`
	WriteOnly        types.Map      `tfsdk:"values_wo"`
	WriteOnlyVersion types.Int64    `tfsdk:"values_wo_version"`
	Version          types.Int64    `tfsdk:"version"`
	Digests          types.Map      `tfsdk:"digests"`
	Timeouts         timeouts.Value `tfsdk:"timeouts"`
}

// privateState is the resource's private state.
type privateState struct {
	// Written maps the name of each managed secret to its digest after the provider's last write.
	Written map[string]string `json:"written"`
	// Dates maps the same names to Fly's date for that write.
	Dates map[string]string `json:"dates,omitempty"`
	// Undelivered holds the names of the credentials that have been set, and that the machines may still lack.
	Undelivered []string `json:"undelivered,omitempty"`
	// Unsure holds the names that a failed write may have changed. A list can lag, so no refresh settles that.
	Unsure []string `json:"unsure,omitempty"`
	// Shared holds the names that the last refresh found in the state of another resource too.
	Shared []string `json:"shared,omitempty"`
}

func privateStateOf(secrets map[string]fly.Secret) privateState {
	private := privateState{Written: map[string]string{}, Dates: map[string]string{}}
	for name, secret := range secrets {
		private.Written[name], private.Dates[name] = secret.Digest, secret.UpdatedAt
	}
	return private
}

// secrets returns the named secrets as the provider last wrote them.
func (p privateState) secrets(names []string) map[string]fly.Secret {
	secrets := make(map[string]fly.Secret, len(names))
	for _, name := range names {
		secrets[name] = fly.Secret{Name: name, Digest: p.Written[name], UpdatedAt: p.Dates[name]}
	}
	return secrets
}

// removable returns those of some secrets that no other resource has.
func (p privateState) removable(names []string) map[string]fly.Secret {
	return p.secrets(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(p.Shared, name) }))
}

func (m model) describe() string { return "the secrets of the app " + m.App.ValueString() }

// given returns values, or values_wo if the configuration uses that.
func (m model) given() types.Map {
	if m.Values.IsNull() {
		return m.WriteOnly
	}
	return m.Values
}

func (*secretsResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "Secrets of an app, which its machines get as environment variables when they boot. It manages only its own keys, " +
			"so several can share an app with each other and with `fly secrets`. A key that another resource also sets is refused. " +
			"When the URL of a Redis or Postgres database on Fly, or a bucket's key, changes, it restarts the app's machines itself, since the former one may no longer work. " +
			"Creating it overwrites a key that flyctl has set, and destroying it keeps those that others have set since. It cannot be imported.",
		Blocks: framework.TimeoutsBlock(ctx, service.DeliveryTimeout),
		Attributes: map[string]schema.Attribute{
			"app": framework.AppAttribute("resource"),
			"values": schema.MapAttribute{
				MarkdownDescription: "The secrets by name. Terraform hides them in its output, but keeps them in plans and state. " + limit.String(),
				Optional:            true, Sensitive: true, ElementType: types.StringType, Validators: []validator.Map{service.HasBucketKeys()},
			},
			"values_wo": schema.MapAttribute{
				MarkdownDescription: "A write-only alternative to `values`, which is not stored in plans or state. Needs Terraform 1.11 or OpenTofu 1.11.",
				Optional:            true, Sensitive: true, WriteOnly: true, ElementType: types.StringType, Validators: []validator.Map{service.HasBucketKeys()},
			},
			"values_wo_version": schema.Int64Attribute{
				MarkdownDescription: "Required with `values_wo`. Change it whenever a value changes, since Terraform cannot see that.", Optional: true,
			},
			"version": schema.Int64Attribute{
				MarkdownDescription: "A number that changes when these secrets change. Pass it to `min_secrets_version`, so that the same apply restarts the machines with them. " +
					"Without that, the next plan restarts the members of a deployment or a group.",
				Computed: true,
			},
			"digests": schema.MapAttribute{
				MarkdownDescription: "Fly's digest of each secret, which the provider uses to detect changes outside Terraform.", Computed: true, ElementType: types.StringType,
			},
		},
	}
}

func (*secretsResource) ConfigValidators(context.Context) []resource.ConfigValidator {
	return []resource.ConfigValidator{
		resourcevalidator.ExactlyOneOf(path.MatchRoot("values"), path.MatchRoot("values_wo")),
		resourcevalidator.RequiredTogether(path.MatchRoot("values_wo"), path.MatchRoot("values_wo_version")),
	}
}

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// ValidateConfig checks the names itself, because the library's
// validators would quote the secret values in their errors.
func (*secretsResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := framework.Decode[model](ctx, req.Config, &resp.Diagnostics)
	for attribute, values := range map[string]types.Map{"values": config.Values, "values_wo": config.WriteOnly} {
		for name := range values.Elements() {
			if !validName.MatchString(name) && name != service.MissingBucketKeys {
				field.Refuse(&resp.Diagnostics, path.Root(attribute), `has the key "`+name+`"; a secret's name is letters, digits and underscores, and must not begin with a digit`)
			}
		}
	}
}
