package machineconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// The attributes of a mount that code refers to.
const (
	volumeKey    = "volume"
	encryptedKey = "encrypted"
	sizeKey      = "size_gb"
	thresholdKey = "extend_threshold_percent"
	addSizeKey   = "add_size_gb"
	sizeLimitKey = "size_gb_limit"
)

// mountType is the type of one element of mounts.
var mountType = mounts().ElementType()

func mounts() field.List {
	return field.ListOf(field.NewObject("The volume to mount. Fly allows only one. The machine is replaced if you mount a different volume, remove the mount, or mount a volume that is not known until apply.", field.Fields{
		volumeKey: field.String("The volume's ID, or its name. If several volumes in the machine's region have that name, an unattached one is used.",
			field.NotEmpty).Required(),
		"path":       field.String("The absolute path to mount it at.", field.AbsolutePath).Required(),
		encryptedKey: field.Bool("Whether the volume was encrypted when it was mounted. Setting it changes nothing; see `fly_volume`.").ReadOnly(),
		sizeKey:      field.Int64("The volume's size in GB when it was mounted. Setting it changes nothing; see `fly_volume`.").ReadOnly(),
		thresholdKey: field.Int64("How full the volume gets, in percent, before Fly extends it. Default: never.", field.Between(0, 99)),
		addSizeKey:   field.Int64("How many GB each extension adds. Required with `extend_threshold_percent`.", field.AtLeast(0)),
		sizeLimitKey: field.Int64("The size in GB at which extending stops. Without it, Fly never extends the volume.", field.AtLeast(0)),
	}, thresholdNeedsAddSize).Translated(field.Translation{ToAPI: keepLiveVolume, FromAPI: keepVolumeName}), atMostOne)
}

func atMostOne(list types.List) string {
	if count := len(list.Elements()); count > 1 {
		return fmt.Sprintf("has %d entries, and Fly allows a machine one volume; keep one, and use folders within it", count)
	}
	return ""
}

func thresholdNeedsAddSize(mount types.Object) string {
	if number(mount, thresholdKey) > 0 && number(mount, addSizeKey) == 0 && !hasUnknown(mount, addSizeKey) {
		return "needs add_size_gb beside extend_threshold_percent, such as add_size_gb = 1"
	}
	return ""
}

// extendsWithoutLimit reads the values and not their config, which lacks a new mount, because its size is not known yet.
func extendsWithoutLimit(values Values) bool {
	return slices.ContainsFunc(framework.ElementsOf[types.Object](values.Mounts()), func(mount types.Object) bool {
		return number(mount, thresholdKey) > 0 && number(mount, sizeLimitKey) == 0 && !hasUnknown(mount, sizeLimitKey)
	})
}

// keepLiveVolume sends the attached volume's current ID, which changes when Fly moves the machine.
func keepLiveVolume(mount, live map[string]any) {
	if id, ok := live[volumeKey]; ok {
		mount[volumeKey] = id
	}
}

func keepVolumeName(mount map[string]any, prior field.Attributes) {
	spelling, _ := prior[volumeKey].(types.String)
	name, _ := mount["name"].(string)
	if name != "" && strings.EqualFold(spelling.ValueString(), name) {
		mount[volumeKey] = spelling.ValueString()
	}
}

// MountedVolume returns the mount's volume. The result is null if there is no mount, and unknown if
// the mount is not known yet.
func MountedVolume(values Values) types.String {
	list := values.Mounts()
	elements := framework.ElementsOf[types.Object](list)
	switch {
	case list.IsUnknown() || len(elements) > 0 && elements[0].IsUnknown():
		return types.StringUnknown()
	case len(elements) == 0 || elements[0].IsNull():
		return types.StringNull()
	}
	return framework.Attribute[types.String](elements[0].Attributes(), volumeKey)
}

// SpellVolume sets the mount's volume to another name or ID of the same volume.
func SpellVolume(values Values, volume types.String) {
	editMount(values, func(mount map[string]attr.Value) { mount[volumeKey] = volume })
}

// FillMount sets the mount's attributes that the plan left unknown. live may be nil.
func FillMount(values Values, live fly.Config) {
	editMount(values, func(mount map[string]attr.Value) {
		if mount[encryptedKey].IsUnknown() {
			mount[encryptedKey] = types.BoolValue(live.Mount().Encrypted)
		}
		if mount[sizeKey].IsUnknown() {
			mount[sizeKey] = types.Int64Value(live.Mount().SizeGB)
		}
	})
}

func editMount(values Values, edit func(mount map[string]attr.Value)) {
	elements := framework.ElementsOf[types.Object](values.Mounts())
	if len(elements) != 1 {
		return
	}
	attributes := elements[0].Attributes()
	edit(attributes)
	values[mountsAttribute] = types.ListValueMust(mountType, []attr.Value{types.ObjectValueMust(mountType.AttrTypes, attributes)})
}
