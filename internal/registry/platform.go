package registry

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	// Platform is that of Fly's machines.
	Platform    = "linux/amd64"
	buildAdvice = "Fly's machines need " + Platform + "; build it with `--platform " + Platform + "`"
	// maxIndexes bounds the walk through indexes that list other indexes.
	maxIndexes = 16
)

// chooseImage returns the one linux/amd64 image among some manifests and the indexes that they lead to.
// One whose platform is not stated is taken too, and requirePlatform then checks it.
func chooseImage(queue []v1.Descriptor, read func(v1.Descriptor) ([]byte, error)) (v1.Descriptor, error) {
	var images []v1.Descriptor
	var others []string
	for indexes := 0; len(queue) > 0; queue = queue[1:] {
		switch next := queue[0]; {
		case isAttestation(next):
		case next.MediaType.IsIndex():
			if indexes++; indexes > maxIndexes {
				return v1.Descriptor{}, unusable("the image has more than %d indexes", maxIndexes)
			}
			text, err := read(next)
			if err != nil {
				return v1.Descriptor{}, err
			}
			index, err := v1.ParseIndexManifest(bytes.NewReader(text))
			if err != nil {
				return v1.Descriptor{}, unusable("the image's index is not valid JSON")
			}
			queue = append(queue, index.Manifests...)
		case !next.MediaType.IsImage():
		case next.Platform != nil && !isRunnable(*next.Platform):
			others = append(others, next.Platform.String())
		case !slices.ContainsFunc(images, func(image v1.Descriptor) bool { return image.Digest == next.Digest }):
			images = append(images, next)
		}
	}
	// Beside the plain one, an index may list builds for newer processors, such as amd64/v3.
	if plain := slices.DeleteFunc(slices.Clone(images), func(image v1.Descriptor) bool { return image.Platform != nil && image.Platform.Variant > "v1" }); len(plain) > 0 {
		images = plain
	}
	switch {
	case len(images) == 1:
		return images[0], nil
	case len(images) > 1:
		return v1.Descriptor{}, unusable("it holds %d images; save or name only one", len(images))
	case len(others) > 0:
		return v1.Descriptor{}, unusable("the image is only for %s, and %s", strings.Join(others, ", "), buildAdvice)
	}
	return v1.Descriptor{}, unusable("it holds no image in the Docker or OCI format")
}

// isAttestation reports whether a manifest describes another image. BuildKit gives such a one
// the platform unknown/unknown. Docker's containerd store gives it none, and names its subject.
func isAttestation(listed v1.Descriptor) bool {
	hasSubject := listed.Annotations["io.containerd.manifest.subject"] != ""
	return hasSubject || listed.Platform != nil && listed.Platform.OS == "unknown"
}

func isRunnable(p v1.Platform) bool {
	return cmp.Or(p.OS, "linux")+"/"+cmp.Or(p.Architecture, "amd64") == Platform
}

func requirePlatform(image v1.Image) error {
	text, err := image.RawConfigFile()
	if err != nil {
		return err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	if err != nil {
		return unusable("the image's config is not valid JSON")
	}
	if own := (v1.Platform{OS: config.OS, Architecture: config.Architecture}); !isRunnable(own) {
		return unusable("the image is for %s, and %s", own, buildAdvice)
	}
	return nil
}
