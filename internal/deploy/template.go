package deploy

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Template returns the config of a new machine of the group. It copies a member, so that
// the machine gets what flyctl has added, and prefers one that runs the wanted image,
// for its digest. imageIsOut reports whether there is such a member.
func (g Group) Template(members []fly.Machine) (config fly.Config, imageIsOut bool) {
	for _, live := range members {
		wanted := g.Configs[live.ID]
		if wanted == nil || live.Config.IsStandby() || live.Metadata(fly.CanaryKey) != "" || imageIsOut {
			continue
		}
		if imageIsOut = wanted.Image() == live.PinnedConfig().Image(); imageIsOut || config == nil {
			config = wanted
		}
	}
	if config == nil {
		config = g.Base
	}
	config = config.Clone()
	config.DeleteMetadata(machine.RoleKey)
	config.DeleteMetadata(machine.ReplacesKey)
	return config, imageIsOut
}

// knownDigests returns the digest of each wanted tag that a member runs already.
func knownDigests(spec Spec, observed Observed) map[string]string {
	digests := map[string]string{}
	for _, group := range spec.Groups {
		template, _ := group.Template(observed.Members)
		_, digest, pinned := strings.Cut(template.Image(), "@")
		for _, other := range spec.Groups {
			for _, config := range append(slices.Collect(maps.Values(other.Configs)), other.Base) {
				if image := config.Image(); pinned && digests[image] == "" && !strings.Contains(image, "@") && fly.ImageSatisfies(template.Image(), image) {
					digests[image] = digest
				}
			}
		}
	}
	return digests
}
