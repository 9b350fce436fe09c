package emulator

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/repository"
)

const (
	flyRegistry = "registry.fly.io"
	// BehaviourLabel is the label by which a pushed image behaves like one of the misbehaving repositories, whose name is its value.
	BehaviourLabel = "fly-emulator.behaves-like"
	// maxBlobBytes bounds an upload, since images are kept in memory.
	maxBlobBytes = 2 << 30
	tokenPath    = "/v2/token"
)

var repositoryPath = regexp.MustCompile(`^/v2/(.+?)(/(blobs/uploads|blobs|manifests|tags)/(.*))$`)

// IsRegistry reports whether the request went to the image registry.
func (r Request) IsRegistry() bool { return strings.HasPrefix(r.Path, "/v2/") }

func registryError(status int, code, message string) reply {
	return jsonReply(status, map[string][]map[string]string{"errors": {{"code": code, "message": message}}})
}

// routeRegistry keeps the body out of the request log, since it may be a whole layer.
func (s *Server) routeRegistry(c *call) {
	body, parts := c.Body, repositoryPath.FindStringSubmatch(c.Path)
	if c.Body, c.Route = nil, c.Method+" "+c.Path; parts != nil {
		c.Route = c.Method + " /v2/{app}/" + parts[3]
	}
	c.handle = func(c *call) (reply, error) {
		password, refusal := s.authenticateForRegistry(c)
		switch {
		case refusal.status != 0:
			return refusal, nil
		case c.Path == tokenPath:
			return jsonReply(http.StatusOK, map[string]string{"token": password}), nil
		case parts == nil:
			return jsonReply(http.StatusOK, struct{}{}), nil
		}
		a := s.apps[parts[1]]
		switch {
		case !s.registryKnows(c, a):
			return registryError(http.StatusNotFound, "NAME_UNKNOWN", "app repository not found"), nil
		case !s.canAccessApp(c.grant, a) || c.grant.ReadOnly && c.IsWrite():
			return registryError(http.StatusForbidden, "DENIED", "requested access to the resource is denied"), nil
		case a.images == nil:
			a.images = repository.New(a.name)
		}
		images := a.images
		return reply{await: func(ctx context.Context) reply {
			if c.Method == http.MethodPut && parts[3] == "manifests" {
				return s.putManifest(ctx, c, images, parts[1], parts[4], body)
			}
			answer := images.Serve(ctx, c.Method, parts[2], c.Query, c.Header, body)
			return reply{status: answer.Code, header: answer.Header(), body: answer.Body.Bytes(), keepsLength: c.Method == http.MethodHead}
		}}, nil
	}
}

// registryKnows reports whether the registry finds an app. Fly's does not for a token that has lapsed, nor at first for a new app.
func (s *Server) registryKnows(c *call, a *app) bool {
	if a == nil || a.deleted || s.hasLapsed(c.grant) || a.propagation.check(c) != nil {
		return false
	}
	if a.hiddenFromRegistry > 0 {
		a.hiddenFromRegistry--
		return false
	}
	return true
}

// HideFromRegistry makes the registry answer a number of requests as if an app did not exist, as Fly's can for minutes after its create.
func (s *Server) HideFromRegistry(app string, requests int) {
	s.lock()
	defer s.unlock()
	if a := s.apps[app]; a != nil {
		a.hiddenFromRegistry = requests
	}
}

// authenticateForRegistry takes the token as the password of a Basic login. With the Bearer challenge it takes that only at the token's path.
// A token that has lapsed gets through, and then finds no app.
func (s *Server) authenticateForRegistry(c *call) (password string, refusal reply) {
	_, password, _ = (&http.Request{Header: c.Header}).BasicAuth()
	challenge := `Basic realm="registry"`
	if s.quirks.RegistryWantsBearer && c.Path != tokenPath {
		challenge = `Bearer realm="` + s.url + tokenPath + `",service="` + flyRegistry + `"`
		_, password, _ = strings.Cut(c.Header.Get("Authorization"), "Bearer ")
	}
	isWellFormed := !strings.Contains(password, " ")
	if isWellFormed && (s.authenticateParts(c, tokenParts(password)) || s.hasLapsed(c.grant)) {
		return password, reply{}
	}
	refusal = registryError(http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	refusal.header.Set("WWW-Authenticate", challenge)
	return "", refusal
}

// putManifest stores a manifest, and lets machines run its image.
func (s *Server) putManifest(ctx context.Context, c *call, images *repository.Repository, app, name string, manifest []byte) reply {
	labels, missing := images.Inspect(ctx, manifest)
	if missing != "" {
		return registryError(http.StatusBadRequest, "MANIFEST_BLOB_UNKNOWN", "blob unknown to registry: "+missing)
	}
	answer := images.Serve(ctx, c.Method, "/manifests/"+name, nil, c.Header, manifest)
	if digest := answer.Header().Get("Docker-Content-Digest"); answer.Code == http.StatusCreated {
		s.lock()
		defer s.unlock()
		s.registry.broken[digest] = behaviour(labels[BehaviourLabel])
		s.registry.tags[imageRef{Registry: flyRegistry, Repository: app, Tag: name}] = digest
		s.registry.stored[imageRef{Registry: flyRegistry, Repository: app, Digest: digest}] = true
	}
	return reply{status: answer.Code, header: answer.Header(), body: answer.Body.Bytes()}
}

// PushedImages returns the digest of each tag that an app's repository holds.
func (s *Server) PushedImages(app string) map[string]string {
	s.lock()
	defer s.unlock()
	digests := map[string]string{}
	for ref, digest := range s.registry.tags {
		if ref.Repository == app && s.registry.stored[imageRef{Registry: flyRegistry, Repository: app, Digest: digest}] {
			digests[ref.Tag] = digest
		}
	}
	return digests
}

// PruneImage removes an image from an app's repository, as Fly may after a time without a deploy of it. No machine can get it until it is pushed again.
func (s *Server) PruneImage(app, digest string) {
	s.lock()
	defer s.unlock()
	s.registry.stored[imageRef{Registry: flyRegistry, Repository: app, Digest: digest}] = false
	if a := s.apps[app]; a != nil && a.images != nil {
		a.images.Serve(context.Background(), http.MethodDelete, "/manifests/"+digest, nil, nil, nil)
		for ref, tagged := range s.registry.tags {
			if ref.Repository == app && tagged == digest {
				a.images.Serve(context.Background(), http.MethodDelete, "/manifests/"+ref.Tag, nil, nil, nil)
			}
		}
	}
}
