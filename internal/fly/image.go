package fly

import (
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

const dockerHubMirror = "docker-hub-mirror.fly.io"

// Image is a parsed image reference.
type Image struct {
	// Repository includes the registry. Docker Hub and Fly's mirror of it are normalized to one name.
	Repository string
	Tag        string
	Digest     string
}

// TagSpellings returns the ways in which a user may have written the tag of a reference that Fly has pinned.
func TagSpellings(pinned string) []string {
	tagged, _, _ := strings.Cut(pinned, "@")
	spellings := []string{tagged}
	if path, isMirrored := strings.CutPrefix(tagged, dockerHubMirror+"/"); isMirrored {
		short := strings.TrimPrefix(path, "library/")
		spellings = append(spellings, path, short, "docker.io/"+path, "docker.io/"+short)
	}
	for _, spelling := range spellings {
		if bare, isLatest := strings.CutSuffix(spelling, ":latest"); isLatest {
			spellings = append(spellings, bare)
		}
	}
	return spellings
}

// ParseImage reads a reference with a tag, a digest, both or neither.
func ParseImage(reference string) (Image, error) {
	tagged, digest, pinned := strings.Cut(reference, "@")
	if pinned {
		if _, err := name.NewDigest(reference); err != nil {
			return Image{}, err
		}
	}
	if rest, ok := strings.CutPrefix(tagged, dockerHubMirror+"/"); ok {
		tagged = name.DefaultRegistry + "/" + rest
	}
	tag, err := name.NewTag(tagged)
	if err != nil {
		return Image{}, err
	}
	return Image{Repository: tag.Context().Name(), Tag: tag.TagStr(), Digest: digest}, nil
}

// ImageSatisfies reports whether the live reference names the wanted image. The live one may be fully
// qualified or pinned to a digest where the wanted one is not.
func ImageSatisfies(live, wanted string) bool {
	if live == wanted {
		return true
	}
	have, haveErr := ParseImage(live)
	want, wantErr := ParseImage(wanted)
	switch {
	case haveErr != nil || wantErr != nil || have.Repository != want.Repository:
		return false
	case want.Digest != "":
		return have.Digest == want.Digest
	}
	return have.Tag == want.Tag
}

// RunningImage is an image as a machine has it: the reference that somebody wrote, and the digest that it resolved to.
type RunningImage struct {
	Reference string `json:"reference,omitempty"`
	Digest    string `json:"digest,omitempty"`
}

// Pinned returns a reference that names this digest, whatever becomes of the tag.
func (i RunningImage) Pinned() string { return PinImage(i.Reference, i.Digest) }

// Is reports whether a reference names the image, by its tag or by its digest.
func (i RunningImage) Is(reference string) bool {
	return i.Reference != "" && ImageSatisfies(i.Pinned(), reference)
}

// LeavesDigest reports whether a change goes from a digest without a tag to a tag without a digest.
// The digest says nothing of what the tag points to, so the tag must be pulled.
func LeavesDigest(from, to string) bool {
	return NamesOnlyDigest(from) && NamesTag(to) && !strings.Contains(to, "@")
}

// PinImage appends a digest to a reference that has none, and keeps its tag.
func PinImage(reference, digest string) string {
	if reference == "" || digest == "" || strings.Contains(reference, "@") {
		return reference
	}
	return reference + "@" + digest
}

// NamesOnlyDigest reports whether a reference has a digest and no tag, and so says nothing of what any tag points to.
func NamesOnlyDigest(reference string) bool {
	repository, _, pinned := strings.Cut(reference, "@")
	return pinned && !NamesTag(repository)
}

// NamesTag reports whether a reference spells out a tag.
func NamesTag(reference string) bool {
	tagged, _, _ := strings.Cut(reference, "@")
	return strings.Contains(tagged[strings.LastIndex(tagged, "/")+1:], ":")
}
