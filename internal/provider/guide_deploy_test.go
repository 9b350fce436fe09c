package provider_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

const (
	scaling   = "Run several processes, in several regions"
	secrets   = "Give the app secrets" //nolint:gosec // G101: it is a heading.
	domain    = "Add a domain"
	elsewhere = "Deploy an image that is built elsewhere"
)

var deployWalks = []walk{{"deploy", []string{scaling, secrets, domain, elsewhere}, func(r *reader) {
	r.apply()
	r.write("fly.toml", example(r.t, "resources", "fly_deployment", "fly.toml"))
	r.take(scaling).apply()
	acctest.WantEqual(r.t, "web machines", len(r.machinesOf("web")), 3)

	r.cli.Env = append(r.cli.Env, "TF_VAR_api_key=the-key", "TF_VAR_github_token=the-login")
	r.take(secrets).take(domain).apply()
	acctest.WantEqual(r.t, "the secret", r.machinesOf("web")[0].Secrets["API_KEY"], "the-key")
	acctest.WantEqual(r.t, "the hostname", acctest.Only(r.t, r.Fly.Certificates(shop)).Hostname, "shop.example.com")

	host, image := privateRegistry(r, "the-login"), acctest.Image(r.t, "built elsewhere")
	r.Must(crane.Push(image, host+"/example/shop:main", crane.WithAuth(&authn.Basic{Username: "example", Password: "the-login"})))
	r.remove("resource", "fly_image_build", "shop")
	r.take(elsewhere, "ghcr.io", host, "registry_auth", "crash_watch = \"100ms\"\nregistry_auth").apply()
	acctest.WantEqual(r.t, "the digest", r.machinesOf("web")[0].ImageDigest, acctest.DigestOf(r.t, image))
	r.wantServing("web")
}}}

// privateRegistry starts a registry that wants a password, and returns its host.
func privateRegistry(r *reader, password string) string {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, given, _ := request.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, request)
	}))
	r.t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}
