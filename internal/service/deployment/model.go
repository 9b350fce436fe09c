package deployment

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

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
	HA                 types.Bool     `tfsdk:"ha"`
	MinSecretsVersion  types.Int64    `tfsdk:"min_secrets_version"`
	Rollback           types.Bool     `tfsdk:"rollback"`
	SkipReleaseCommand types.Bool     `tfsdk:"skip_release_command"`
	ID                 types.String   `tfsdk:"id"`
	ProcessGroups      types.Map      `tfsdk:"process_groups"`
	ImageDigest        types.String   `tfsdk:"image_digest"`
	ReleaseVersion     types.Int64    `tfsdk:"release_version"`
	ChangeSummary      types.String   `tfsdk:"change_summary"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

// The attributes of a process group.
const (
	regionsAttribute = "regions"
	hashAttribute    = "config_hash"
)

var (
	countsType = types.MapType{ElemType: types.Int64Type}
	groupType  = types.ObjectType{AttrTypes: map[string]attr.Type{regionsAttribute: countsType, hashAttribute: types.StringType}}
)

// counts holds a number of members for each region.
type counts = map[string]int

func total(byRegion counts) (sum int) {
	for _, count := range byRegion {
		sum += count
	}
	return sum
}

func withoutZeros(byRegion counts) counts {
	nonZero := counts{}
	maps.Copy(nonZero, byRegion)
	maps.DeleteFunc(nonZero, func(_ string, count int) bool { return count == 0 })
	return nonZero
}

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

func (m model) storeIdentity(ctx context.Context, target *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	if target != nil {
		diags.Append(target.SetAttribute(ctx, path.Root("app"), m.App)...)
	}
}

// isImported reports whether the state is that of an import, which no apply has followed yet.
func (m model) isImported() bool { return !m.App.IsNull() && m.Config.IsNull() }

func (m model) ha() bool { return m.HA.IsNull() || m.HA.ValueBool() }

// scale returns the counts of the groups that the argument names.
func (m model) scale() map[string]counts {
	byGroup := map[string]counts{}
	elements := m.Scale.Elements()
	for name := range elements {
		byGroup[name] = framework.ToCounts(framework.Attribute[types.Map](elements, name))
	}
	return byGroup
}

// groupAttribute returns one attribute of a process group.
func groupAttribute[V attr.Value](m model, group, name string) V {
	return framework.Attribute[V](framework.Attribute[types.Object](m.ProcessGroups.Elements(), group).Attributes(), name)
}
