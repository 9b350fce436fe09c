package machineconfig

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

func mounts() field.Field {
	return field.ListOf(field.NewObject("The volume to mount; Fly allows one. Mounting another volume than the one attached, or none, or one that is not known until apply, replaces the machine.", field.Fields{
		"volume": field.String("The volume's ID, or its name. Of several volumes with the name in the machine's region, a free one is taken.",
			field.NotEmpty).Required(),
		"path":                     field.String("The absolute path to mount it at.", field.Absolute).Required(),
		"encrypted":                field.Bool("Whether the volume was encrypted when it was mounted. Setting it changes nothing; see `fly_volume`.").ReportedOnly(),
		"size_gb":                  field.Int("The volume's size in GB when it was mounted. Setting it changes nothing; see `fly_volume`.").ReportedOnly(),
		"extend_threshold_percent": field.Int("How full the volume gets before Fly extends it. Default: never.", field.Between(0, 99)),
		"add_size_gb":              field.Int("The GB to add each time. Required with `extend_threshold_percent`.", field.AtLeast(0)),
		"size_gb_limit":            field.Int("The size in GB at which extending stops. Default: Fly's limit.", field.AtLeast(0)),
	}, extendsBySomething).Translated(field.Translation{ToWire: keepLiveVolume, FromWire: keepVolumeName}), atMostOne)
}

func atMostOne(list types.List) string {
	if count := len(list.Elements()); count > 1 {
		return fmt.Sprintf("has %d entries, and Fly allows a machine one volume; keep one, and use folders within it", count)
	}
	return ""
}

func extendsBySomething(mount types.Object) string {
	if number(mount, "extend_threshold_percent") > 0 && number(mount, "add_size_gb") == 0 && !hasUnknown(mount, "add_size_gb") {
		return "needs add_size_gb beside extend_threshold_percent, such as add_size_gb = 1"
	}
	return ""
}

// keepLiveVolume sends the attached volume's present ID, which changes when Fly moves the machine.
func keepLiveVolume(mount, live map[string]any) {
	if id, ok := live["volume"]; ok {
		mount["volume"] = id
	}
}

func keepVolumeName(mount map[string]any, prior field.Attributes) {
	spelling, _ := prior["volume"].(types.String)
	name, _ := mount["name"].(string)
	if name != "" && strings.EqualFold(spelling.ValueString(), name) {
		mount["volume"] = spelling.ValueString()
	}
}

// MountedVolume gives the mount's volume: null if there is no mount, unknown if that is not known yet.
func MountedVolume(values Values) types.String {
	list := values["mounts"].(types.List)
	elements := list.Elements()
	switch {
	case list.IsUnknown() || len(elements) > 0 && elements[0].IsUnknown():
		return types.StringUnknown()
	case len(elements) == 0 || elements[0].IsNull():
		return types.StringNull()
	}
	return elements[0].(types.Object).Attributes()["volume"].(types.String)
}

// SpellVolume writes the mount's volume in another way.
func SpellVolume(values Values, volume types.String) {
	editMount(values, func(mount map[string]attr.Value) { mount["volume"] = volume })
}

// FillMount answers the mount's details that the plan left to Fly. live may be nil.
func FillMount(values Values, live fly.Config) {
	editMount(values, func(mount map[string]attr.Value) {
		if mount["encrypted"].IsUnknown() {
			mount["encrypted"] = types.BoolValue(live.Mount().Get("encrypted") == true)
		}
		if mount["size_gb"].IsUnknown() {
			size, _ := field.Whole(live.Mount().Get("size_gb"))
			mount["size_gb"] = types.Int64Value(size)
		}
	})
}

func editMount(values Values, edit func(mount map[string]attr.Value)) {
	elements := values["mounts"].(types.List).Elements()
	if len(elements) != 1 {
		return
	}
	mount := elements[0].(types.Object)
	attributes, mountType := mount.Attributes(), mount.Type(context.Background()).(types.ObjectType)
	edit(attributes)
	values["mounts"] = types.ListValueMust(mountType, []attr.Value{types.ObjectValueMust(mountType.AttrTypes, attributes)})
}
