package appconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// defaultSize is that of a new machine for which the file has no vm.
var defaultSize = fly.Guest{CPUKind: "shared", CPUs: 1, MemoryMB: 256}

// withImage returns the group's config for an image.
func (g Group) withImage(image string) fly.Config {
	config := g.Config.Clone()
	config.SetImage(image)
	replaceContainerImages(config, func(named string) bool { return named == DeployedImage }, image)
	return config
}

func replaceContainerImages(config fly.Config, matches func(string) bool, image string) {
	for _, container := range config.JSON().Objects("containers") {
		if matches(container.String("image")) {
			container.Set(image, "image")
		}
		for _, entry := range container.Objects("files") {
			if matches(entry.String("image_config")) {
				entry.Set(image, "image_config")
			}
		}
	}
}

// NewConfig returns the config of a new machine of the group, without a volume's ID. omitted holds
// what a former machine had beyond the file, as Omitted returns it, or is nil.
func (g Group) NewConfig(omitted fly.Config, image string) fly.Config {
	config := omitted.Clone()
	for key, value := range g.withImage(image) {
		nested := config.JSON().Object(key)
		if wanted, isObject := value.(map[string]any); isObject && nested != nil && (key == "init" || key == "metadata") {
			maps.Copy(nested, wanted)
		} else {
			config[key] = value
		}
	}
	if config[string(fly.GuestField)] == nil && config["size"] == nil {
		size := defaultSize
		size.HostDedicationID = g.hostDedicationID
		config.JSON().Set(toObject(size), string(fly.GuestField))
	} else if g.Config[string(fly.GuestField)] != nil {
		delete(config, "size") // Fly refuses this deprecated preset name beside a guest.
	}
	return config
}

// Omitted returns the parts of a machine's config that no deploy rebuilds, such as its size.
func Omitted(live fly.Config) fly.Config {
	config := live.Clone()
	delete(config, "image")
	for field := range RebuiltFields() {
		config.JSON().Set(nil, pathOf(field)...)
	}
	return config
}

func pathOf(field fly.Field) []string { return strings.SplitN(string(field), ".", 2) }

// Apply gives a machine's config an image, and the file's value for some fields. It leaves a field alone
// if Fly's value means the same, so that a machine that is up to date gets no new version.
func (g Group) Apply(live fly.Config, fields []fly.Field, image string) {
	wanted := g.withImage(image)
	have, want := FingerprintOf(live), FingerprintOf(wanted)
	fields = slices.DeleteFunc(slices.Clone(fields), func(field fly.Field) bool {
		_, isVariable := field.Variable()
		return !isVariable && have[field] == want[field]
	})
	if former := live.Image(); former != image && !slices.Contains(fields, ContainersField) {
		replaceContainerImages(live, func(named string) bool { return isSameImage(named, former) }, image)
	}
	live.SetImage(image)

	standbys, volume := live.Standbys(), live.Mount().Volume
	for _, field := range fields {
		live.JSON().Set(wanted.JSON().Get(pathOf(field)...), pathOf(field)...)
		switch field {
		case fly.EnvironmentField:
			live.SetStandbys(standbys...)
		case MountsField:
			live.SetMountVolume(volume)
		case fly.GuestField:
			delete(live, "size") // Fly refuses this deprecated preset name beside a guest.
		default:
		}
	}
}
