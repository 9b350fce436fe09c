package machineconfig

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

// checkCombinations refuses attributes that are valid by themselves, but not together.
func checkCombinations(planned, prior Values, diags *diag.Diagnostics) {
	if planned["image"].IsNull() && !planned[extraConfig].IsUnknown() && !containersNameImages(planned) {
		field.Refuse(diags, path.Root("image"), "is required, unless extra_config has containers that each name their own")
	}
	if HasItems(planned, "standbys") && HasItems(planned, "services") && (!HasItems(prior, "standbys") || !HasItems(prior, "services")) {
		field.Refuse(diags, path.Root("standbys"), "is only for machines without services; give a service several machines instead")
	}
}

func containersNameImages(values Values) bool {
	containers := parseExtra(values).Objects("containers")
	return len(containers) > 0 && !slices.ContainsFunc(containers, func(container fly.Config) bool { return container.Text("image") == "" })
}

// HasItems reports a list attribute that is known not to be empty.
func HasItems(values Values, name string) bool {
	list, _ := values[name].(types.List)
	return len(list.Elements()) > 0
}

func has(object types.Object, name string) bool { return tfconv.IsSet(object.Attributes()[name]) }

func hasUnknown(object types.Object, names ...string) bool {
	attributes := object.Attributes()
	return slices.ContainsFunc(names, func(name string) bool { return attributes[name].IsUnknown() })
}

// number is 0 for an attribute that is null or unknown.
func number(object types.Object, name string) int64 {
	return object.Attributes()[name].(types.Int64).ValueInt64()
}
