package conformance

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func loadOrSkip(t *testing.T) *Checker {
	t.Helper()
	checker, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	if checker == nil {
		t.Skip(SpecDirVariable + " is not set")
	}
	return checker
}

func request(t *testing.T, line, body string) emulator.Request {
	t.Helper()
	method, target, _ := strings.Cut(line, " ")
	address, err := url.Parse(target)
	if err != nil {
		t.Fatal(err)
	}
	return emulator.Request{
		Method: method, Path: address.Path, Query: address.Query(),
		Header: http.Header{"Content-Type": {jsonType}, "Authorization": {"Bearer token"}}, Body: []byte(body),
	}
}

func TestLoadFrom(t *testing.T) {
	if checker, err := loadFrom(""); checker != nil || err != nil {
		t.Errorf("without a folder: %v, %v", checker, err)
	}
	dir := t.TempDir()
	if _, err := loadFrom(dir); err == nil {
		t.Error("an empty folder loaded")
	}
	if err := os.WriteFile(filepath.Join(dir, "openapi.json"), []byte(`{"openapi":"3.0.1"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := loadFrom(dir); err == nil {
		t.Error("the description of another API loaded")
	}
}

func TestCheck(t *testing.T) {
	checker := loadOrSkip(t)
	const (
		create     = "POST /v1/apps/a/machines"
		graphQL    = "POST /graphql"
		removePeer = `{"query":"mutation($input: RemoveWireGuardPeerInput!) { removeWireGuardPeer(input: $input) { organization { id } } }","variables":`
	)
	for _, c := range []struct{ name, line, body, refusal string }{
		{"plain read", "GET /v1/apps/a", "", ""},
		{"unknown route", "GET /v1/apps/a/machine", "", "no such route"},
		{"empty name", "GET /v1/apps/", "", "no such route"},
		{"wrong method", "PUT /v1/apps/a", "", "no such route"},
		{"misspelt parameter", "GET /v1/apps/a/machines?include_delete=true", "", `"include_delete"`},
		{"mistyped parameter", "GET /v1/apps/a/machines/m/wait?timeout=5s", "", `"timeout"`},
		{"parameter outside its values", "GET /v1/apps/a/machines/m/wait?state=running", "", `"state"`},
		{"missing parameter", "GET /v1/apps", "", `"org_slug"`},
		{"missing header", "DELETE /v1/apps/a/machines/m/lease", "", "nonce"},
		{"excepted parameters", "GET /v1/apps/a/machines?cursor=x&metadata.role=web", "", ""},
		{"exception on another route", "DELETE /v1/apps/a/volumes/v?kill=true", "", `"kill"`},
		{"missing body", create, "", "needs a body"},
		{"needless body", "POST /v1/apps/a/machines/m/start", "{}", "takes no body"},
		{"broken body", create, "{", "not a JSON object"},
		{"misspelt field", create, `{"regoin":"ams"}`, "regoin"},
		{"misspelt field in an array", create, `{"config":{"services":[{"ports":[{"handler":[]}]}]}}`, `at /config/services/0/ports/0: property "handler"`},
		{"misspelt field in a map", create, `{"config":{"checks":{"up":{"intervall":"1s"}}}}`, "intervall"},
		{"misspelt field in a container", create, `{"config":{"containers":[{"restart":{"polcy":"no"}}]}}`, "polcy"},
		{"mistyped field", create, `{"config":{"guest":{"cpus":"1"}}}`, "at /config/guest/cpus"},
		{"null field", create, `{"config":{"env":null}}`, "/config/env"},
		{"free keys", create, `{"config":{"env":{"ANY":"x"},"services":[{"ports":[{"http_options":{"response":{"headers":{"a":false}}}}]}]}}`, ""},
		{"echoed values", create, `{"config":{"restart":{"policy":""},"services":[{"autostop":true,"force_instance_key":null},{"autostop":"suspend"}]}}`, ""},
		{"beyond an exception", create, `{"config":{"services":[{"autostop":"sleep"}]}}`, "autostop"},
		{"future config", create, `{"config":{"future_a":1,"services":[{"future_b":{"c":1}}]}}`, ""},
		{"future outside config", create, `{"future_a":1}`, "future_a"},
		{"deleted secret", "POST /v1/apps/a/secrets", `{"values":{"A":null,"B":"x"}}`, ""},
		{"mistyped secret", "POST /v1/apps/a/secrets", `{"values":{"A":1}}`, "values"},
		{"release", "POST /api/v1/releases", `{"app_name":"a","image":"i","strategy":"ROLLING","definition":{},"build_id":0}`, ""},
		{"strategy in lower case", "POST /api/v1/releases", `{"app_name":"a","image":"i","strategy":"rolling","definition":{},"build_id":0}`, "/strategy"},
		{"release without a build", "POST /api/v1/releases", `{"app_name":"a","image":"i","strategy":"ROLLING","definition":{}}`, "build_id"},
		{"release status", "PATCH /api/v1/releases/r", `{"status":"running","metadata":null}`, ""},
		{"unknown release status", "PATCH /api/v1/releases/r", `{"status":"done","metadata":null}`, "/status"},
		{"release list", "GET /api/v1/apps/a/releases?limit=5", "", ""},
		{"misspelt release parameter", "GET /api/v1/apps/a/releases?first=5", "", `"first"`},
		{"unknown release route", "DELETE /api/v1/releases/r", "", "no such route"},
		{"logs", "GET /api/v1/apps/a/logs?instance=m&next_token=1", "", ""},
		{"logs of every machine", "GET /api/v1/apps/a/logs", "", `"instance"`},
		{"logs of one region", "GET /api/v1/apps/a/logs?instance=m&region=ams", "", `"region"`},
		{"GraphQL", graphQL, removePeer + `{"input":{"organizationId":"o","name":"p"}}}`, ""},
		{"GraphQL by GET", "GET /graphql", "", "only POST"},
		{"misspelt GraphQL field", graphQL, `{"query":"{ organization(slug: \"a\") { rawSlugg } }"}`, "rawSlugg"},
		{"misspelt input field", graphQL, removePeer + `{"input":{"organizationId":"o","name":"p","title":"p"}}}`, "title"},
		{"mistyped input field", graphQL, removePeer + `{"input":{"organizationId":"o","name":1}}}`, "name"},
		{"missing variable", graphQL, removePeer + `{}}`, "input"},
		{"unknown variable", graphQL, removePeer + `{"inptu":{}}}`, "inptu"},
		{"unknown operation", graphQL, `{"query":"query A { viewer { email } }","operationName":"B"}`, `"B"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			err := checker.Check(request(t, c.line, c.body))
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want a refusal with %q", err, c.refusal)
			}
		})
	}
}

