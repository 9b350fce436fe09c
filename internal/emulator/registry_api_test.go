package emulator_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func (f fly) loggedIn(token string) fly {
	return f.with("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("x:"+token)))
}

func digestOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

// pushImage pushes an image without layers to an app's repository as v1, and returns its digest.
func (f fly) pushImage(app string) string {
	f.t.Helper()
	const config = `{"os":"linux"}`
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"digest":%q}}`, digestOf(config))
	f = f.loggedIn("user")
	equal(f.t, f.send(http.MethodPost, "/v2/"+app+"/blobs/uploads/?digest="+digestOf(config), config).status, http.StatusCreated)
	equal(f.t, f.send(http.MethodPut, "/v2/"+app+"/manifests/v1", manifest).status, http.StatusCreated)
	return digestOf(manifest)
}

func TestRegistryWantsATokenForAnAppThatExists(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	f.AddToken("expired", emulator.Grant{Expired: true})
	f.AddToken("foreign", emulator.Grant{Org: "other"})
	f.AddToken("reader", emulator.Grant{ReadOnly: true})
	for _, c := range []struct {
		token, app string
		want       int
	}{
		{"user", "web", http.StatusAccepted}, {"", "web", http.StatusUnauthorized}, {"expired", "web", http.StatusNotFound},
		{"foreign", "web", http.StatusForbidden}, {"reader", "web", http.StatusForbidden},
		{"user", "absent", http.StatusNotFound}, {"user", "web/nested", http.StatusNotFound},
	} {
		if got := f.loggedIn(c.token).send(http.MethodPost, "/v2/"+c.app+"/blobs/uploads/", "").status; got != c.want {
			t.Errorf("the token %q at the app %s gets %d, want %d", c.token, c.app, got, c.want)
		}
	}
}

func TestRegistryMayNotKnowANewApp(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	f.HideFromRegistry("web", 1)
	for _, want := range []int{http.StatusNotFound, http.StatusAccepted} {
		equal(t, f.loggedIn("user").send(http.MethodPost, "/v2/web/blobs/uploads/", "").status, want)
	}
}

func TestMachinesRunAPushedImageUntilItIsLost(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	must(f.SeedApp(emulator.App{Name: "builds"}))
	digest := f.pushImage("builds")
	wantCreates := func(want int) {
		t.Helper()
		for _, suffix := range []string{":v1", "@" + digest} {
			equal(t, f.send(http.MethodPost, machines, `{"config":{"image":"registry.fly.io/builds`+suffix+`"}}`).status, want)
		}
	}
	wantCreates(http.StatusOK)
	for _, machine := range f.Machines("web") {
		equal(t, machine.ImageDigest, digest)
	}

	f.PruneImage("builds", digest)
	wantCreates(http.StatusBadRequest)
	f.pushImage("builds")
	wantCreates(http.StatusOK)

	equal(t, f.send(http.MethodDelete, "/v1/apps/builds", "").status, http.StatusAccepted)
	f.Settle()
	must(f.SeedApp(emulator.App{Name: "builds"}))
	wantCreates(http.StatusBadRequest)
	equal(t, f.loggedIn("user").get("/v2/builds/manifests/"+digest).status, http.StatusNotFound)
	equal(t, f.send(http.MethodPost, machines, `{"config":{"image":"registry.fly.io/builds:never-pushed"}}`).status, http.StatusOK)
}
