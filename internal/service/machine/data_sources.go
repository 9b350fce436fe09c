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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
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

func detailAttributes() data.Attributes {
	return data.Attributes{
		"id":           data.String("The machine's ID."),
		"name":         data.String("Its name."),
		"region":       data.String("The region that it is in."),
		"state":        data.String("Its state, such as `started`."),
		"private_ip":   data.String("Its address on the private network."),
		"instance_id":  data.String("The ID of the current version of its config."),
		"image":        data.String("Its image. Like the rest of its config, this is null while its host is unreachable."),
		"image_digest": data.String("The digest of the image that it runs."),
		"cpu_type":     data.String("`shared` or `performance`."),
		"cpus":         data.Int64("How many CPUs it has."),
		"memory":       data.Int64("Its memory in MB."),
		"env":          data.StringMap("Its environment variables."),
		"metadata":     data.StringMap("Its metadata."),
		"volume":       data.String("The ID of the volume that it mounts, if any."),
	}
}

func detailsOf(machine fly.Machine) details {
	found := details{
		ID: machine.ID, Name: machine.Name, Region: machine.Region, State: string(machine.State),
		PrivateIP: machine.PrivateIP, InstanceID: machine.InstanceID, ImageDigest: framework.StringOrNull(machine.ImageRef.Digest),
	}
	if config := machine.Config; machine.IsReachable() {
		size := machineconfig.LiveSize(config)
		found.CPUType, found.CPUs, found.Memory = types.StringValue(size.CPUKind), types.Int64Value(size.CPUs), types.Int64Value(size.MemoryMB)
		found.Image, found.Volume = framework.StringOrNull(config.Image()), framework.StringOrNull(config.Mount().Volume)
		found.Env, found.Metadata = config.Env(), config.Metadata()
	}
	return found
}

func byName(a, b fly.Machine) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

type machineData struct{ service.DataSource }

var (
	_ datasource.DataSourceWithConfigure        = (*machineData)(nil)
	_ datasource.DataSourceWithConfigValidators = (*machineData)(nil)
)

// NewDataSource is the data source fly_machine.
func NewDataSource() datasource.DataSource {
	return &machineData{service.DataSource{TypeName: typeName}}
}

type oneMachine struct {
	App string `tfsdk:"app"`
	details
}

func (*machineData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := detailAttributes()
	attributes["app"], attributes["id"], attributes["name"] = data.App(), data.OptionalString("The machine's ID."), data.OptionalString("Its name.")
	resp.Schema = schema.Schema{MarkdownDescription: "Reads a machine, by `id` or by `name`.", Attributes: attributes}
}

func (*machineData) ConfigValidators(context.Context) []datasource.ConfigValidator {
	return []datasource.ConfigValidator{datasourcevalidator.ExactlyOneOf(path.MatchRoot("id"), path.MatchRoot("name"))}
}

func (d *machineData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app, id, name := data.StringArgument(ctx, req, resp, "app"), data.StringArgument(ctx, req, resp, "id"), data.StringArgument(ctx, req, resp, "name")
	data.Read(ctx, resp, "the machine "+id+name+" of the app "+app, func(ctx context.Context) (oneMachine, error) {
		if id != "" {
			machine, err := d.Machines.Get(ctx, app, id)
			return oneMachine{app, detailsOf(machine)}, err
		}
		machines, err := d.Client.ListMachines(ctx, app, fly.MachineFilter{})
		if i := slices.IndexFunc(machines, func(machine fly.Machine) bool { return machine.Name == name }); err == nil && i >= 0 {
			return oneMachine{app, detailsOf(machines[i])}, nil
		}
		return oneMachine{}, cmp.Or(err, fly.ErrGone)
	})
}

type machinesData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*machinesData)(nil)

// NewMachinesDataSource is the data source fly_machines.
func NewMachinesDataSource() datasource.DataSource {
	return &machinesData{service.DataSource{TypeName: "fly_machines"}}
}

type manyMachines struct {
	App          types.String `tfsdk:"app"`
	Region       types.String `tfsdk:"region"`
	ProcessGroup types.String `tfsdk:"process_group"`
	Metadata     types.Map    `tfsdk:"metadata"`
	Machines     []details    `tfsdk:"machines"`
}

func (*machinesData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: "Lists an app's machines.", Attributes: data.Attributes{
		"app":           data.App(),
		"region":        schema.StringAttribute{MarkdownDescription: "Lists only the machines in this region.", Optional: true, Validators: framework.NotEmpty()},
		"process_group": schema.StringAttribute{MarkdownDescription: "Lists only the machines of this process group of a `fly_deployment`, or of flyctl. Standbys are among them.", Optional: true, Validators: framework.NotEmpty()},
		"metadata":      schema.MapAttribute{MarkdownDescription: "Lists only the machines that have all of this metadata.", Optional: true, ElementType: types.StringType},
		"machines":      data.ObjectList("The machines, sorted by name.", detailAttributes()),
	}}
}

func (d *machinesData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	query := framework.Decode[manyMachines](ctx, req.Config, &resp.Diagnostics)
	app := query.App.ValueString()
	data.Read(ctx, resp, "the machines of the app "+app, func(ctx context.Context) (manyMachines, error) {
		machines, err := d.Client.ListMachines(ctx, app, fly.MachineFilter{Metadata: framework.ToStringMap(query.Metadata)})
		machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool {
			return !query.Region.IsNull() && machine.Region != query.Region.ValueString() ||
				!query.ProcessGroup.IsNull() && machine.ProcessGroup() != query.ProcessGroup.ValueString()
		})
		slices.SortFunc(machines, byName)
		query.Machines = framework.MapSlice(machines, detailsOf)
		return query, err
	})
}
