package appconfig

import (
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

// NewConfig returns the config of a new machine of the group, without a volume's ID.
func (g Group) NewConfig(image string) fly.Config {
	config := g.withImage(image)
	if config[string(GuestField)] == nil {
		size := defaultSize
		size.HostDedicationID = g.hostDedicationID
		config.JSON().Set(toObject(size), string(GuestField))
	}
	return config
}

// Apply gives a machine's config an image, and the file's value for some fields. It leaves a field alone
// if Fly's value means the same, so that a machine that is up to date gets no new version.
func (g Group) Apply(live fly.Config, fields []Field, image string) {
	wanted := g.withImage(image)
	have, want := FingerprintOf(live), FingerprintOf(wanted)
	fields = slices.DeleteFunc(slices.Clone(fields), func(field Field) bool { return have[field] == want[field] })
	if former := live.Image(); former != image && !slices.Contains(fields, containersField) {
		replaceContainerImages(live, func(named string) bool { return isSameImage(named, former) }, image)
	}
	live.SetImage(image)

	standbys, volume := live.Standbys(), live.Mount().Volume
	for _, field := range fields {
		path := strings.SplitN(string(field), ".", 2)
		live.JSON().Set(wanted.JSON().Get(path...), path...)
		switch field {
		case envField:
			live.SetStandbys(standbys...)
		case MountsField:
			live.SetMountVolume(volume)
		case GuestField:
			delete(live, "size") // Fly refuses this deprecated preset name beside a guest.
		default:
		}
	}
}
