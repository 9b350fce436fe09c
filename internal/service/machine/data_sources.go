package machine

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/datasourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

type details struct {
	ID          string            `tfsdk:"id"`
	Name        string            `tfsdk:"name"`
	Region      string            `tfsdk:"region"`
	State       string            `tfsdk:"state"`
	PrivateIP   string            `tfsdk:"private_ip"`
	InstanceID  string            `tfsdk:"instance_id"`
	Image       types.String      `tfsdk:"image"`
	ImageDigest types.String      `tfsdk:"image_digest"`
	CPUType     types.String      `tfsdk:"cpu_type"`
	CPUs        types.Int64       `tfsdk:"cpus"`
	Memory      types.Int64       `tfsdk:"memory"`
	Env         map[string]string `tfsdk:"env"`
	Metadata    map[string]string `tfsdk:"metadata"`
	Volume      types.String      `tfsdk:"volume"`
}

func detailAttributes() reported.Attributes {
	return reported.Attributes{
		"id":           reported.Text("The machine's ID."),
		"name":         reported.Text("Its name."),
		"region":       reported.Text("The region that it is in."),
		"state":        reported.Text("Its state, such as `started`."),
		"private_ip":   reported.Text("Its address on the private network."),
		"instance_id":  reported.Text("The ID of its config's present version."),
		"image":        reported.Text("Its image. Like the rest of its config, null while its host is unreachable."),
		"image_digest": reported.Text("The digest of the image that it runs."),
		"cpu_type":     reported.Text("`shared` or `performance`."),
		"cpus":         reported.Number("How many CPUs it has."),
		"memory":       reported.Number("Its memory in MB."),
		"env":          reported.TextsByKey("Its environment variables."),
		"metadata":     reported.TextsByKey("Its metadata."),
		"volume":       reported.Text("The ID of the volume that it mounts, if any."),
	}
}

func detailsOf(machine fly.Machine) details {
	found := details{
		ID: machine.ID, Name: machine.Name, Region: machine.Region, State: string(machine.State),
		PrivateIP: machine.PrivateIP, InstanceID: machine.InstanceID, ImageDigest: tfconv.TextOrNull(machine.ImageRef.Digest),
	}
	if config := machine.Config; machine.IsReachable() {
		size := machineconfig.LiveSize(config)
		found.CPUType, found.CPUs, found.Memory = types.StringValue(size.CPUKind), types.Int64Value(size.CPUs), types.Int64Value(size.MemoryMB)
		found.Image, found.Volume = tfconv.TextOrNull(config.Text("image")), tfconv.TextOrNull(config.Mount().Text("volume"))
		found.Env, found.Metadata = config.Strings("env"), config.Strings("metadata")
	}
	return found
}

func byName(a, b fly.Machine) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

type machineData struct{ tfconv.DataSource }

// NewDataSource is the data source fly_machine.
func NewDataSource() datasource.DataSource {
	return &machineData{tfconv.DataSource{TypeName: typeName}}
}

type oneMachine struct {
	App string `tfsdk:"app"`
	details
}

func (*machineData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := detailAttributes()
	attributes["app"], attributes["id"], attributes["name"] = reported.App(), reported.Lookup("The machine's ID."), reported.Lookup("Its name.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a machine, by `id` or by `name`.", Attributes: attributes}
}

func (*machineData) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return []datasource.ConfigValidator{datasourcevalidator.ExactlyOneOf(path.MatchRoot("id"), path.MatchRoot("name"))}
}

func (d *machineData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app, id, name := reported.Given(ctx, req, resp, "app"), reported.Given(ctx, req, resp, "id"), reported.Given(ctx, req, resp, "name")
	reported.Answer(ctx, resp, "the machine "+id+name+" of the app "+app, func(ctx context.Context) (oneMachine, error) {
		if id != "" {
			machine, err := d.Deployer.GetMachine(ctx, app, id)
			return oneMachine{app, detailsOf(machine)}, err
		}
		machines, err := d.Client.ListMachines(ctx, app, fly.MachineFilter{})
		if i := slices.IndexFunc(machines, func(machine fly.Machine) bool { return machine.Name == name }); err == nil && i >= 0 {
			return oneMachine{app, detailsOf(machines[i])}, nil
		}
		return oneMachine{}, cmp.Or(err, fly.ErrGone)
	})
}

type machinesData struct{ tfconv.DataSource }

// NewMachinesDataSource is the data source fly_machines.
func NewMachinesDataSource() datasource.DataSource {
	return &machinesData{tfconv.DataSource{TypeName: "fly_machines"}}
}

type manyMachines struct {
	App      types.String `tfsdk:"app"`
	Region   types.String `tfsdk:"region"`
	Metadata types.Map    `tfsdk:"metadata"`
	Machines []details    `tfsdk:"machines"`
}

func (*machinesData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an app's machines.", Attributes: reported.Attributes{
		"app":      reported.App(),
		"region":   schema.StringAttribute{MarkdownDescription: "Only those in this region.", Optional: true, Validators: tfconv.NotEmpty()},
		"metadata": schema.MapAttribute{MarkdownDescription: "Only those with all of this metadata.", Optional: true, ElementType: types.StringType},
		"machines": reported.Objects("The machines, by name.", detailAttributes()),
	}}
}

func (d *machinesData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	query := tfconv.Load[manyMachines](ctx, req.Config, &resp.Diagnostics)
	app := query.App.ValueString()
	reported.Answer(ctx, resp, "the machines of the app "+app, func(ctx context.Context) (manyMachines, error) {
		machines, err := d.Client.ListMachines(ctx, app, fly.MachineFilter{Metadata: tfconv.TextsByKey(query.Metadata)})
		machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool {
			return !query.Region.IsNull() && machine.Region != query.Region.ValueString()
		})
		slices.SortFunc(machines, byName)
		query.Machines = reported.Each(machines, detailsOf)
		return query, err
	})
}
