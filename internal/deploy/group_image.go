package deploy

import (
	"context"
	"strings"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// imagePin keeps a deploy on one digest, however its tag moves. Only Fly can
// resolve a tag, so one machine goes ahead and the others take its digest.
type imagePin struct {
	resolving turn
	mu        sync.Mutex
	// image is empty if there is nothing to pin.
	image string
}

func newImagePin(template fly.Config) *imagePin {
	// With containers, a machine's digest need not be that of its top-level image.
	if len(template.List("containers")) > 0 {
		return &imagePin{}
	}
	return &imagePin{image: template.Text("image")}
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
	release, err := p.resolving.take(ctx)
	if err != nil {
		return nil, err
	}
	if !isBareTag(p.reference()) {
		release()
		return func(fly.Machine) {}, nil
	}
	var once sync.Once
	return func(machine fly.Machine) {
		once.Do(func() {
			defer release()
			p.mu.Lock()
			defer p.mu.Unlock()
			if fly.ImageSatisfies(machine.Config.Text("image"), p.image) {
				p.image = fly.PinImage(p.image, machine.ImageRef.Digest)
			}
		})
	}, nil
}

// apply gives the digest, if it is known, to a config that names the tag.
func (p *imagePin) apply(config fly.Config) {
	image, pinned := config.Text("image"), p.reference()
	if _, digest, known := strings.Cut(pinned, "@"); known && isBareTag(image) && fly.ImageSatisfies(pinned, image) {
		config.Set(fly.PinImage(image, digest), "image")
	}
}
