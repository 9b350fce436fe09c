package machineconfig

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// checkCombinations refuses attributes that are valid by themselves, but not together.
func checkCombinations(planned, prior Values, diags *diag.Diagnostics) {
	if planned.Image().IsNull() && !planned[extraConfigAttribute].IsUnknown() && !containersNameImages(planned) {
		field.Refuse(diags, path.Root("image"), "is required, unless extra_config has containers that each name their own")
	}
	if planned.HasStandbys() && planned.HasServices() && (!prior.HasStandbys() || !prior.HasServices()) {
		field.Refuse(diags, path.Root("standbys"), "is only for machines without services; give a service several machines instead")
	}
}

// checkGPUs refuses a GPU that state does not have already.
func checkGPUs(planned, prior Values, diags *diag.Diagnostics) {
	const refusal = "asks for a GPU, and Fly no longer offers any; remove gpu_kind and gpus"
	kind := planned[gpuKindAttribute]
	count := framework.Attribute[types.Int64](planned, gpusAttribute)
	switch {
	case framework.IsSet(kind) && !kind.Equal(prior[gpuKindAttribute]):
		field.Refuse(diags, path.Root(gpuKindAttribute), refusal)
	case count.ValueInt64() > 0 && !count.Equal(prior[gpusAttribute]):
		field.Refuse(diags, path.Root(gpusAttribute), refusal)
	}
}

func containersNameImages(values Values) bool {
	images := fly.Config(parseExtra(values)).ContainerImages()
	return len(images) > 0 && !slices.Contains(images, "")
}

func has(object types.Object, name string) bool {
	value, ok := object.Attributes()[name]
	return ok && framework.IsSet(value)
}

func hasUnknown(object types.Object, names ...string) bool {
	for name, value := range object.Attributes() {
		if value.IsUnknown() && slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// number returns 0 for an attribute that is null or unknown.
func number(object types.Object, name string) int64 {
	return framework.Attribute[types.Int64](object.Attributes(), name).ValueInt64()
}
