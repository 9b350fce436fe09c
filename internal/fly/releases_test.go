package fly

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var releaseRequest = ReleaseRequest{App: "app", Image: "nginx", Strategy: "rolling", Definition: Object{"env": map[string]string{"KEY": "hunter2-hunter2"}}}

func TestReleasesByREST(t *testing.T) {
	for _, other := range []bool{false, true} {
		client, server := emulated(t, emulator.Options{Quirks: emulator.Quirks{ReleaseCreateAnswers201: other, FailedReleaseBecomesCurrent: other}})
		created := must(client.CreateRelease(t.Context(), releaseRequest))(t)
		equal(t, "version", created.Version, 2)
		equal(t, "header", server.Requests()[0].Header.Get("Authorization"), "Bearer "+testToken)
		succeed(t, client.SetReleaseStatus(t.Context(), created.ID, ReleaseRunning))
		succeed(t, client.SetReleaseStatus(t.Context(), created.ID, ReleaseFailed))
		want := Release{created.ID, 2, ReleaseFailed, "nginx", server.Releases("app")[1].REST().CreatedAt}
		equalLists(t, "list", must(client.ListReleases(t.Context(), "app", 1))(t), []Release{want})
		equal(t, "current in REST", must(client.GetCurrentRelease(t.Context(), "app"))(t).ID == created.ID, other)
		equal(t, "current in GraphQL", must(client.CurrentRelease(t.Context(), "app"))(t) == created.ID, other)

		server.AddToken(testToken, emulator.Grant{App: "another"})
		equal(t, "create denied", IsDenied(errorOf(client.CreateRelease(t.Context(), releaseRequest))), true)
		equal(t, "update denied", IsDenied(client.SetReleaseStatus(t.Context(), created.ID, ReleaseComplete)), true)
	}
}

func TestReleasesByGraphQL(t *testing.T) {
	client, server := emulated(t, emulator.Options{Quirks: emulator.Quirks{ReleasesNeedGraphQL: true}})
	equal(t, "REST denied", IsDenied(errorOf(client.CreateRelease(t.Context(), releaseRequest))), true)
	created := must(client.CreateReleaseByGraphQL(t.Context(), releaseRequest))(t)
	succeed(t, client.SetReleaseStatusByGraphQL(t.Context(), created.ID, ReleaseRunning))
	succeed(t, client.SetReleaseStatusByGraphQL(t.Context(), created.ID, ReleaseComplete))
	want := Release{created.ID, 2, ReleaseComplete, "nginx", server.Releases("app")[1].REST().CreatedAt}
	equalLists(t, "list", must(client.ListReleasesByGraphQL(t.Context(), "app", 1))(t), []Release{want})
	equal(t, "definition", string(server.Releases("app")[1].Definition), `{"env":{"KEY":"hunter2-hunter2"}}`)
	server.SetReleasesRefused(true)
	equal(t, "GraphQL denied", IsDenied(errorOf(client.CreateReleaseByGraphQL(t.Context(), releaseRequest))), true)
}

func TestRefusedReleaseHidesEnv(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprint(w, `{"error":"bad hunter2-hunter2","errors":[{"message":"bad hunter2-hunter2"}]}`)
	}))
	defer server.Close()
	client := clientAt(t, server.URL)
	for _, err := range []error{errorOf(client.CreateRelease(t.Context(), releaseRequest)), errorOf(client.CreateReleaseByGraphQL(t.Context(), releaseRequest))} {
		equal(t, "redacted", strings.Contains(fmt.Sprint(err), "bad "+redacted), true)
	}
}
