package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Archive is the linux/amd64 image in a Docker or OCI tar, which may be gzipped. Its layers are pushed as they are. Compressing
// them, as the library's own reader does, would take minutes in each plan, for a digest that differs between Go versions.
type Archive struct {
	Digest string
	image  v1.Image
	file   *os.File
	// inOrder holds the layers as a gzipped tar has them, which is the only fast order to read them in. It is nil for a plain tar.
	inOrder []v1.Layer
}

// OpenArchive finds an archive's image. The error for a file that is absent wraps fs.ErrNotExist.
// The archive can be read while ctx lasts. The caller must call Close.
func OpenArchive(ctx context.Context, path string) (*Archive, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, unusable("%s is not a file; %s", path, saveAdvice)
	}
	file, err := os.Open(path) //nolint:gosec // The user's own configuration names the file.
	if err != nil {
		return nil, err
	}
	archive := &Archive{file: file}
	if err := archive.load(ctx, info.Size()); err != nil {
		archive.Close()
		return nil, fmt.Errorf("the archive %s cannot be used: %w", path, err)
	}
	return archive, nil
}

// Close closes the file.
func (a *Archive) Close() { _ = a.file.Close() }

func (a *Archive) load(ctx context.Context, size int64) error {
	tar, err := indexTar(ctx, a.file, size)
	if err != nil {
		return err
	}
	image := &archivedImage{tar: tar, paths: map[v1.Hash]string{}}
	switch {
	case tar.has("index.json") && (!tar.has("manifest.json") || !hasEmptyIndex(tar)):
		err = image.loadOCI()
	case tar.has("manifest.json"):
		err = image.loadDocker(ctx)
	default:
		err = unusable("it has neither index.json nor manifest.json, so it is truncated, or not an image's archive; %s", saveAdvice)
	}
	if err != nil {
		return err
	}
	if a.image, err = partial.CompressedToImage(image); err != nil {
		return err
	}
	offsets := map[v1.Hash]int64{}
	for _, layer := range image.manifest.Layers {
		entry, err := tar.find(image.pathOf(layer.Digest))
		if err != nil {
			return err
		}
		if entry.size != layer.Size {
			return unusable("its layer %s does not have the size that its manifest gives; build it again", layer.Digest)
		}
		offsets[layer.Digest] = entry.offset
	}
	if tar.gzipped != nil {
		if a.inOrder, err = layersByOffset(a.image, offsets); err != nil {
			return err
		}
	}
	digest, _, err := v1.SHA256(bytes.NewReader(image.rawManifest))
	if a.Digest = digest.String(); err != nil {
		return err
	}
	return requirePlatform(a.image)
}

// hasEmptyIndex reports whether index.json lists nothing, as it can in what docker save writes.
func hasEmptyIndex(tar *tarFile) bool {
	var index v1.IndexManifest
	text, err := tar.readJSON("index.json")
	return err == nil && json.Unmarshal(text, &index) == nil && len(index.Manifests) == 0
}

