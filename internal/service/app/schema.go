// Package app is fly_app, and the data sources and list of apps.
package app

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

type model struct {
	Name           types.String   `tfsdk:"name"`
	Org            types.String   `tfsdk:"org"`
	Network        types.String   `tfsdk:"network"`
	AssignSharedIP types.Bool     `tfsdk:"assign_shared_ip_address"`
	ForceDestroy   types.Bool     `tfsdk:"force_destroy"`
	ID             types.String   `tfsdk:"id"`
	OrgID          types.String   `tfsdk:"org_id"`
	OldOrgID       types.String   `tfsdk:"orgid"`
	URL            types.String   `tfsdk:"app_url"`
	OldURL         types.String   `tfsdk:"appurl"`
	Hostname       types.String   `tfsdk:"hostname"`
	SharedIP       types.String   `tfsdk:"shared_ip_address"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`
}

func urlOf(name string) string { return "https://" + fly.AppHostname(name) }

// deriveFromName sets the attributes that depend only on the app's name.
func (m *model) deriveFromName() {
	name := m.Name.ValueString()
	m.ID, m.Hostname = m.Name, types.StringValue(fly.AppHostname(name))
	m.URL, m.OldURL = types.StringValue(urlOf(name)), types.StringValue(urlOf(name))
}

func (*appResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:             framework.SchemaVersion,
		MarkdownDescription: "An app, which holds machines, addresses, volumes, secrets and certificates.",
		Blocks:              framework.TimeoutsBlock(ctx, framework.WriteTimeout),
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				MarkdownDescription: "The name, which must be unique in all of Fly.io: up to 62 lower-case letters, digits and dashes. Changing it replaces the app.",
				Required:            true, PlanModifiers: framework.RequiresReplace(),
			},
			"org": schema.StringAttribute{
				MarkdownDescription: "The organization's slug. Default: the provider's `org` or `FLY_ORG`, else the token's only organization, else `personal`. It cannot be changed.",
				Optional:            true, Computed: true, Validators: framework.NotEmpty(),
			},
			"network": schema.StringAttribute{
				MarkdownDescription: "The private network to join, which Fly makes on first use. Default `default`. It cannot be changed.",
				Optional:            true, Computed: true,
			},
			"assign_shared_ip_address": schema.BoolAttribute{
				MarkdownDescription: "Gives the app a shared IPv4 address, which is free. Use this or a `fly_ip` of type `shared_v4`, not both. Default `false`.",
				Optional:            true, Computed: true, Default: booldefault.StaticBool(false),
			},
			"force_destroy": schema.BoolAttribute{
				MarkdownDescription: "Lets the app be destroyed while it holds volumes, which deletes them and their snapshots. " +
					"It takes effect only after it has been applied, and never for a replacement. Default `false`.",
				Optional: true,
			},
			"id":                framework.StableString("The app's name."),
			"org_id":            framework.StableString("The organization's ID. If Fly's GraphQL API is down, it is null until a later refresh."),
			"orgid":             framework.StableString(framework.AliasOf("org_id")),
			"app_url":           framework.StableString("`https://<name>.fly.dev`."),
			"appurl":            framework.StableString(framework.AliasOf("app_url")),
			"hostname":          framework.StableString("`<name>.fly.dev`."),
			"shared_ip_address": framework.StableString("The shared IPv4 address, if `assign_shared_ip_address` is `true`."),
		},
	}
}
