package app

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type appData struct{ tfconv.DataSource }

// NewDataSource is the data source fly_app.
func NewDataSource() datasource.DataSource { return &appData{tfconv.DataSource{TypeName: typeName}} }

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
	resp.Schema = schema.Schema{MarkdownDescription: "Reads an app.", Attributes: reported.Attributes{
		"name":              reported.App(),
		"id":                reported.Text("The app's name."),
		"org":               reported.Text("The organization's slug."),
		"org_id":            reported.Text("The organization's ID. Null while Fly's GraphQL API is down."),
		"network":           reported.Text("The private network."),
		"app_url":           reported.Text("`https://<name>.fly.dev`."),
		"appurl":            reported.Text(tfconv.OldSpelling("app_url")),
		"hostname":          reported.Text("`<name>.fly.dev`."),
		"status":            reported.Text("`pending`, `deployed` or `suspended`."),
		"deployed":          reported.Flag("Whether the app is past `pending`."),
		"ip_addresses":      reported.Texts("The app's own addresses, sorted. The shared one is not among them."),
		"ipaddresses":       reported.Texts(tfconv.OldSpelling("ip_addresses")),
		"shared_ip_address": reported.Text("The shared IPv4 address, or an empty string."),
		"sharedipaddress":   reported.Text(tfconv.OldSpelling("shared_ip_address")),
		"health_checks":     reported.Texts("Each check of each machine as `name: status`, sorted."),
		"healthchecks":      reported.Texts(tfconv.OldSpelling("health_checks")),
		"current_release":   reported.Text("The ID of the latest `fly deploy`, or an empty string. Null while Fly's GraphQL API is down."),
		"currentrelease":    reported.Text(tfconv.OldSpelling("current_release")),
	}}
}

func (d *appData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	name := reported.Given(ctx, req, resp, "name")
	reported.Answer(ctx, resp, "the app "+name, func(ctx context.Context) (details, error) {
		app, err := lookUp(ctx, d.Client, name, true)
		if err != nil {
			return details{}, err
		}
		found := details{
			Name: name, ID: name, Org: app.Organization.Slug, Network: tfconv.TextOrNull(app.Network),
			URL: urlOf(name), Hostname: fly.AppHostname(name), Status: app.Status, Deployed: app.Status != "pending",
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
	shared, _ := deploy.SharedIP(ips)
	found.SharedIP = shared.Address
	found.IPs = reported.Each(slices.DeleteFunc(ips, func(ip fly.IP) bool { return ip.Shared }), func(ip fly.IP) string { return ip.Address })
	slices.Sort(found.IPs)

	machines, err := d.Client.ListMachines(ctx, found.Name, fly.MachineFilter{})
	found.HealthChecks = []string{}
	for _, machine := range machines {
		for _, check := range machine.CheckResults() {
			found.HealthChecks = append(found.HealthChecks, check.Name+": "+check.Status)
		}
	}
	slices.Sort(found.HealthChecks)
	return err
}
