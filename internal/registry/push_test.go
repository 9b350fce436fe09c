package registry_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	memory "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

const maxRetries = 3

var shop = registry.Target{App: "shop", Tag: "v1"}

func newRegistry() http.Handler { return memory.New(memory.Logger(log.New(io.Discard, "", 0))) }

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	// The library refuses a realm at a private IP address, so the servers go by name.
	return must(url.Parse(strings.Replace(server.URL, "127.0.0.1", "localhost", 1)))
}

// everyApp finds whatever app it is asked for.
type everyApp struct{}

func (everyApp) GetApp(_ context.Context, name string) (fly.App, error) {
	return fly.App{Name: name}, nil
}

func clientOf(t *testing.T, endpoint *url.URL, stallTimeout time.Duration, logins ...registry.Login) *registry.Client {
	client := registry.New(registry.Options{
		Endpoint: endpoint, Apps: everyApp{}, Token: must(fly.ParseToken("fo1_token")), Logins: logins, StallTimeout: stallTimeout,
		Policy: retry.Policy{MaxRetries: maxRetries, Timing: fly.Timing{RetryMin: time.Millisecond, RetryMax: time.Millisecond}},
	})
	t.Cleanup(client.Close)
	return client
}

// savedArchive is in the layout of docker save before version 25: its layer is not compressed, and is a link the second time.
func savedArchive(t *testing.T, layer string) *registry.Archive {
	diffID, _, _ := v1.SHA256(strings.NewReader(layer))
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for path, content := range map[string]string{
		"a/layer.tar":   layer,
		"c.json":        fmt.Sprintf(`{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":[%q,%[1]q]}}`, diffID),
		"manifest.json": `[{"Config":"c.json","RepoTags":["shop:1"],"Layers":["a/layer.tar","b/layer.tar"]}]`,
	} {
		if err := writer.WriteHeader(&tar.Header{Name: path, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		must(io.WriteString(writer, content))
	}
	if err := errors.Join(writer.WriteHeader(&tar.Header{Name: "b/layer.tar", Typeflag: tar.TypeSymlink, Linkname: "../a/layer.tar"}), writer.Close()); err != nil {
		t.Fatal(err)
	}
	archive := must(registry.OpenArchive(t.Context(), fileOf(t, out.Bytes())))
	t.Cleanup(archive.Close)
	return archive
}

// isMidLayer reads the start of an upload, and reports whether it is a layer of zeros. If not, the request is left as it was.
func isMidLayer(r *http.Request) bool {
	start := must(io.ReadAll(io.LimitReader(r.Body, 1000)))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	return bytes.Equal(start, make([]byte, 1000))
}

// largeLayer is more than the buffers of a connection hold.
func largeLayer() string { return strings.Repeat("\x00", 16<<20) }

func TestUploadThatIsCutOrStallsInMidLayerIsRepeated(t *testing.T) {
	t.Parallel()
	var uploads atomic.Int64
	images := newRegistry()
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if isMidLayer(r) {
			switch uploads.Add(1) {
			case 1:
				panic(http.ErrAbortHandler)
			case 2:
				<-t.Context().Done()
			}
		}
		images.ServeHTTP(w, r)
	})
	layer := largeLayer()
	archive := savedArchive(t, layer)
	if err := clientOf(t, endpoint, 2*time.Second).Push(t.Context(), archive, shop); err != nil || uploads.Load() < 3 {
		t.Fatalf("got %v after %d uploads, want success after 3", err, uploads.Load())
	}
	pushed := must(remote.Image(must(name.NewDigest(endpoint.Host + "/shop@" + archive.Digest))))
	layers := must(pushed.Layers())
	if len(layers) != 2 || string(must(io.ReadAll(must(layers[1].Compressed())))) != layer {
		t.Error("the registry does not hold the archive's layers")
	}
}

func TestCancellingEndsAnUpload(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	images := newRegistry()
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if isMidLayer(r) {
			cancel()
			<-t.Context().Done()
			return
		}
		images.ServeHTTP(w, r)
	})
	if err := clientOf(t, endpoint, time.Hour).Push(ctx, savedArchive(t, largeLayer()), shop); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestPushMovesATagThoughAProxyAnswersForTheRegistry(t *testing.T) {
	t.Parallel()
	var swallows atomic.Bool
	images := newRegistry()
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || !swallows.CompareAndSwap(true, false) {
			images.ServeHTTP(w, r)
		}
	})
	client, first, second := clientOf(t, endpoint, time.Minute), savedArchive(t, "first"), savedArchive(t, "second")
	if err := errors.Join(client.Push(t.Context(), first, shop), client.Push(t.Context(), second, registry.Target{App: "shop"})); err != nil {
		t.Fatal(err)
	}
	swallows.Store(true)
	if err := client.Push(t.Context(), second, shop); err != nil {
		t.Fatal(err)
	}
	if digest, err := client.Resolve(t.Context(), "registry.fly.io/shop:v1"); digest != second.Digest || swallows.Load() {
		t.Errorf("the tag names %s (%v), want %s after a lost request", digest, err, second.Digest)
	}
}

