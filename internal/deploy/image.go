package deploy

import (
	"context"
	"strings"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// imagePins keeps a deploy on one digest for each tag, even if the tag moves. Only Fly
// can resolve a tag, so the first machine goes ahead and the others take its digest.
type imagePins struct{ byImage lifecycle.PerKey[imagePin] }

type imagePin struct {
	// resolving is held by the machine that goes ahead. It guards digest.
	resolving lifecycle.Lock
	digest    string
}

// pin waits until the digest of a config's image is known and puts it into the config, or
// until the caller is the one to find it out. The caller must call resolved on every way
// out, with its machine if that has the image. Only the first call counts.
func (p *imagePins) pin(ctx context.Context, config fly.Config) (resolved func(fly.Machine), err error) {
	image := config.Image()
	// With containers, a machine's digest need not be that of its top-level image.
	if image == "" || strings.Contains(image, "@") || config.HasContainers() {
		return func(fly.Machine) {}, nil
	}
	pin := p.byImage.Get(image)
	release, err := pin.resolving.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	if pin.digest != "" {
		config.SetImage(fly.PinImage(image, pin.digest))
		release()
		return func(fly.Machine) {}, nil
	}
	var once sync.Once
	return func(live fly.Machine) {
		once.Do(func() {
			if fly.ImageSatisfies(live.Config.Image(), image) {
				pin.digest = live.ImageRef.Digest
			}
			release()
		})
	}, nil
}