func TestLogsWantTheMachinesAPIsAuthorization(t *testing.T) {
	checker := loadOrSkip(t)
	for header, want := range map[string]bool{"FlyV1 fm2_a,fm2_b": true, "Bearer user": true, "Bearer fm2_a": false, "FlyV1 fm2_a,user": false, "": false} {
		read := request(t, "GET /api/v1/apps/a/logs?instance=m", "")
		read.Header.Set("Authorization", header)
		if err := checker.Check(read); (err == nil) != want {
			t.Errorf("%q: %v", header, err)
		}
	}
}

func TestSlashInANameIsNotARoute(t *testing.T) {
	remove := request(t, "DELETE /v1/apps/a/machines/m/metadata/x%2Fy", "")
	remove.Route = "DELETE /v1/apps/{app}/machines/{id}/metadata/{key}"
	if err := loadOrSkip(t).Check(remove); err != nil {
		t.Error(err)
	}
}

func TestConfigFields(t *testing.T) {
	deprecated := map[string]bool{}
	for _, field := range loadOrSkip(t).ConfigFields() {
		deprecated[field.String()] = field.Deprecated
	}
	for path, want := range map[string]bool{
		"image": false, "env": false, "init.cmd": false, "checks.headers.values": false, "services.autostop": false,
		"services.ports.tls_options.alpn": false, "containers.restart.policy": false, "size": true, "guest.persist_rootfs": true,
	} {
		if got, listed := deprecated[path]; !listed || got != want {
			t.Errorf("%s: listed %t, deprecated %t", path, listed, got)
		}
	}
	if _, listed := deprecated["guest"]; listed {
		t.Error("an object is listed as a leaf")
	}
}
