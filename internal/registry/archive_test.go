package registry_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func imageFor(architecture string) v1.Image {
	image := must(random.Image(2000, 2))
	config := must(image.ConfigFile()).DeepCopy()
	config.OS, config.Architecture = "linux", architecture
	return must(mutate.ConfigFile(image, config))
}

func dockerTar(t *testing.T, images ...v1.Image) []byte {
	byTag := map[name.Tag]v1.Image{}
	for i, image := range images {
		byTag[must(name.NewTag("shop:"+string(rune('a'+i))))] = image
	}
	var out bytes.Buffer
	if err := tarball.MultiWrite(byTag, &out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// ociTar lays images out as buildx does: behind a second index, with an attestation. It leaves out the manifest of absent, if that is not nil.
func ociTar(t *testing.T, absent v1.Image, images ...v1.Image) []byte {
	platforms := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: imageFor("unknown"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "unknown", Architecture: "unknown"}}})
	for _, image := range images {
		platforms = mutate.AppendManifests(platforms, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: must(image.ConfigFile()).Platform()}})
	}
	dir := t.TempDir()
	written := must(layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: platforms})))
	if absent != nil && written.RemoveBlob(must(absent.Digest())) != nil {
		t.Fatal("cannot remove the manifest")
	}
	return tarOf(t, dir)
}

func tarOf(t *testing.T, dir string) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	if writer.AddFS(os.DirFS(dir)) != nil || writer.Close() != nil {
		t.Fatal("cannot write the tar")
	}
	return out.Bytes()
}

func gzipped(t *testing.T, content []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	if _, err := writer.Write(content); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress the tar")
	}
	return out.Bytes()
}

// attestedTar lays an image out as Docker's containerd store does, with an attestation that names its subject and no platform.
func attestedTar(t *testing.T, image v1.Image) []byte {
	subject := map[string]string{"io.containerd.manifest.subject": must(image.Digest()).String()}
	attestation := mutate.IndexAddendum{Add: must(random.Image(100, 1)), Descriptor: v1.Descriptor{Annotations: subject}}
	dir := t.TempDir()
	must(layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image}, attestation)))
	return tarOf(t, dir)
}

// withEmptyIndex adds an index.json that lists nothing to a tar.
func withEmptyIndex(t *testing.T, content []byte) []byte {
	const index = `{"schemaVersion":2,"manifests":null}`
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	err := writer.WriteHeader(&tar.Header{Name: "index.json", Size: int64(len(index))})
	if err != nil || must(writer.Write([]byte(index))) == 0 || writer.Flush() != nil {
		t.Fatal("cannot write the tar")
	}
	return append(out.Bytes(), content...)
}

func fileOf(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "image.tar")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, content []byte) (digest string, err error) {
	archive, err := registry.OpenArchive(t.Context(), fileOf(t, content))
	if err != nil {
		return "", err
	}
	defer archive.Close()
	return archive.Digest, nil
}

func TestArchiveKeepsTheDigestOfItsImageForFly(t *testing.T) {
	t.Parallel()
	image := imageFor("amd64")
	for kind, content := range map[string][]byte{"Docker": dockerTar(t, image), "OCI": ociTar(t, nil, imageFor("arm64"), image)} {
		if got, err := open(t, content); err != nil || got != must(image.Digest()).String() {
			t.Errorf("the %s layout gives %s and the error %v, want %s", kind, got, err, must(image.Digest()))
		}
	}
}

func TestEachLayoutIsPushedWhole(t *testing.T) {
	t.Parallel()
	// Its first layers are small enough to stay in memory, and the others are not.
	image := imageFor("amd64")
	for range 5 {
		image = must(mutate.AppendLayers(image, must(random.Layer(300<<10, types.DockerLayer))))
	}
	for kind, content := range map[string][]byte{
		"an attestation without a platform": attestedTar(t, image),
		"an index that lists nothing":       withEmptyIndex(t, dockerTar(t, image)),
		"Docker, gzipped":                   gzipped(t, dockerTar(t, image)),
		"OCI, gzipped":                      gzipped(t, ociTar(t, nil, imageFor("arm64"), image)),
	} {
		t.Run(kind, func(t *testing.T) {
			archive, err := registry.OpenArchive(t.Context(), fileOf(t, content))
			if err != nil {
				t.Fatal(err)
			}
			defer archive.Close()
			endpoint := serve(t, newRegistry().ServeHTTP)
			if err := clientOf(t, endpoint, time.Minute).Push(t.Context(), archive, shop); err != nil {
				t.Fatal(err)
			}
			pushed := must(remote.Image(must(name.NewTag(endpoint.Host + "/shop:v1"))))
			if err := validate.Image(pushed); err != nil || must(pushed.Digest()) != must(image.Digest()) {
				t.Errorf("pushed %s with the error %v, want %s", must(pushed.Digest()), err, must(image.Digest()))
			}
		})
	}
}

func TestCancellingEndsTheHashingOfAnArchive(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := registry.OpenArchive(ctx, fileOf(t, dockerTar(t, imageFor("amd64")))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestUnusableArchiveNamesTheCause(t *testing.T) {
	t.Parallel()
	image := imageFor("amd64")
	whole := dockerTar(t, image)
	zipped := gzipped(t, whole)
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{dockerTar(t, imageFor("arm64")), "is for linux/arm64, and Fly's machines need linux/amd64; build it with `--platform linux/amd64`"},
		{ociTar(t, nil, imageFor("arm64")), "only for linux/arm64"},
		{ociTar(t, image, image, imageFor("arm64")), "does not hold it"},
		{dockerTar(t, image, imageFor("amd64")), "holds 2 images"},
		{zipped[:len(zipped)/2], "truncated or damaged"},
		{zipped[:len(zipped)-4], "truncated or damaged"},
		{gzipped(t, []byte("FROM scratch\n")), "not a tar"},
		{[]byte("FROM scratch\n"), "not a tar"},
		{nil, "not an image's archive"},
		{tarOf(t, "."), "not an image's archive"},
	} {
		if _, err := open(t, c.content); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	// The last 1,024 bytes only mark the end, and up to 511 before them are padding.
	for size := 512; size < len(whole)-1535; size += 256 {
		if _, err := open(t, whole[:size]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("the first %d of %d bytes give %v", size, len(whole), err)
		}
	}
}
