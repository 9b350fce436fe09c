package group

import (
	"cmp"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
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

// privateState is the resource's private state.
type privateState struct {
	// Managed is the result of machineconfig.Managed at the last apply.
	Managed []string `json:"claimed,omitempty"`
	// NeedsDeploy is set if the last refresh found members that differ from one another, or an unfinished
	// deploy. The resource's attributes cannot show either of these.
	NeedsDeploy bool `json:"unsettled,omitempty"`
	// PrimaryRegion is the members' PRIMARY_REGION at the last refresh. flyctl may have set it.
	PrimaryRegion string `json:"primary_region,omitempty"`
}

func (m model) identity() framework.Identity {
	return framework.Identity{App: m.App.ValueString(), ID: m.Name.ValueString()}
}

func (m model) describe() string {
	return "the machine group " + m.Name.ValueString() + " of the app " + m.App.ValueString()
}

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Name) {
		return ""
	}
	return m.describe()
}

func (m model) strategy() deploy.Strategy {
	return cmp.Or(deploy.Strategy(m.Strategy.ValueString()), deploy.Rolling)
}

func (m model) maxUnavailable() int { return max(1, int(m.MaxUnavailable.ValueInt64())) }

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

func (m model) memberIDs() []string {
	var ids []string
	for _, member := range framework.ElementsOf[types.Object](m.Machines) {
		ids = append(ids, framework.Attribute[types.String](member.Attributes(), memberID).ValueString())
	}
	return ids
}

func (m model) counts() map[string]int { return framework.ToCounts(m.Regions) }

// countMembers sets regions to the number of machines in each region. A region that the user lists is
// kept even if it has none.
func (m *model) countMembers(machines []fly.Machine) {
	counts := m.counts()
	for region := range counts {
		counts[region] = 0
	}
	for _, machine := range machines {
		counts[machine.Region]++
	}
	m.Regions = framework.CountMap(counts)
}

func (m model) fleet() deploy.Fleet {
	name := m.Name.ValueString()
	return deploy.Fleet{
		App: m.App.ValueString(), Name: name, Known: m.memberIDs(),
		Selector: map[string]string{lifecycle.GroupKey: name}, GroupKey: lifecycle.GroupKey,
	}
}
