package acctest

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Image returns a linux/amd64 image with one uncompressed layer, whose digest depends only on the
// content. If that is the name of a misbehaving repository, the emulator's machines behave like it.
func Image(t testing.TB, content string) v1.Image {
	t.Helper()
	config := &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}}
	if strings.HasPrefix(content, "emulator/") {
		config.Config.Labels = map[string]string{emulator.BehaviourLabel: content}
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err == nil {
		image, err = mutate.AppendLayers(image, static.NewLayer([]byte(content), types.OCIUncompressedLayer))
	}
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// DigestOf returns an image's digest.
func DigestOf(t testing.TB, image v1.Image) string {
	t.Helper()
	digest, err := image.Digest()
	if err != nil {
		t.Fatal(err)
	}
	return digest.String()
}

// WriteArchive writes an image as docker save did before it took up the OCI layout.
func WriteArchive(t testing.TB, path string, image v1.Image) {
	t.Helper()
	if err := tarball.WriteToFile(path, name.MustParseReference("example/shop:1"), image); err != nil {
		t.Fatal(err)
	}
}

// SeedImage pushes an image to an app's repository in the emulator.
func (e *Env) SeedImage(app, tag string, image v1.Image) {
	e.t.Helper()
	e.Must(remote.Write(e.Repository(app).Tag(tag), image, AsSeeder()))
}

// PulledImage returns an image of an app's repository in the emulator.
func (e *Env) PulledImage(app, digest string) v1.Image {
	e.t.Helper()
	image, err := remote.Image(e.Repository(app).Digest(digest), AsSeeder())
	e.Must(err)
	return image
}

// Repository returns the name by which a registry's client finds an app's repository in the emulator.
func (e *Env) Repository(app string) name.Repository {
	e.t.Helper()
	repository, err := name.NewRepository(strings.TrimPrefix(e.Fly.URL(), "http://") + "/" + app)
	e.Must(err)
	return repository
}

// AsSeeder is a login that the emulator's registry takes.
func AsSeeder() remote.Option { return remote.WithAuth(&authn.Basic{Username: "x", Password: "seed"}) }
