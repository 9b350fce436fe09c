package main

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	maxPushMB   = 150
	imageConfig = `{"os": "linux", "architecture": "amd64"}`
)

// largeImage is an image with one large layer of random bytes, in a file.
type largeImage struct {
	layerPath, layerDigest string
	layerBytes             int
	manifest               []byte
}

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

func descriptor(mediaType types.MediaType, digest string, size int) v1.Descriptor {
	return v1.Descriptor{MediaType: mediaType, Digest: v1.Hash{Algorithm: "sha256", Hex: strings.TrimPrefix(digest, "sha256:")}, Size: int64(size)}
}

func newLargeImage(dir string, layerBytes int) (image largeImage, err error) {
	image.layerPath, image.layerBytes = filepath.Join(dir, "layer"), layerBytes
	file, err := os.Create(image.layerPath)
	if err != nil {
		return image, err
	}
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, sum), rand.NewChaCha8([32]byte{}), int64(layerBytes))
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return image, err
	}
	image.layerDigest = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	image.manifest, err = json.Marshal(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: descriptor(types.OCIConfigJSON, digestOf([]byte(imageConfig)), len(imageConfig)),
		Layers: []v1.Descriptor{descriptor(types.OCILayer, image.layerDigest, layerBytes)},
	})
	return image, err
}

// writeArchive writes the image in the OCI layout.
func (i largeImage) writeArchive(to string) error {
	index, indexErr := json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: []v1.Descriptor{descriptor(types.OCIManifestSchema1, digestOf(i.manifest), len(i.manifest))}})
	layer, layerErr := os.Open(i.layerPath)
	file, err := os.Create(to)
	if err = errors.Join(indexErr, layerErr, err); err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	add := func(name string, size int, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: strings.Replace(name, "sha256:", "blobs/sha256/", 1), Size: int64(size)}); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	}
	addText := func(name, text string) error { return add(name, len(text), strings.NewReader(text)) }
	return errors.Join(addText("index.json", string(index)), addText(digestOf(i.manifest), string(i.manifest)), addText(digestOf([]byte(imageConfig)), imageConfig),
		add(i.layerDigest, i.layerBytes, layer), archive.Close(), file.Sync(), file.Close(), layer.Close())
}

// ServeHTTP is a registry that has only this image.
func (i largeImage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.Contains(r.URL.Path, "/manifests/"):
		w.Header().Set("Content-Type", string(types.OCIManifestSchema1))
		_, _ = w.Write(i.manifest)
	case path.Base(r.URL.Path) == i.layerDigest:
		http.ServeFile(w, r, i.layerPath)
	default:
		_, _ = io.WriteString(w, imageConfig)
	}
}

// sink is a registry that hashes what it is sent, as a real one does, and keeps none of it. The emulator's would hold the layer in memory.
type sink struct {
	image largeImage

	mu sync.Mutex
	// began is the time of the first request, and ended that of the manifest, if the layer has arrived whole by then.
	began, ended time.Time
	hasLayer     bool
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived, sum := time.Now(), sha256.New()
	_, _ = io.Copy(sum, r.Body) // A broken upload has another digest.
	time.Sleep(roundTrip)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.began.IsZero() {
		s.began = arrived
	}
	switch isManifest := strings.Contains(r.URL.Path, "/manifests/"); r.Method {
	case http.MethodHead:
		w.WriteHeader(http.StatusNotFound)
	case http.MethodGet:
		s.image.ServeHTTP(w, r)
	case http.MethodPut:
		if w.WriteHeader(http.StatusCreated); isManifest && s.hasLayer {
			s.ended = time.Now()
		}
	default:
		s.hasLayer = s.hasLayer || fmt.Sprintf("sha256:%x", sum.Sum(nil)) == s.image.layerDigest
		w.Header().Set("Location", "/v2/"+app+"/blobs/uploads/1")
		w.WriteHeader(http.StatusAccepted)
	}
}

// timePush returns how long the push that work makes took, as a new sink saw it.
func (b *bench) timePush(image largeImage, work func(host string)) time.Duration {
	to := &sink{image: image}
	server := httptest.NewServer(to)
	work(server.Listener.Addr().String())
	if server.Close(); to.ended.IsZero() {
		b.ok(errors.New("the image did not arrive"))
	}
	return to.ended.Sub(to.began)
}

func (b *bench) pushLargeLayer() {
	size := fmt.Sprintf("%d MB", b.layerMB)
	if b.layerMB%1024 == 0 {
		size = fmt.Sprintf("%d GB", b.layerMB/1024)
	}
	copyRow, archiveRow := "Copy an image with a "+size+" layer", "Push an archive with a "+size+" layer"
	if !b.wants(copyRow, archiveRow) {
		return
	}
	image, err := newLargeImage(b.dir, b.layerMB<<20)
	archive := filepath.Join(b.dir, "image.tar")
	if !b.ok(err) || !b.ok(image.writeArchive(archive)) {
		return
	}
	from := httptest.NewServer(image)
	defer from.Close()
	source := from.Listener.Addr().String() + "/large:1"
	floor := b.timePush(image, func(host string) {
		reference, referenceErr := name.NewTag(source)
		target, err := name.NewTag(host + "/" + app + ":1")
		if b.ok(errors.Join(referenceErr, err)) {
			if found, err := remote.Image(reference, remote.WithContext(b.ctx)); b.ok(err) {
				b.ok(remote.Write(target, found, remote.WithContext(b.ctx)))
			}
		}
	})
	for _, c := range []struct{ work, argument, value string }{{copyRow, "source", source}, {archiveRow, "archive", archive}} {
		if !b.wants(c.work) {
			continue
		}
		b.withTestbed(emulator.Options{}, func(s testbed) {
			var m measurement
			took := b.timePush(image, func(host string) {
				m = s.apply(fmt.Sprintf("provider \"fly\" { fly_registry_endpoint = %q }\nresource \"fly_registry_image\" \"i\" {\n  app = %q\n  %s = %q\n}\n", host, app, c.argument, c.value))
			})
			m.wall = took
			b.report(c.work, m, floor, fmt.Sprintf("At most %d MB, and 1.2 times the floor", maxPushMB), m.peakMB <= maxPushMB && ratio(took, floor) <= 1.2)
		})
	}
}
