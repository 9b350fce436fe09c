package machineconfig

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// The attributes that code refers to by name. The schema uses the same constants.
const (
	EntrypointAttribute     = "entrypoint"
	ImageAttribute          = "image"
	SecretsVersionAttribute = "min_secrets_version" //nolint:gosec // G101: this is an attribute's name, not a credential.

	autoDestroyAttribute    = "auto_destroy"
	checksAttribute         = "checks"
	cpuTypeAttribute        = "cpu_type"
	cpusAttribute           = "cpus"
	envAttribute            = "env"
	extraConfigAttribute    = "extra_config"
	filesAttribute          = "files"
	gpusAttribute           = "gpus"
	gpuKindAttribute        = "gpu_kind"
	hostDedicationAttribute = "host_dedication_id"
	memoryAttribute         = "memory"
	metadataAttribute       = "metadata"
	mountsAttribute         = "mounts"
	scheduleAttribute       = "schedule"
	servicesAttribute       = "services"
	standbysAttribute       = "standbys"
	swapAttribute           = "swap_size_mb"
)

// Values are the config's attributes in a configuration, a plan or a state.
type Values map[string]attr.Value

// Equal reports whether two sets of values are identical, and not only equivalent.
func (v Values) Equal(other Values) bool { return maps.EqualFunc(v, other, attr.Value.Equal) }

// SetImage sets image.
func (v Values) SetImage(image types.String) { v[ImageAttribute] = image }

// Image returns image.
func (v Values) Image() types.String { return framework.Attribute[types.String](v, ImageAttribute) }

// ExtraConfig returns extra_config.
func (v Values) ExtraConfig() types.String {
	return framework.Attribute[types.String](v, extraConfigAttribute)
}

// PrimaryRegion returns the variable PRIMARY_REGION of env.
func (v Values) PrimaryRegion() types.String {
	env := framework.Attribute[types.Map](v, envAttribute)
	if env.IsUnknown() {
		return types.StringUnknown()
	}
	return framework.Attribute[types.String](env.Elements(), "PRIMARY_REGION")
}

// HostDedicationID returns host_dedication_id.
func (v Values) HostDedicationID() types.String {
	return framework.Attribute[types.String](v, hostDedicationAttribute)
}

// Schedule returns schedule.
func (v Values) Schedule() types.String {
	return framework.Attribute[types.String](v, scheduleAttribute)
}

// SwapSizeMB returns swap_size_mb.
func (v Values) SwapSizeMB() types.Int64 { return framework.Attribute[types.Int64](v, swapAttribute) }

// Mounts returns mounts.
func (v Values) Mounts() types.List { return framework.Attribute[types.List](v, mountsAttribute) }

// AutoDestroy reports whether auto_destroy is true.
func (v Values) AutoDestroy() bool {
	return framework.Attribute[types.Bool](v, autoDestroyAttribute).ValueBool()
}

// SecretsVersion returns min_secrets_version, or 0.
func (v Values) SecretsVersion() int64 { return v.MinSecretsVersion().ValueInt64() }

// Services returns services.
func (v Values) Services() types.List { return framework.Attribute[types.List](v, servicesAttribute) }

// MinSecretsVersion returns min_secrets_version.
func (v Values) MinSecretsVersion() types.Int64 {
	return framework.Attribute[types.Int64](v, SecretsVersionAttribute)
}

// HasServices reports whether services is known to have an entry.
func (v Values) HasServices() bool { return v.hasItems(servicesAttribute) }

// HasStandbys reports whether standbys is known to have an entry.
func (v Values) HasStandbys() bool { return v.hasItems(standbysAttribute) }

func (v Values) hasItems(name string) bool {
	return len(framework.Attribute[types.List](v, name).Elements()) > 0
}
