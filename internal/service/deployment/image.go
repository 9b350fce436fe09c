package deployment

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// While the machines run several images, the attribute lists them all. No configuration can have that value, so a plan
// that has it too comes from ignore_changes. Nothing else would tell it from a plan that wants the image in state.
const imageSeparator = ", "

func listsImages(image types.String) bool {
	return strings.Contains(image.ValueString(), imageSeparator)
}

// withOneImage returns the state with the image that it stands for, in place of a list.
func (m model) withOneImage(private privateState) model {
	if listsImages(m.Image) {
		m.Image = framework.StringOrNull(private.Image)
	}
	return m
}

// refreshImage keeps the image while any machine runs it. Otherwise it takes that of the
// oldest release, which is the last one whose deploy reached every machine.
func (m *model) refreshImage(private *privateState) {
	*m, private.Image = m.withOneImage(*private), ""
	readable := slices.DeleteFunc(private.members(), func(seen member) bool { return seen.Image == "" })
	// A machine on a host that is unreachable misses every deploy, so it counts only if there is no other.
	if reachable := slices.DeleteFunc(slices.Clone(readable), func(seen member) bool { return seen.IsUnreachable }); len(reachable) > 0 {
		readable = reachable
	}
	if len(readable) == 0 {
		return
	}
	// A deploy pins the image of all machines but the first, whose shorter reference is the one that somebody wrote.
	slices.SortStableFunc(readable, func(a, b member) int { return cmp.Or(cmp.Compare(a.Release, b.Release), len(a.Image)-len(b.Image)) })
	i := slices.IndexFunc(readable, func(seen member) bool { return !m.Image.IsNull() && seen.runs(m.Image.ValueString()) })
	if i < 0 {
		i, m.Image = 0, types.StringValue(readable[0].Image)
	}
	m.ImageDigest = framework.StringOrNull(readable[i].Digest)

	images := []string{m.Image.ValueString()}
	for _, seen := range readable {
		if !slices.ContainsFunc(images, seen.runs) {
			images = append(images, seen.Image)
		}
	}
	if len(images) > 1 {
		private.Image, m.Image = images[0], types.StringValue(strings.Join(images, imageSeparator))
	}
}

// runningImage returns the image in state, pinned to the digest that was last seen.
func (m model) runningImage() string {
	return fly.PinImage(m.Image.ValueString(), m.ImageDigest.ValueString())
}

// isOtherImage reports whether an image is another than the one in state. Removing a digest changes nothing,
// because the tag names what is running. But a digest without a tag says nothing of any tag.
func isOtherImage(state model, image string) bool {
	return !fly.ImageSatisfies(state.runningImage(), image) || leavesDigest(state, image)
}

func leavesDigest(state model, image string) bool {
	return fly.NamesOnlyDigest(state.Image.ValueString()) && fly.NamesTag(image) && !strings.Contains(image, "@")
}
