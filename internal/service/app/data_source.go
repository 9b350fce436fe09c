package app

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type appData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*appData)(nil)

// NewDataSource is the data source fly_app.
func NewDataSource() datasource.DataSource { return &appData{service.DataSource{TypeName: typeName}} }

type details struct {
	Name              string       `tfsdk:"name"`
	ID                string       `tfsdk:"id"`
	Org               string       `tfsdk:"org"`
	OrgID             types.String `tfsdk:"org_id"`
	Network           types.String `tfsdk:"network"`
	URL               string       `tfsdk:"app_url"`
	OldURL            string       `tfsdk:"appurl"`
	Hostname          string       `tfsdk:"hostname"`
	Status            string       `tfsdk:"status"`
	Deployed          bool         `tfsdk:"deployed"`
	IPs               []string     `tfsdk:"ip_addresses"`
	OldIPs            []string     `tfsdk:"ipaddresses"`
	SharedIP          string       `tfsdk:"shared_ip_address"`
	OldSharedIP       string       `tfsdk:"sharedipaddress"`
	HealthChecks      []string     `tfsdk:"health_checks"`
	OldHealthChecks   []string     `tfsdk:"healthchecks"`
	CurrentRelease    types.String `tfsdk:"current_release"`
	OldCurrentRelease types.String `tfsdk:"currentrelease"`
}

func (*appData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Reads an app.", Attributes: data.Attributes{
		"name":              data.App(),
		"id":                data.String("The app's name."),
		"org":               data.String("The organization's slug."),
		"org_id":            data.String("The organization's ID. Null while Fly's GraphQL API is down."),
		"network":           data.String("The private network."),
		"app_url":           data.String("`https://<name>.fly.dev`."),
		"appurl":            data.String(framework.AliasOf("app_url")),
		"hostname":          data.String("`<name>.fly.dev`."),
		"status":            data.String("`pending`, `deployed` or `suspended`."),
		"deployed":          data.Bool("Whether the app has ever been deployed, so that its status is not `pending`."),
		"ip_addresses":      data.StringList("The app's IP addresses, sorted, without the shared IPv4 address."),
		"ipaddresses":       data.StringList(framework.AliasOf("ip_addresses")),
		"shared_ip_address": data.String("The shared IPv4 address, or an empty string."),
		"sharedipaddress":   data.String(framework.AliasOf("shared_ip_address")),
		"health_checks":     data.StringList("Each check of each machine as `name: status`, sorted."),
		"healthchecks":      data.StringList(framework.AliasOf("health_checks")),
		"current_release":   data.String("The ID of the latest `fly deploy`, or an empty string. Null while Fly's GraphQL API is down."),
		"currentrelease":    data.String(framework.AliasOf("current_release")),
	}}
}

func (d *appData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	name := data.StringArgument(ctx, req, resp, "name")
	data.Read(ctx, resp, "the app "+name, func(ctx context.Context) (details, error) {
		app, err := d.Apps.Get(ctx, name, true)
		if err != nil {
			return details{}, err
		}
		found := details{
			Name: name, ID: name, Org: app.Organization.Slug, Network: framework.StringOrNull(app.Network),
			URL: urlOf(name), Hostname: fly.AppHostname(name), Status: string(app.Status), Deployed: app.Status != fly.AppPending,
		}
		if err := d.addContents(ctx, &found); err != nil {
			return found, err
		}
		if org, err := d.Client.TryOrganization(ctx, found.Org); err == nil {
			found.OrgID = types.StringValue(org.ID)
		}
		if release, err := d.Client.CurrentRelease(ctx, name); err == nil {
			found.CurrentRelease = types.StringValue(release)
		}
		found.OldURL, found.OldIPs, found.OldSharedIP = found.URL, found.IPs, found.SharedIP
		found.OldHealthChecks, found.OldCurrentRelease = found.HealthChecks, found.CurrentRelease
		return found, nil
	})
}

func (d *appData) addContents(ctx context.Context, found *details) error {
	ips, err := d.Client.ListIPs(ctx, found.Name)
	if err != nil {
		return err
	}
	shared, _ := fly.SharedIP(ips)
	found.SharedIP = shared.Address
	found.IPs = framework.MapSlice(slices.DeleteFunc(ips, func(ip fly.IP) bool { return ip.Shared }), func(ip fly.IP) string { return ip.Address })
	slices.Sort(found.IPs)

	machines, err := d.Client.ListMachines(ctx, found.Name, fly.MachineFilter{})
	found.HealthChecks = []string{}
	for _, machine := range machines {
		for _, check := range machine.CheckResults() {
			found.HealthChecks = append(found.HealthChecks, check.Name+": "+string(check.Status))
		}
	}
	slices.Sort(found.HealthChecks)
	return err
}
