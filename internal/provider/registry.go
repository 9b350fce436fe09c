package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

type login struct {
	Address  string `tfsdk:"address"`
	Username string `tfsdk:"username"`
	Password string `tfsdk:"password"`
}

func registryAuthAttribute() schema.Attribute {
	return schema.ListNestedAttribute{
		MarkdownDescription: "Logins for the registries that `fly_registry_image` and `fly_image` read, and for the base images of `fly_image_build`. Each goes only to its own address, and for Docker Hub and GitLab.com to their login hosts. " +
			"If another registry takes its login at a second host, as a self-managed GitLab does, add the same login for that host. The provider reads no Docker configuration and runs no credential helper.",
		Optional: true, Sensitive: true,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"address":  schema.StringAttribute{MarkdownDescription: "The registry's host, such as `ghcr.io` or `docker.io`.", Required: true},
			"username": schema.StringAttribute{MarkdownDescription: "The user name.", Required: true},
			"password": schema.StringAttribute{MarkdownDescription: "The password or access token.", Required: true, Sensitive: true},
		}},
	}
}

// newRegistry builds the client for registries. A value that only it needs, and that is not known yet, leaves the rest of the provider usable.
func (p *Provider) newRegistry(ctx context.Context, config model, api fly.Options, client *fly.Client, diags *diag.Diagnostics) *registry.Client {
	options := registry.Options{Token: api.Token, UserAgent: api.UserAgent, StallTimeout: api.RequestTimeout, Policy: retry.PolicyOf(client), Unusable: api.Unusable}
	if options.Unusable != nil || config.RegistryEndpoint.IsUnknown() || !framework.IsWhollyKnown(config.RegistryAuth) {
		return registry.New(registry.Options{Unusable: framework.ErrConfigUnknown})
	}
	options.Endpoint, options.TokenHost = p.endpoint(config.RegistryEndpoint, "fly_registry_endpoint", fly.RegistryHost, fly.ParseRegistryEndpoint, diags), api.GraphQLEndpoint.Host
	options.Apps = client
	var logins []login
	diags.Append(config.RegistryAuth.ElementsAs(ctx, &logins, false)...)
	seen := map[string]bool{}
	for i, each := range logins {
		at := path.Root("registry_auth").AtListIndex(i)
		switch host, err := registry.HostOf(each.Address); {
		case err != nil:
			diags.AddAttributeError(at, "Invalid address in registry_auth", framework.Explain(err))
		case seen[host]:
			diags.AddAttributeError(at, "Repeated address in registry_auth", "There are two logins for "+host+". Remove one.")
		default:
			seen[host] = true
		}
		options.Logins = append(options.Logins, registry.Login(each))
		client.RememberSecrets(each.Password)
	}
	images := registry.New(options)
	p.onClose(images.Close)
	return images
}
