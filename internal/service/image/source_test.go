package image_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

const (
	password  = "source-registry-password"
	layerSize = 200000
)

// source is a registry that wants a password, and that redirects each download of a blob to a second host.
type source struct {
	t    *testing.T
	host string
	// cuts and stalls are how many more downloads of a layer end, or stop, halfway.
	cuts, stalls atomic.Int64

	mu sync.Mutex
	// headers and storageHeaders hold the Authorization headers that each of the two hosts has seen.
	headers, storageHeaders strings.Builder
}

func startSource(t *testing.T) *source {
	s, images := &source{t: t}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	record := func(into *strings.Builder, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		into.WriteString(r.Header.Get("Authorization"))
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		record(&s.storageHeaders, r)
		blob := httptest.NewRecorder()
		images.ServeHTTP(blob, r)
		w.Header().Set("Content-Length", fmt.Sprint(blob.Body.Len()))
		_, _ = w.Write(blob.Body.Next(layerSize / 2))
		_ = http.NewResponseController(w).Flush()
		if blob.Body.Len() > 0 && s.cuts.Add(-1) >= 0 {
			panic(http.ErrAbortHandler)
		} else if blob.Body.Len() > 0 && s.stalls.Add(-1) >= 0 {
			<-r.Context().Done()
		}
		_, _ = w.Write(blob.Body.Bytes())
	}))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		record(&s.headers, r)
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="source"`)
			http.Error(w, "wrong password "+given, http.StatusUnauthorized)
		} else if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		} else {
			images.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	t.Cleanup(storage.Close)
	s.host = server.Listener.Addr().String()
	return s
}

// publish moves the tag shop:1 to an image for some architectures, and returns the digest of the last.
func (s *source) publish(content string, architectures ...string) (digest string) {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		image := acctest.Image(s.t, architecture+strings.Repeat(content, layerSize))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}})
		digest = acctest.DigestOf(s.t, image)
	}
	tag, err := name.NewTag(s.host + "/shop:1")
	if err != nil || remote.WriteIndex(tag, index, remote.WithAuth(&authn.Basic{Username: "me", Password: password})) != nil {
		s.t.Fatal("cannot publish the image")
	}
	return digest
}

func (s *source) provider(password string, arguments ...string) string {
	return fmt.Sprintf("provider \"fly\" {\nregistry_auth = [{ address = %q, username = \"me\", password = %q }]\n%s\n}\n", s.host, password, strings.Join(arguments, "\n"))
}

func TestAnAppIsNotDeletedWhileItsImageIsToBeCopied(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(acctest.AppOnly + `resource "fly_app" "old" { name = "$APP-old" }`)
	env.SeedImage(env.App+"-old", "v1", acctest.Image(t, "old"))
	tf.MustRefuse(imageWith(`source = "registry.fly.io/$APP-old:v1"`), "Apply the copy first")
}

func TestCopyFromAnotherRegistry(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		from := startSource(t)
		image := imageWith("source = \"%s/shop:1\"", from.host)
		config := image + from.provider(password, `request_timeout = "1s"`)
		from.publish("a", "arm64")
		tf.MustFail(image, "registry_auth in the provider block has a working login")
		tf.MustFail(image+from.provider("a-wrong-one"), "wrong password [redacted]")
		tf.MustFail(config, "only for linux/arm64", "--platform linux/amd64")

		digest := from.publish("a", "arm64", "amd64")
		from.cuts.Store(2)
		from.stalls.Store(1)
		tf.Must(config)
		acctest.WantEqual(t, "digest, and the faults that are left", []any{tf.Attr(address, "digest"), from.cuts.Load() < 0, from.stalls.Load() < 0}, []any{digest, true, true})

		from.publish("b", "amd64")
		tf.WantPlan(config, nil)
		env.Fly.PruneImage(env.App, digest)
		tf.MustDo(config, pushes)
		acctest.WantEqual(t, "digest after a prune", tf.Attr(address, "digest"), digest)
	})
}

func TestAccFollowingATagKeepsEachCredentialToItsHost(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	from := startSource(t)
	cli.Env = append(cli.Env, "TF_LOG=TRACE", "TF_LOG_PATH="+filepath.Join(cli.Dir, "trace.log"))
	cli.Configure(from.provider(password) + imageWith("source = data.fly_image.latest.ref") + fmt.Sprintf(`data "fly_image" "latest" { reference = "%s/shop:1" }`, from.host))
	output := ""
	for _, content := range []string{"a", "b"} {
		digest := from.publish(content, "amd64")
		output += cli.Apply()
		acctest.WantText(t, cli.Read("terraform.tfstate"), "registry.fly.io/"+env.App+"@"+digest)
	}

	encode := func(login string) string { return base64.StdEncoding.EncodeToString([]byte(login)) }
	token := env.Variables["FLY_API_TOKEN"]
	flys, sources := []string{token, encode("x:" + token)}, []string{password, encode("me:" + password)}
	var atFly strings.Builder
	for _, request := range env.Fly.Requests() {
		fmt.Fprint(&atFly, request.Header, request.Query, string(request.Body))
	}
	acctest.WantText(t, atFly.String(), flys...)
	acctest.WantNoText(t, atFly.String(), sources...)
	acctest.WantText(t, from.headers.String(), sources[1])
	acctest.WantNoText(t, from.headers.String(), flys...)
	acctest.WantEqual(t, "credentials at the host of the redirect", from.storageHeaders.String(), "")
	acctest.WantText(t, cli.Read("trace.log"), "fly_registry_image")
	acctest.WantNoText(t, output+cli.Read("trace.log")+cli.Read("terraform.tfstate"), append(flys, sources...)...)
}
