package plan

import (
	"cmp"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// shipped is an image, with the release that a member got it in.
type shipped struct {
	fly.RunningImage
	release int64
}

// shippedImages returns the members' images. The first is that of the oldest release, which is the last one whose deploy reached every machine.
// Within a release it is the most common, since somebody has set any other by hand.
func shippedImages(snapshot Snapshot) []shipped {
	var reachable, unreachable []shipped
	for _, m := range snapshot.Members() {
		switch image := (shipped{snapshot.Shapes[m.Shape].Image, m.ReleaseVersion}); {
		case image.Reference == "":
		case m.Status == Unreachable:
			unreachable = append(unreachable, image)
		default:
			reachable = append(reachable, image)
		}
	}
	// A machine on a host that is unreachable misses every deploy, so it counts only if there is no other.
	if len(reachable) == 0 {
		reachable = unreachable
	}
	counts := map[string]int{}
	for _, image := range reachable {
		counts[image.Digest]++
	}
	// A deploy pins the image of all machines but the first, whose shorter reference is the one that somebody wrote.
	slices.SortStableFunc(reachable, func(a, b shipped) int {
		return cmp.Or(cmp.Compare(a.release, b.release), counts[b.Digest]-counts[a.Digest], len(a.Reference)-len(b.Reference))
	})
	return reachable
}

// followImage keeps the record's image while any member runs it. Otherwise it takes the members', unless
// somebody gave them that by hand, so that the release command has not run for it.
func (r *Record) followImage(snapshot Snapshot) {
	images := shippedImages(snapshot)
	if len(images) == 0 {
		return
	}
	i := slices.IndexFunc(images, func(image shipped) bool { return image.Is(r.Image.Reference) })
	wasReleased := images[0].release > r.ReleaseVersion
	switch {
	case i >= 0:
		r.Image.Digest, r.ReleaseVersion = images[i].Digest, images[i].release
	case r.Image.Reference == "" || wasReleased || !r.Applied.HasReleaseCommand:
		r.Image, r.ReleaseVersion = images[0].RunningImage, images[0].release
	}
}

// Images returns the image that state stands for, and then each other one that a member runs.
func (r Record) Images(snapshot Snapshot) []string {
	if r.Image.Reference == "" {
		return nil
	}
	references := []string{r.Image.Reference}
	for _, image := range shippedImages(snapshot) {
		if !slices.ContainsFunc(references, image.Is) {
			references = append(references, image.Reference)
		}
	}
	return references
}

// wantedImage is the image of a Spec, with what the planner knows of it.
type wantedImage struct {
	Later[string]
	// isEnforced is false if each machine keeps the image that it has.
	isEnforced bool
	// isNew is set if it is another than the one that state stands for.
	isNew bool
	// leavesDigest is set if a machine that names only a digest does not have it.
	leavesDigest bool
	// pinned is the reference for a machine that gets it. It has the digest, if that is known.
	pinned string
}

func (p *planner) resolveImage() wantedImage {
	image := wantedImage{Later: p.spec.Image, isEnforced: p.spec.Image.IsUnknown || p.spec.Image.Value != ""}
	image.leavesDigest = fly.LeavesDigest(p.record.Image.Reference, image.Value)
	image.isNew = image.isEnforced && !image.isIn(p.record.Image)
	// Whatever has been shipped since the plan stays, and the release command and new members get it too.
	followsMembers := p.shown != nil && !p.shown.setsImage()
	if followsMembers {
		image.isEnforced, image.isNew = false, false
	}
	if image.IsUnknown {
		return image
	}

	preferred := cmp.Or(image.Value, p.record.Image.Reference)
	var anyImage string
	for _, m := range p.snapshot.Machines {
		shape := p.snapshot.Shapes[m.Shape]
		if m.Status == Unreachable || m.Kind == Temporary || m.Kind == ReleaseCommand && m.Command == CommandFailed {
			continue
		}
		if shape.Image.Is(preferred) && !image.isRuledOut(shape.Image) && (m.isMember() || !followsMembers) {
			image.pinned = shape.pinnedImage()
			return image
		}
		if goes := followsMembers && p.shown.removes(m); m.isMember() && !goes {
			anyImage = cmp.Or(anyImage, shape.pinnedImage())
		}
	}
	switch {
	case followsMembers && anyImage != "":
		image.pinned = anyImage
	case image.Value != "" && image.isIn(p.record.Image):
		image.pinned = fly.PinImage(image.Value, p.record.Image.Digest)
	case !image.isEnforced:
		image.pinned = cmp.Or(anyImage, p.record.Image.Pinned(), image.Value)
	case image.isIn(p.record.Applied.Image):
		image.pinned = fly.PinImage(image.Value, p.record.Applied.Image.Digest)
	default:
		image.pinned = image.Value
	}
	return image
}

// isIn reports whether a machine with an image has the wanted one.
func (w wantedImage) isIn(running fly.RunningImage) bool {
	return !w.IsUnknown && running.Is(w.Value) && !w.isRuledOut(running)
}

func (w wantedImage) isRuledOut(running fly.RunningImage) bool {
	return w.leavesDigest && fly.NamesOnlyDigest(running.Reference)
}
