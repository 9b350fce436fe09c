// Package cert is fly_cert and fly_cert_validation, with the data source and list of certificates.
package cert

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/resourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/cert"
)

type model struct {
	App                 types.String   `tfsdk:"app"`
	Hostname            types.String   `tfsdk:"hostname"`
	Fullchain           types.String   `tfsdk:"fullchain"`
	PrivateKey          types.String   `tfsdk:"private_key"`
	WriteOnlyKey        types.String   `tfsdk:"private_key_wo"`
	WriteOnlyKeyVersion types.Int64    `tfsdk:"private_key_wo_version"`
	Timeouts            timeouts.Value `tfsdk:"timeouts"`
	status
}

func (m model) canonicalHostname() string { return fly.CanonicalHostname(m.Hostname.ValueString()) }

func describe(app, hostname string) string {
	return "the certificate for " + hostname + " of the app " + app
}

func (m model) describe() string { return describe(m.App.ValueString(), m.Hostname.ValueString()) }

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Hostname) {
		return ""
	}
	return describe(m.App.ValueString(), m.canonicalHostname())
}

// keyPair returns the certificate and its key. Call it on the configuration, because the plan and
// state do not have a write-only key.
func (m model) keyPair() lifecycle.KeyPair {
	return lifecycle.KeyPair{Fullchain: m.Fullchain.ValueString(), PrivateKey: m.PrivateKey.ValueString() + m.WriteOnlyKey.ValueString()}
}

func (m model) hasKeyPairOf(other model) bool {
	return m.Fullchain.Equal(other.Fullchain) && m.PrivateKey.Equal(other.PrivateKey) && m.WriteOnlyKeyVersion.Equal(other.WriteOnlyKeyVersion)
}

func (*certResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attributes := map[string]schema.Attribute{
		"app": framework.AppAttribute("certificate"),
		"hostname": schema.StringAttribute{
			MarkdownDescription: "The name to serve, such as `www.example.com` or `*.example.com`. Changing it replaces the certificate.", Required: true,
		},
		"fullchain": schema.StringAttribute{
			MarkdownDescription: "Your own certificate and its intermediates, in PEM. Changing it updates the certificate in place. Default: Fly obtains and renews a certificate.",
			Optional:            true, Validators: framework.NotEmpty(),
		},
		"private_key": schema.StringAttribute{
			MarkdownDescription: "The key of `fullchain`, in PEM. Terraform hides it in its output, but keeps it in plans and state.", Optional: true, Sensitive: true,
		},
		"private_key_wo": schema.StringAttribute{
			MarkdownDescription: "A write-only alternative to `private_key`, which is not stored in plans or state. Needs Terraform 1.11 or OpenTofu 1.11.",
			Optional:            true, Sensitive: true, WriteOnly: true,
		},
		"private_key_wo_version": schema.Int64Attribute{
			MarkdownDescription: "Change it to send `private_key_wo` again. Changing `fullchain` also sends it.", Optional: true,
		},
		"check":            schema.BoolAttribute{MarkdownDescription: checkDoc, Computed: true},
		"status":           schema.StringAttribute{MarkdownDescription: statusDoc, Computed: true},
		"dns_requirements": schema.ObjectAttribute{MarkdownDescription: requirementsDoc, Computed: true, AttributeTypes: requirementsType.AttrTypes},
	}
	for name, doc := range validationDocs() {
		attributes[name] = framework.StableString(doc)
	}
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "A custom hostname of an app, with its TLS certificate. Creating it returns the DNS records to publish, and does not wait " +
			"for the certificate to be issued. Use `fly_cert_validation` to wait.",
		Attributes: attributes, Blocks: framework.TimeoutsBlock(ctx, framework.WriteTimeout),
	}
}

func (*certResource) ConfigValidators(context.Context) []resource.ConfigValidator {
	return []resource.ConfigValidator{resourcevalidator.Conflicting(path.MatchRoot("private_key"), path.MatchRoot("private_key_wo"))}
}
