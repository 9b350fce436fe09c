// Package repository holds one emulated app's images, behind the HTTP API of an OCI registry.
package repository

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Repository is safe for concurrent use.
type Repository struct {
	prefix  string
	handler http.Handler
}

// New returns the empty repository of an app.
func New(app string) *Repository {
	return &Repository{prefix: "/v2/" + app, handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
}

// Serve answers a request. Its path starts after the repository's name.
func (r *Repository) Serve(ctx context.Context, method, path string, query url.Values, header http.Header, body []byte) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, method, "/", bytes.NewReader(body))
	request.URL.Path, request.URL.RawQuery = r.prefix+path, query.Encode()
	if header != nil {
		request.Header = header
	}
	answer := httptest.NewRecorder()
	r.handler.ServeHTTP(answer, request)
	return answer
}

// Inspect returns the labels of a manifest's image, and the digest of a blob that it needs and the repository lacks, if any.
func (r *Repository) Inspect(ctx context.Context, rawManifest []byte) (labels map[string]string, missing string) {
	type blob struct{ Digest string }
	var manifest struct {
		Config blob
		Layers []blob
	}
	if json.Unmarshal(rawManifest, &manifest) != nil || manifest.Config.Digest == "" {
		return nil, "" // It is an index, or the registry refuses it.
	}
	for _, each := range append(manifest.Layers, manifest.Config) {
		if r.Serve(ctx, http.MethodHead, "/blobs/"+each.Digest, nil, nil, nil).Code != http.StatusOK {
			return nil, each.Digest
		}
	}
	var config struct {
		Config struct{ Labels map[string]string }
	}
	_ = json.Unmarshal(r.Serve(ctx, http.MethodGet, "/blobs/"+manifest.Config.Digest, nil, nil, nil).Body.Bytes(), &config) // Any other config has no labels.
	return config.Config.Labels, ""
}
