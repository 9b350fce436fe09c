package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// planRelease decides whether the release command runs, and what becomes of the temporary machines of a dead run.
func (p *planner) planRelease() {
	release := p.spec.Release
	if release.HasCommand && !release.IsSkipped && p.isNewRelease() {
		p.plan.ReleaseKey = p.releaseKey()
	}
	// State that was read from the machines of an unfinished create has the image as Fly pinned and spelt it.
	if p.plan.ReleaseKey != "" && strings.Contains(p.spec.Image.Value, "@") {
		for _, tag := range fly.TagSpellings(p.spec.Image.Value) {
			p.keysOfTag = append(p.keysOfTag, p.releaseKeyFor(tag))
		}
	}
	isDue := p.plan.ReleaseKey != "" && !p.progress.HasReleased
	var running *Machine
	for _, m := range p.snapshot.Machines {
		hasKey := p.belongsToRelease(m)
		switch {
		case m.isMember():
			// An apply that has finished may have taken the same step before.
			isFromEarlier := m.Undo != nil && !p.record.HasUnfinishedChange(m) && !p.record.IsImported()
			isDue = isDue && (!hasKey || isFromEarlier || !p.isUpToDate(m))
		case m.Kind == Joining && m.CanServe():
			isDue = isDue && !hasKey
			p.plan.LateLeftovers = append(p.plan.LateLeftovers, m)
		case m.Kind == ReleaseCommand && hasKey && m.Command == CommandRunning:
			running = &m
		case hasKey && (m.Kind != ReleaseCommand || m.Command == CommandSucceeded):
			// It may be the only record that the command has succeeded.
			isDue = false
			p.plan.LateLeftovers = append(p.plan.LateLeftovers, m)
		default:
			p.plan.Leftovers = append(p.plan.Leftovers, m)
		}
	}
	switch {
	case isDue && running != nil:
		p.plan.Release = &ReleaseStep{Region: running.Region, Running: running}
	case isDue:
		p.plan.Release = &ReleaseStep{Region: p.usePrimaryRegion()}
	case running != nil:
		p.plan.Leftovers = append(p.plan.Leftovers, *running)
	}
}

// belongsToRelease reports whether a machine was written for the release that is due.
func (p *planner) belongsToRelease(m Machine) bool {
	// Earlier versions put no key on a group's release machine.
	hasImage := p.image.isIn(p.snapshot.Shapes[m.Shape].Image)
	isUnmarkedCommand := m.Kind == ReleaseCommand && m.ReleaseKey == "" && hasImage
	hasKeyOfTag := hasImage && slices.Contains(p.keysOfTag, m.ReleaseKey)
	return p.plan.ReleaseKey != "" && (m.ReleaseKey == p.plan.ReleaseKey || isUnmarkedCommand || hasKeyOfTag)
}

// isNewRelease reports whether the Spec has an image, a config or a command that no apply has had. Scaling,
// new secrets, undoing drift and going back after an unfinished apply are no release.
func (p *planner) isNewRelease() bool {
	applied := p.record.Applied
	wasReleased := p.image.isIn(applied.Image) || p.image.isIn(fly.RunningImage{Reference: applied.ReleasedImage})
	switch {
	case p.record.IsFirstDeploy, p.image.isNew && !wasReleased:
		return true
	case p.spec.Release.OnlyForNewImage:
		return false
	case p.record.IsImported():
		return slices.ContainsFunc(p.spec.Groups, func(group Group) bool {
			members := p.members[group.Name]
			return len(members) > 0 && !slices.ContainsFunc(members, func(m Machine) bool { return len(p.differingFields(group, m)) == 0 })
		})
	case applied.Version != FingerprintVersion:
		return applied.Definition != p.spec.Definition
	}
	return applied.ReleaseCommand != p.spec.Release.Command || slices.ContainsFunc(p.spec.Groups, func(group Group) bool {
		return !maps.Equal(applied.Groups[group.Name], group.Fields)
	})
}

// releaseKey identifies the step from the last apply to this one. Users' machines carry it, so it must stay the same for the same step.
func (p *planner) releaseKey() string {
	image := p.spec.Image.Value
	if image == "" && !p.spec.Image.IsUnknown {
		image = p.record.Image.Reference
	}
	return p.releaseKeyFor(image)
}

func (p *planner) releaseKeyFor(image string) string {
	if p.spec.Release.OnlyForNewImage {
		return fly.Hash([]string{image, p.spec.Release.Command})
	}
	return fly.Hash([]string{image, p.spec.Release.Command, fly.Hash(p.record.Applied.Groups), fly.Hash(p.enforcedFields())})
}

func (p *planner) enforcedFields() map[string]fly.Fingerprint {
	groups := make(map[string]fly.Fingerprint, len(p.spec.Groups))
	for _, group := range p.spec.Groups {
		groups[group.Name] = group.Fields
	}
	return groups
}

// isUpToDate reports whether a member has the wanted image and, if that counts for a release, the wanted config.
// Its key alone is no proof, because somebody may have changed the machine since.
func (p *planner) isUpToDate(m Machine) bool {
	shape := p.snapshot.Shapes[m.Shape]
	if p.image.isEnforced && !p.image.isIn(shape.Image) {
		return false
	}
	group, exists := p.groups[p.groupOf(m)]
	return exists && (p.spec.Release.OnlyForNewImage || len(group.Fields.Differing(shape.Fields)) == 0)
}
