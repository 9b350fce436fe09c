package deployment

import (
	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

type model struct {
	App                types.String   `tfsdk:"app"`
	Config             types.String   `tfsdk:"config"`
	ConfigFormat       types.String   `tfsdk:"config_format"`
	BaseDir            types.String   `tfsdk:"base_dir"`
	Image              types.String   `tfsdk:"image"`
	Env                types.Map      `tfsdk:"env"`
	PrimaryRegion      types.String   `tfsdk:"primary_region"`
	Scale              types.Map      `tfsdk:"scale"`
	Volumes            types.Map      `tfsdk:"volumes"`
	Schedules          types.Map      `tfsdk:"schedules"`
	HA                 types.Bool     `tfsdk:"ha"`
	MinSecretsVersion  types.Int64    `tfsdk:"min_secrets_version"`
	Rollback           types.Bool     `tfsdk:"rollback"`
	SkipReleaseCommand types.Bool     `tfsdk:"skip_release_command"`
	ID                 types.String   `tfsdk:"id"`
	ProcessGroups      types.Map      `tfsdk:"process_groups"`
	VolumeIDs          types.Map      `tfsdk:"volume_ids"`
	ImageDigest        types.String   `tfsdk:"image_digest"`
	ReleaseVersion     types.Int64    `tfsdk:"release_version"`
	ChangeSummary      types.String   `tfsdk:"change_summary"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

// The attributes of a process group, and of its entry in volumes.
const (
	idsAttribute     = "ids"
	sizeAttribute    = "size"
	regionsAttribute = "regions"
	hashAttribute    = "config_hash"
)

var (
	countsType = types.MapType{ElemType: types.Int64Type}
	idsType    = types.ListType{ElemType: types.StringType}
	groupType  = types.ObjectType{AttrTypes: map[string]attr.Type{regionsAttribute: countsType, hashAttribute: types.StringType}}
)

// counts holds a number of members for each region.
type counts = map[string]int

func groupValue(regions types.Map, hash types.String) attr.Value {
	return types.ObjectValueMust(groupType.AttrTypes, map[string]attr.Value{regionsAttribute: regions, hashAttribute: hash})
}

func (m model) describe() string { return "the deployment of the app " + m.App.ValueString() }

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) {
		return ""
	}
	return m.describe()
}

// isImported reports whether the state is that of an import, and no apply has given it a file yet.
func (m model) isImported() bool {
	return !m.App.IsNull() && (m.Config.IsNull() || m.hasRecoveredConfig() && m.ChangeSummary.IsNull())
}

// isJustImported reports whether no apply at all has followed the import.
func (m model) isJustImported() bool { return m.isImported() && m.ChangeSummary.IsNull() }

func (m model) ha() bool { return m.HA.IsNull() || m.HA.ValueBool() }

// scaleOf returns the counts of a group. They are nil if scale does not name it.
func (m model) scaleOf(group string) plan.Later[counts] {
	regions, isNamed := m.Scale.Elements()[group].(types.Map)
	switch {
	case m.Scale.IsUnknown(), isNamed && !framework.IsWhollyKnown(regions):
		return plan.Unknown[counts]()
	case isNamed:
		return plan.Known(framework.ToCounts(regions))
	}
	return plan.Known[counts](nil)
}

// volumeSettings is one group's entry in volumes.
type volumeSettings struct {
	ids  plan.Later[[]string]
	size types.Int64
}

func (m model) volumesOf(group string) volumeSettings {
	entry := framework.Attribute[types.Object](m.Volumes.Elements(), group)
	if m.Volumes.IsUnknown() || entry.IsUnknown() {
		return volumeSettings{ids: plan.Unknown[[]string](), size: types.Int64Unknown()}
	}
	settings := volumeSettings{ids: plan.Unknown[[]string](), size: framework.Attribute[types.Int64](entry.Attributes(), sizeAttribute)}
	if ids := framework.Attribute[types.List](entry.Attributes(), idsAttribute); framework.IsWhollyKnown(ids) {
		settings.ids = plan.Known(framework.ToStrings(ids))
	}
	return settings
}

// groupAttribute returns one attribute of a process group.
func groupAttribute[V attr.Value](m model, group, name string) V {
	return framework.Attribute[V](framework.Attribute[types.Object](m.ProcessGroups.Elements(), group).Attributes(), name)
}
