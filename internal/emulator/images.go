package emulator

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
)

const dockerHubMirror = "docker-hub-mirror.fly.io"

type imageRef struct {
	Registry   string `json:"registry,omitempty"`
	Repository string `json:"repository,omitempty"`
	Tag        string `json:"tag,omitempty"`
	Digest     string `json:"digest,omitempty"`
}

func (r imageRef) String() string {
	text := r.Registry + "/" + r.Repository
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

func parseImage(text string) (imageRef, error) {
	name, digest, pinned := strings.Cut(text, "@")
	ref := imageRef{Registry: dockerHubMirror, Digest: digest}
	if host, rest, ok := strings.Cut(name, "/"); ok && (strings.ContainsAny(host, ".:") || host == "localhost") {
		name = rest
		if host != "docker.io" && host != "index.docker.io" && host != "registry-1.docker.io" {
			ref.Registry = host
		}
	}
	var tagged bool
	ref.Repository, ref.Tag, tagged = strings.Cut(name, ":")
	sum, isSHA256 := strings.CutPrefix(digest, "sha256:")
	if !madeOf(ref.Registry, letters+digits+".:-") || !madeOf(ref.Repository, lowercase+digits+"._-/") ||
		strings.Contains("/"+ref.Repository+"/", "//") ||
		tagged && !madeOf(ref.Tag, letters+digits+"._-") ||
		pinned && (!isSHA256 || len(sum) != 64 || !madeOf(sum, hexDigits)) {
		return imageRef{}, invalid("invalid image identifier %q", text)
	}
	if ref.Registry == dockerHubMirror && !strings.Contains(ref.Repository, "/") {
		ref.Repository = "library/" + ref.Repository
	}
	if !tagged && !pinned {
		ref.Tag = "latest"
	}
	return ref, nil
}

// registry emulates all image registries.
type registry struct {
	pushes map[imageRef]int
	// tags holds the digest of each tag that was really pushed to Fly's registry.
	tags map[imageRef]string
	// stored holds each digest that was really pushed to an app's repository, and whether it is still there.
	stored map[imageRef]bool
	// hidden counts how many more attempts to resolve a reference will fail.
	hidden map[imageRef]int
	// broken holds the digests that misbehave in a well-behaved repository.
	broken map[string]behaviour
}

func newRegistry() registry {
	return registry{tags: map[imageRef]string{}, stored: map[imageRef]bool{}, pushes: map[imageRef]int{}, hidden: map[imageRef]int{}, broken: map[string]behaviour{}}
}

func (r registry) digest(ref imageRef) string {
	return cmp.Or(ref.Digest, r.tags[ref], "sha256:"+hashOf(ref.String(), strconv.Itoa(r.pushes[ref])))
}

func (r registry) has(ref imageRef) bool {
	isStored, wasPushed := r.stored[imageRef{Registry: ref.Registry, Repository: ref.Repository, Digest: r.digest(ref)}]
	return r.hidden[ref] == 0 && (isStored || !wasPushed)
}

func (r registry) resolve(ref imageRef) (imageRef, error) {
	if !r.has(ref) {
		if r.hidden[ref] > 0 {
			r.hidden[ref]--
		}
		return imageRef{}, newAPIError(http.StatusBadRequest,
			`failed to get manifest %s: request failed: not found [http 404]: {"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, ref)
	}
	ref.Digest = r.digest(ref)
	return ref, nil
}

// loseImagesOf makes the images that were pushed to an app's repository unavailable to machines.
func (r registry) loseImagesOf(app string) {
	for ref := range r.stored {
		if ref.Repository == app {
			r.stored[ref] = false
		}
	}
}

func (r registry) behaviourOf(resolved imageRef) behaviour {
	switch named := behaviour(resolved.Repository); named {
	case unpullable, crashes, outOfMemory, unhealthy, exitsZero:
		return named
	default:
		return r.broken[resolved.Digest]
	}
}

// images maps each reference in a config to what it resolved to.
type images map[imageRef]imageRef

// resolveImages resolves a config's images to digests. An image that is also in previous keeps
// its digest.
func (s *Server) resolveImages(config *machineConfig, previous images) (images, error) {
	resolved := images{}
	for _, text := range config.imageNames() {
		ref, err := parseImage(text)
		if err != nil {
			return nil, err
		}
		if kept, ok := previous[ref]; ok {
			resolved[ref] = kept
		} else if resolved[ref], err = s.registry.resolve(ref); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// of returns what a reference of an accepted config resolved to.
func (i images) of(text string) imageRef {
	ref, _ := parseImage(text)
	return i[ref]
}

// mustParseImage is for references that a test wrote, where a bad one is a bug.
func mustParseImage(text string) imageRef {
	ref, err := parseImage(text)
	if err != nil {
		panic("emulator: " + err.Error())
	}
	return ref
}

// ImageDigest returns the digest that a reference resolves to now. Like the
// other image methods it panics if the reference is malformed.
func (s *Server) ImageDigest(ref string) string {
	parsed := mustParseImage(ref)
	s.lock()
	defer s.unlock()
	return s.registry.digest(parsed)
}

// PushImage moves a tag to a new image and returns its digest.
func (s *Server) PushImage(ref string) string { return s.PushImageLike(ref, "") }

// PushImageLike is [Server.PushImage] for a new image that misbehaves like the
// named repository, such as "emulator/crash". The tag's former digests still work.
func (s *Server) PushImageLike(ref, repository string) string {
	parsed := mustParseImage(ref)
	s.lock()
	defer s.unlock()
	s.registry.pushes[parsed]++
	delete(s.registry.tags, parsed)
	digest := s.registry.digest(parsed)
	s.registry.broken[digest] = behaviour(repository)
	return digest
}

// BreakImage makes every later boot of a digest behave like the named repository, such as
// "emulator/crash". The digest is the one that ref names or resolves to now. An empty name mends
// the image. Machines that are running go on, and the misbehaving repositories cannot be changed.
func (s *Server) BreakImage(ref, like string) {
	parsed := mustParseImage(ref)
	s.lock()
	defer s.unlock()
	s.registry.broken[s.registry.digest(parsed)] = behaviour(like)
	s.recordSleepers(s.liveApps()...)
}

// Forever is the number of tries that hides an image permanently.
const Forever = -1

// HideImage makes the next tries to resolve a reference fail with 400 and
// MANIFEST_UNKNOWN. With [Forever] they all do; 0 makes it visible again.
func (s *Server) HideImage(ref string, tries int) {
	parsed := mustParseImage(ref)
	s.lock()
	defer s.unlock()
	s.registry.hidden[parsed] = tries
}
