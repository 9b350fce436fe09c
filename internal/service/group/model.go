package group

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// model holds the attributes that are not part of the machines' config.
type model struct {
	App            types.String   `tfsdk:"app"`
	Name           types.String   `tfsdk:"name"`
	Regions        types.Map      `tfsdk:"regions"`
	Strategy       types.String   `tfsdk:"strategy"`
	MaxUnavailable types.Int64    `tfsdk:"max_unavailable"`
	HealthTimeout  types.String   `tfsdk:"health_timeout"`
	ReleaseCommand types.List     `tfsdk:"release_command"`
	Rollback       types.Bool     `tfsdk:"rollback"`
	ID             types.String   `tfsdk:"id"`
	ChangeSummary  types.String   `tfsdk:"change_summary"`
	Machines       types.List     `tfsdk:"machines"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`
}

// object is a whole configuration, plan or state.
type object struct {
	model
	values machineconfig.Values
}

func decode(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) (o object) {
	o.model, o.values = layout().Split(ctx, raw, diags)
	return o
}

func (o object) encode(ctx context.Context, target *tftypes.Value, diags *diag.Diagnostics) {
	layout().Join(ctx, o.model, o.values, target, diags)
}

// describer reads the members' configs by the object's values.
func (o object) describer() machineconfig.Edit { return layout().NewEdit(o.values, o.values, nil) }

func (m model) describe() string {
	return "the machine group " + m.Name.ValueString() + " of the app " + m.App.ValueString()
}

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Name) {
		return ""
	}
	return m.describe()
}

func (m model) strategy() plan.Strategy {
	return cmp.Or(plan.Strategy(m.Strategy.ValueString()), plan.Rolling)
}

// memberID is the attribute of a member that holds its ID.
const memberID = "id"

func memberType() types.ObjectType {
	return types.ObjectType{AttrTypes: map[string]attr.Type{
		memberID: types.StringType, "name": types.StringType, "region": types.StringType, "private_ip": types.StringType,
	}}
}

func (m *model) setMembers(machines []fly.Machine) {
	objectType := memberType()
	members := make([]attr.Value, len(machines))
	for i, machine := range machines {
		members[i] = types.ObjectValueMust(objectType.AttrTypes, map[string]attr.Value{
			memberID: types.StringValue(machine.ID), "name": types.StringValue(machine.Name),
			"region": types.StringValue(machine.Region), "private_ip": types.StringValue(machine.PrivateIP),
		})
	}
	m.ID, m.Machines = m.Name, types.ListValueMust(objectType, members)
}

func (m model) counts() map[string]int { return framework.ToCounts(m.Regions) }

// setCounts sets regions. A region that the user lists is kept even if it has no members.
func (m *model) setCounts(counts map[string]int) {
	for region := range m.Regions.Elements() {
		counts[region] += 0
	}
	m.Regions = framework.CountMap(counts)
}

func (m model) fleet() deploy.Fleet {
	return deploy.MachineGroup(m.App.ValueString(), m.Name.ValueString())
}
