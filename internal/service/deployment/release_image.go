package deployment

import (
	"context"
	"fmt"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
)

// A release is created before any machine has pulled its image, and its image cannot be changed
// afterwards. The functions in this file make it name the digest that ran all the same.

// withDigest asks Fly what a new tag points to. If Fly does not say, finishRelease learns it from the machines.
func (r *deploymentResource) withDigest(ctx context.Context, c change, image string) string {
	// Machines keep the digest of a tag that they have already, wherever it points now.
	isKept := c.Record.Image.Is(image) && !fly.LeavesDigest(c.Record.Image.Reference, image)
	if image == "" || isKept || strings.Contains(image, "@") {
		return image
	}
	digest, _ := r.Client.ResolveImage(ctx, c.planned.App.ValueString(), image)
	pinned := fly.PinImage(image, digest)
	if _, err := fly.ParseImage(pinned); err != nil {
		return image
	}
	return pinned
}

// finishRelease gives a release its final status. If a deploy has worked with a digest that its release does
// not name, as when the tag moved in between, a second release takes the place of the first.
func (r *deploymentResource) finishRelease(
	ctx context.Context, result outcome, request fly.ReleaseRequest, status fly.ReleaseStatus,
) error {
	tag, _, _ := strings.Cut(request.Image, "@")
	ran := imageThatRan(result.record.ID, tag, result.Observed.Members())
	if status != fly.ReleaseComplete || ran.Digest == "" || strings.HasSuffix(request.Image, "@"+ran.Digest) || result.isPinned {
		return r.Releases.Finish(ctx, result.record, status)
	}
	request.Image = ran.Pinned()
	return r.supersede(ctx, result.record, request)
}

func (r *deploymentResource) supersede(ctx context.Context, first release.Record, request fly.ReleaseRequest) error {
	second, err := r.Releases.Begin(ctx, request)
	if err != nil {
		// flyctl needs the first one's configuration more than its digest.
		_ = r.Releases.Finish(ctx, first, fly.ReleaseComplete)
		return fmt.Errorf("release v%d does not name the image that ran, %s: %w", first.Version, request.Image, err)
	}
	if err := r.Releases.Finish(ctx, second, fly.ReleaseComplete); err != nil {
		return err
	}
	return r.Releases.Finish(ctx, first, fly.ReleaseInterrupted)
}

// imageThatRan returns an image with the digest that a release's machines have for it, if any of them can tell.
func imageThatRan(releaseID, image string, machines []fly.Machine) fly.RunningImage {
	for _, machine := range machines {
		isOfRelease := releaseID != "" && machine.Metadata(fly.ReleaseIDKey) == releaseID
		if isOfRelease && showsDigestOf(machine, image) {
			return fly.RunningImage{Reference: image, Digest: machine.ImageRef.Digest}
		}
	}
	return fly.RunningImage{Reference: image}
}

// showsDigestOf reports whether a machine's digest is that of an image. With containers, it may be another's.
func showsDigestOf(machine fly.Machine, image string) bool {
	hasImage := machine.IsReachable() && fly.ImageSatisfies(machine.Config.Image(), image)
	return hasImage && machine.ImageRef.Digest != "" && !machine.Config.HasContainers()
}
