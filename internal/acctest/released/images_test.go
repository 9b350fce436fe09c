package released_test

import (
	"io"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// pushedImage is a small image of an app's repository, byte for byte.
type pushedImage struct {
	Tag      string
	Type     types.MediaType
	Manifest []byte
	Blobs    [][]byte
}

func (i pushedImage) RawManifest() ([]byte, error)        { return i.Manifest, nil }
func (i pushedImage) MediaType() (types.MediaType, error) { return i.Type, nil }

func pushedImages(env *acctest.Env, app string) (images []pushedImage) {
	digests := env.Fly.PushedImages(app)
	for _, tag := range slices.Sorted(maps.Keys(digests)) {
		image, saved := env.PulledImage(app, digests[tag]), pushedImage{Tag: tag}
		config, err := partial.ConfigLayer(image)
		env.Must(err)
		layers, err := image.Layers()
		env.Must(err)
		for _, layer := range append(layers, config) {
			blob, err := layer.Compressed()
			env.Must(err)
			content, err := io.ReadAll(blob)
			env.Must(err)
			env.Must(blob.Close())
			saved.Blobs = append(saved.Blobs, content)
		}
		saved.Type, err = image.MediaType()
		env.Must(err)
		saved.Manifest, err = image.RawManifest()
		env.Must(err)
		images = append(images, saved)
	}
	return images
}

func (i pushedImage) restore(env *acctest.Env, app string) {
	for _, blob := range i.Blobs {
		env.Must(remote.WriteLayer(env.Repository(app), static.NewLayer(blob, types.OCILayer), acctest.AsSeeder()))
	}
	env.Must(remote.Put(env.Repository(app).Tag(i.Tag), i, acctest.AsSeeder()))
}
