package deploy

import (
	"context"
	"strings"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// imagePin keeps a deploy on one digest, however its tag moves. Only Fly can
// resolve a tag, so one machine goes ahead and the others take its digest.
type imagePin struct {
	resolving lifecycle.Lock
	mu        sync.Mutex
	// image is empty if there is nothing to pin.
	image string
}

func newImagePin(template fly.Config) *imagePin {
	// With containers, a machine's digest need not be that of its top-level image.
	if template.HasContainers() {
		return &imagePin{}
	}
	return &imagePin{image: template.Image()}
}

func (p *imagePin) reference() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.image
}

func isBareTag(image string) bool { return image != "" && !strings.Contains(image, "@") }

// await ends when the digest is known, or it is the caller's turn to find it out.
// The caller must call resolved on every way out, with its machine if that has
// the image. Only the first call counts.
func (p *imagePin) await(ctx context.Context) (resolved func(fly.Machine), err error) {
	release, err := p.resolving.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	if !isBareTag(p.reference()) {
		release()
		return func(fly.Machine) {}, nil
	}
	var once sync.Once
	return func(live fly.Machine) {
		once.Do(func() {
			defer release()
			p.mu.Lock()
			defer p.mu.Unlock()
			if fly.ImageSatisfies(live.Config.Image(), p.image) {
				p.image = fly.PinImage(p.image, live.ImageRef.Digest)
			}
		})
	}, nil
}

// apply gives the digest, if it is known, to a config that names the tag.
func (p *imagePin) apply(config fly.Config) {
	image, pinned := config.Image(), p.reference()
	if _, digest, known := strings.Cut(pinned, "@"); known && isBareTag(image) && fly.ImageSatisfies(pinned, image) {
		config.SetImage(fly.PinImage(image, digest))
	}
}
