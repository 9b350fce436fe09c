package registry

import (
	"context"
	"errors"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// TagPrefix begins the tags that the provider chooses.
const TagPrefix = "terraform-"

var errOldTag = errors.New("after the push, the tag names another image")

// Ref returns the reference by which a machine runs an image of an app's repository.
func Ref(app, digest string) string { return fly.RegistryHost + "/" + app + "@" + digest }

// Resolve returns the digest of the linux/amd64 image that a reference names.
func (c *Client) Resolve(ctx context.Context, reference string) (digest string, err error) {
	source, err := c.locate(ctx, reference)
	if err != nil {
		return "", err
	}
	err = c.retrying(ctx, nil, func() error {
		_, digest, err = fetch(source)
		return err
	})
	return digest, err
}

// Has reports whether an app's repository has an image. It returns false only if the registry says that it lacks the manifest.
func (c *Client) Has(ctx context.Context, app, digest string) (bool, error) {
	target, err := c.locate(ctx, Ref(app, digest))
	if err != nil {
		return false, err
	}
	// The reply to a HEAD has no body, which is what tells the registry's 404 from a proxy's.
	err = c.retrying(ctx, nil, func() error {
		_, err := remote.Get(target.Reference, target.options...)
		return err
	})
	if failure, ok := errors.AsType[*Error](err); ok && failure.IsMissing {
		return false, nil
	}
	return err == nil, err
}

// Target is where an image goes.
type Target struct {
	App string
	// Tag is empty for one that is made from the digest. Fly documents no rule for images without any.
	Tag string
}

// Copy puts the linux/amd64 image of a reference into an app's repository, and returns its digest.
func (c *Client) Copy(ctx context.Context, reference string, target Target) (digest string, err error) {
	// A retry must not follow a tag that has moved meanwhile.
	if digest, err = c.Resolve(ctx, reference); err != nil {
		return "", err
	}
	source, err := c.locate(ctx, WithDigest(reference, digest))
	if err != nil {
		return "", err
	}
	return digest, c.push(ctx, target, digest, nil, func() (v1.Image, error) {
		image, _, err := fetch(source)
		if source.Context().RegistryStr() != c.options.Endpoint.Host {
			image = unmountable{image}
		}
		return image, err
	})
}

// unmountable hides where an image is from. The library would otherwise ask Fly to mount each
// layer from the source's repository, whose name is private, and at Fly means some other app.
type unmountable struct{ v1.Image }

func (i unmountable) Layers() ([]v1.Layer, error) {
	layers, err := i.Image.Layers()
	for n, layer := range layers {
		if mountable, ok := layer.(*remote.MountableLayer); ok {
			layers[n] = mountable.Layer
		}
	}
	return layers, err
}

// Push puts an archive's image into an app's repository.
func (c *Client) Push(ctx context.Context, archive *Archive, target Target) error {
	return c.push(ctx, target, archive.Digest, archive.inOrder, func() (v1.Image, error) { return archive.image, nil })
}

// push skips the layers that the repository has, so each retry takes up from the last.
// It sends the layers in inOrder one after the other, and then the rest of the image at once.
func (c *Client) push(ctx context.Context, target Target, digest string, inOrder []v1.Layer, open func() (v1.Image, error)) error {
	if target.Tag == "" {
		_, sum, _ := strings.Cut(digest, ":")
		target.Tag = TagPrefix + sum[:12]
	}
	to, err := c.locate(ctx, fly.RegistryHost+"/"+target.App+":"+target.Tag)
	if err != nil {
		return err
	}
	return c.retrying(ctx, c.patienceFor(target.App), func() error {
		image, err := open()
		if err != nil {
			return err
		}
		for _, layer := range inOrder {
			if err := remote.WriteLayer(to.Context(), layer, to.options...); err != nil {
				return err
			}
		}
		if err := remote.Write(to.Reference, image, to.options...); err != nil {
			return err
		}
		// A 200 from something other than the registry must not count as a push.
		// The digest alone would prove nothing if the repository has the image under another tag.
		tagged, err := remote.Get(to.Reference, to.options...)
		if err == nil && tagged.Digest.String() != digest {
			return errOldTag
		}
		return err
	})
}

// patienceFor returns for how long a push is repeated after a refusal that may only mean that Fly is behind.
func (c *Client) patienceFor(app string) func(*Error) time.Duration {
	policy := c.options.Policy
	return func(failure *Error) time.Duration {
		isAppDoubted := failure.AppErr != nil && !fly.IsTransient(failure.AppErr)
		switch {
		case failure.UnknownApp == app && !isAppDoubted:
			return policy.Windows.NewRepository
		case failure.UnknownApp != "":
			// The Machines API too may refuse a read of an app that is new, but only for a moment.
			return policy.Lag.AppRoutes
		case failure.IsFlys && failure.IsMissing, errors.Is(failure, errOldTag):
			return policy.Windows.HiddenObject
		}
		return 0
	}
}

// WithDigest returns a reference with a digest in place of its tag or its own digest.
func WithDigest(reference, digest string) string {
	repository, _, _ := strings.Cut(reference, "@")
	if fly.NamesTag(repository) {
		repository = repository[:strings.LastIndex(repository, ":")]
	}
	return repository + "@" + digest
}

func fetch(source location) (image v1.Image, digest string, err error) {
	found, err := remote.Get(source.Reference, source.options...)
	if err != nil {
		return nil, "", err
	}
	chosen, err := chooseImage([]v1.Descriptor{found.Descriptor}, func(wanted v1.Descriptor) ([]byte, error) {
		if wanted.Digest == found.Digest {
			return found.Manifest, nil
		}
		child, err := remote.Get(source.Context().Digest(wanted.Digest.String()), source.options...)
		if err != nil {
			return nil, err
		}
		return child.Manifest, nil
	})
	if err != nil {
		return nil, "", err
	}
	if chosen.Digest == found.Digest {
		image, err = found.Image()
	} else {
		image, err = remote.Image(source.Context().Digest(chosen.Digest.String()), source.options...)
	}
	if err != nil {
		return nil, "", err
	}
	return image, chosen.Digest.String(), requirePlatform(image)
}