func layersByOffset(image v1.Image, offsets map[v1.Hash]int64) (layers []v1.Layer, err error) {
	byOffset := func(a, b v1.Hash) int { return cmp.Compare(offsets[a], offsets[b]) }
	for _, digest := range slices.SortedFunc(maps.Keys(offsets), byOffset) {
		layer, err := image.LayerByDigest(digest)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// archivedImage is a partial.CompressedImageCore.
type archivedImage struct {
	tar         *tarFile
	rawManifest []byte
	manifest    v1.Manifest
	// paths holds the entries of the blobs that are not where an OCI layout has them.
	paths map[v1.Hash]string
}

func (i *archivedImage) pathOf(digest v1.Hash) string {
	if path, ok := i.paths[digest]; ok {
		return path
	}
	return "blobs/" + digest.Algorithm + "/" + digest.Hex
}

func (i *archivedImage) loadOCI() error {
	root := v1.Descriptor{MediaType: types.OCIImageIndex}
	i.paths[root.Digest] = "index.json"
	read := func(wanted v1.Descriptor) ([]byte, error) { return i.tar.readJSON(i.pathOf(wanted.Digest)) }
	chosen, err := chooseImage([]v1.Descriptor{root}, read)
	if err != nil {
		return err
	}
	if i.rawManifest, err = read(chosen); err != nil && chosen.Platform != nil {
		// docker save lists every platform of an image, and holds only those that it has pulled.
		return unusable("it lists an image for %s, and does not hold it; build or pull it with `--platform %[1]s`", Platform)
	} else if err != nil {
		return err
	}
	if json.Unmarshal(i.rawManifest, &i.manifest) != nil {
		return unusable("its manifest is not valid JSON")
	}
	i.manifest.MediaType = chosen.MediaType
	return nil
}

// loadDocker makes a manifest for the layout that has none, which docker save wrote until version 25.
func (i *archivedImage) loadDocker(ctx context.Context) error {
	var listed tarball.Manifest
	if text, err := i.tar.readJSON("manifest.json"); err != nil || json.Unmarshal(text, &listed) != nil || len(listed) == 0 {
		return unusable("its manifest.json lists no image; %s", saveAdvice)
	} else if len(listed) > 1 {
		return unusable("it holds %d images; save only one", len(listed))
	}
	text, err := i.tar.readJSON(listed[0].Config)
	if err != nil {
		return err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	if err != nil || len(config.RootFS.DiffIDs) != len(listed[0].Layers) {
		return unusable("its config does not describe its layers; build it again")
	}
	digest, size, _ := v1.SHA256(bytes.NewReader(text)) // Reading from memory cannot fail.
	i.paths[digest] = listed[0].Config
	i.manifest = v1.Manifest{
		SchemaVersion: 2, MediaType: types.DockerManifestSchema2, Layers: []v1.Descriptor{},
		Config: v1.Descriptor{MediaType: types.DockerConfigJSON, Digest: digest, Size: size},
	}
	allGzipped := true
	for n, path := range listed[0].Layers {
		layer, err := i.describeLayer(ctx, path, config.RootFS.DiffIDs[n])
		if err != nil {
			return err
		}
		i.paths[layer.Digest], i.manifest.Layers, allGzipped = path, append(i.manifest.Layers, layer), allGzipped && layer.MediaType == types.OCILayer
	}
	// Only the OCI format provides for other kinds of layer.
	if !allGzipped {
		i.manifest.MediaType, i.manifest.Config.MediaType = types.OCIManifestSchema1, types.OCIConfigJSON
	}
	for n := 0; allGzipped && n < len(i.manifest.Layers); n++ {
		i.manifest.Layers[n].MediaType = types.DockerLayer
	}
	i.rawManifest, err = json.Marshal(i.manifest)
	return err
}

// describeLayer hashes only a compressed layer. The config has the digest of any other.
func (i *archivedImage) describeLayer(ctx context.Context, path string, diffID v1.Hash) (layer v1.Descriptor, err error) {
	entry, err := i.tar.find(path)
	if err != nil {
		return layer, err
	}
	layer = v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: diffID, Size: entry.size}
	switch {
	case bytes.HasPrefix(entry.head, []byte(gzipMagic)):
		layer.MediaType = types.OCILayer
	case bytes.HasPrefix(entry.head, []byte(zstdMagic)):
		layer.MediaType = types.OCILayerZStd
	default:
		return layer, nil
	}
	content, err := i.tar.open(entry)
	if err != nil {
		return layer, err
	}
	layer.Digest, _, err = v1.SHA256(cancellableReader{content, ctx.Err})
	return layer, err
}

// cancellableReader lets Ctrl-C end the reading of a large archive.
type cancellableReader struct {
	io.Reader
	cancelled func() error
}

func (r cancellableReader) Read(into []byte) (int, error) {
	if err := r.cancelled(); err != nil {
		return 0, err
	}
	return r.Reader.Read(into)
}

func (i *archivedImage) MediaType() (types.MediaType, error) { return i.manifest.MediaType, nil }
func (i *archivedImage) RawManifest() ([]byte, error)        { return i.rawManifest, nil }

func (i *archivedImage) RawConfigFile() ([]byte, error) {
	return i.tar.readJSON(i.pathOf(i.manifest.Config.Digest))
}

func (i *archivedImage) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	for _, blob := range append([]v1.Descriptor{i.manifest.Config}, i.manifest.Layers...) {
		if blob.Digest == digest {
			return archivedLayer{i, blob}, nil
		}
	}
	return nil, unusable("the image has no layer %s", digest)
}

type archivedLayer struct {
	image      *archivedImage
	descriptor v1.Descriptor
}

func (l archivedLayer) Digest() (v1.Hash, error)            { return l.descriptor.Digest, nil }
func (l archivedLayer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l archivedLayer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }

func (l archivedLayer) Compressed() (io.ReadCloser, error) {
	entry, err := l.image.tar.find(l.image.pathOf(l.descriptor.Digest))
	if err != nil {
		return nil, err
	}
	content, err := l.image.tar.open(entry)
	return io.NopCloser(content), err
}