func TestRetriesDoNotMultiply(t *testing.T) {
	t.Parallel()
	for kind, fail := range map[string]func(http.ResponseWriter){
		"503": func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"cut": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		for _, request := range []string{"GET /v2/", "PUT /v2/shop/manifests/v1"} {
			var tries atomic.Int64
			images := newRegistry()
			endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
				// Without reuse, net/http itself repeats nothing.
				if w.Header().Set("Connection", "close"); r.Method+" "+r.URL.Path != request {
					images.ServeHTTP(w, r)
					return
				}
				tries.Add(1)
				fail(w)
			})
			if err := clientOf(t, endpoint, time.Minute).Push(t.Context(), savedArchive(t, "layer"), shop); err == nil || tries.Load() != maxRetries+1 {
				t.Errorf("%s at %s: got %v after %d tries, want an error after %d", kind, request, err, tries.Load(), maxRetries+1)
			}
		}
	}
}

func TestFlysTokenStaysAtItsRegistry(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"realm", "location", "redirect"} {
		t.Run(way, func(t *testing.T) {
			var requests, credentials atomic.Int64
			images := newRegistry()
			other := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1); r.Header.Get("Authorization") != "" || r.Method == http.MethodPost && r.ContentLength != 0 {
					credentials.Add(1)
				}
				if r.URL.Path == "/token" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				images.ServeHTTP(w, r)
			})
			endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch _, password, _ := r.BasicAuth(); {
				case way == "realm":
					w.Header().Set("WWW-Authenticate", `Bearer realm="`+other.String()+`/token"`)
					w.WriteHeader(http.StatusUnauthorized)
				case password != "fo1_token":
					w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
					w.WriteHeader(http.StatusUnauthorized)
				case way == "location" && r.Method == http.MethodPost:
					answer := httptest.NewRecorder()
					images.ServeHTTP(answer, r)
					w.Header().Set("Location", other.String()+answer.Header().Get("Location"))
					w.WriteHeader(answer.Code)
				case way == "redirect" && r.Method == http.MethodHead:
					http.Redirect(w, r, other.String()+r.URL.Path, http.StatusTemporaryRedirect)
				default:
					images.ServeHTTP(w, r)
				}
			})
			err := clientOf(t, endpoint, time.Minute).Push(t.Context(), savedArchive(t, "layer"), shop)
			if (err != nil) != (way == "realm") || requests.Load() == 0 || credentials.Load() > 0 {
				t.Errorf("got %v, and the other host got %d requests, %d of them with a credential", err, requests.Load(), credentials.Load())
			}
		})
	}
}

func TestLoginGoesToARealmOnlyIfThatHostIsListedToo(t *testing.T) {
	t.Parallel()
	var logins atomic.Int64
	realm := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "source-password" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		logins.Add(1)
		fmt.Fprint(w, `{"token":"granted"}`)
	})
	images, image := newRegistry(), imageFor("amd64")
	open := serve(t, images.ServeHTTP)
	if err := remote.Write(must(name.NewTag(open.Host+"/shop:1")), image); err != nil {
		t.Fatal(err)
	}
	source := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer granted" {
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+realm.String()+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	})
	resolve := func(hosts ...string) (string, error) {
		var listed []registry.Login
		for _, host := range hosts {
			listed = append(listed, registry.Login{Address: host, Username: "me", Password: "source-password"})
		}
		return clientOf(t, open, time.Minute, listed...).Resolve(t.Context(), source.Host+"/shop:1")
	}
	if _, err := resolve(source.Host); err == nil || logins.Load() > 0 {
		t.Errorf("got %v after %d logins at a host that is not listed", err, logins.Load())
	}
	if digest, err := resolve(source.Host, realm.Host); err != nil || digest != must(image.Digest()).String() {
		t.Errorf("got %s and %v with both hosts listed", digest, err)
	}
}

func TestFlyIsNotAskedToMountFromAnotherRegistry(t *testing.T) {
	t.Parallel()
	source, images := serve(t, newRegistry().ServeHTTP), newRegistry()
	reference := source.Host + "/private/name:1"
	if err := remote.Write(must(name.ParseReference(reference)), must(random.Image(100, 1))); err != nil {
		t.Fatal(err)
	}
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("from") {
			t.Errorf("Fly's registry was asked for %s", r.URL)
		}
		images.ServeHTTP(w, r)
	})
	must(clientOf(t, endpoint, time.Minute).Copy(t.Context(), reference, shop))
}
