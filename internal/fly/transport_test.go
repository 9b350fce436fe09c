package fly

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestHeaders(t *testing.T) {
	client, server := stubbed(t, answerOK(anyReply))
	succeed(t, client.StopMachine(t.Context(), MachineRef{App: "a", ID: "m", Nonce: "n"}))
	must(client.GetOrganization(t.Context(), "o"))(t)
	rest, graphQL := server.requests()[0].header, server.requests()[1].header
	equal(t, "REST token", rest.Get("Authorization"), "FlyV1 fm2_permission,fm2_discharge")
	equal(t, "GraphQL token", graphQL.Get("Authorization"), "FlyV1 "+testToken)
	equal(t, "nonce", rest.Get("fly-machine-lease-nonce"), "n")
	equal(t, "agent", rest.Get("User-Agent"), "test-agent")
	equal(t, "content type", rest.Get("Content-Type"), "application/json")
}

func TestUsersTextIsEscaped(t *testing.T) {
	client, server := stubbed(t, answerOK(anyReply))
	succeed(t, client.DeleteMetadata(t.Context(), MachineRef{App: "../a?b", ID: "%s#c"}, "d e/f"))
	succeed(t, client.DeleteCertificate(t.Context(), "a", "*.example.com"))
	must(client.ListApps(t.Context(), "a&b=c"))(t)
	var targets []string
	for _, request := range server.requests() {
		targets = append(targets, request.target.RequestURI())
	}
	equalLists(t, "targets", targets, []string{
		"/v1/apps/..%2Fa%3Fb/machines/%25s%23c/metadata/d%20e%2Ff",
		"/v1/apps/a/certificates/%2A.example.com",
		"/v1/apps?org_slug=a%26b%3Dc",
	})
}

func TestANameForTheParentSendsNothing(t *testing.T) {
	client, server := stubbed(t, answerOK(anyReply))
	for _, name := range []string{"", ".", ".."} {
		for _, err := range []error{
			client.DeleteApp(t.Context(), name),
			client.DeleteMachine(t.Context(), MachineRef{App: "a", ID: name}),
			client.DeleteVolume(t.Context(), name, "v"),
			client.DeleteCertificate(t.Context(), "a", name),
			client.ReleaseIP(t.Context(), "a", name),
		} {
			if err == nil || IsNotFound(err) || IsTransient(err) {
				t.Errorf("%q: got %v", name, err)
			}
		}
	}
	equal(t, "requests", len(server.requests()), 0)
}

func TestAnUnusableClientSendsNothing(t *testing.T) {
	reason := errors.New("no token")
	client := New(Options{Unusable: reason})
	equal(t, "REST", errorOf(client.GetApp(t.Context(), "a")), reason)
	equal(t, "GraphQL", errorOf(client.GetOrganization(t.Context(), "o")), reason)
}

func TestRequestTimeoutHasADefault(t *testing.T) {
	equal(t, "timeout", New(Options{}).options.RequestTimeout, DefaultRequestTimeout)
}

func TestNoRedirectIsFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 303, 307, 308} {
		client, server := stubbed(t, answer(status, "", "Location", "/elsewhere"))
		equal(t, "read refused", HasStatus(errorOf(client.GetApp(t.Context(), "a")), status), true)
		equal(t, "create refused", HasStatus(client.CreateApp(t.Context(), "a", "o", "", ""), status), true)
		equal(t, "requests", len(server.requests()), 2)
	}
}

func TestAnEndlessReplyIsRefused(t *testing.T) {
	client, server := stubbed(t, func(w http.ResponseWriter, _ *http.Request) {
		spaces := strings.Repeat(" ", 1<<20)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, spaces)
		}
	})
	if _, err := client.GetApp(t.Context(), "a"); !errors.Is(err, errReplyTooLarge) {
		t.Errorf("got %v", err)
	}
	equal(t, "requests", len(server.requests()), 1)
}

func TestAHollowReplyIsNoAnswer(t *testing.T) {
	for _, body := range []string{"", "null", "{}", "[]", `{"data":null}`, `{"data":{}}`} {
		client, _ := stubbed(t, answerOK(body))
		client.options.MaxRetries = 0
		for name, err := range map[string]error{
			"machine":  errorOf(client.CreateMachine(t.Context(), "a", MachineRequest{})),
			"volume":   errorOf(client.CreateVolume(t.Context(), "a", VolumeRequest{})),
			"lease":    errorOf(client.AcquireLease(t.Context(), MachineRef{App: "a", ID: "m"}, "")),
			"peer":     errorOf(client.AddPeer(t.Context(), PeerRequest{})),
			"validity": errorOf(client.ValidatePeer(t.Context(), "fdaa::1")),
		} {
			if !MayHaveHappened(err) {
				t.Errorf("%s from %q: got %v", name, body, err)
			}
		}
	}
}

func TestAttemptsAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := stubbed(t, answer(503, ""), after(time.Second, answerOK(anyReply, "fly-request-id", "r2")))
		var log []Attempt
		client.options.Log = func(_ context.Context, attempt Attempt) { log = append(log, attempt) }
		must(client.GetApp(t.Context(), "a"))(t)
		equal(t, "the first failed", HasStatus(log[0].Err, 503), true)
		equalLists(t, "the rest", log[1:], []Attempt{{Method: "GET", Path: "/v1/apps/a", Status: 200, RequestID: "r2", Took: time.Second}})
	})
}

func TestHowACreateEnds(t *testing.T) {
	create := func(ctx context.Context, client *Client) (time.Duration, error) {
		started := time.Now()
		_, err := client.CreateMachine(ctx, "a", MachineRequest{})
		return time.Since(started), err
	}
	for name, test := range map[string]func(*testing.T){
		"one that has left outlives a cancellation": func(t *testing.T) {
			client, _ := stubbed(t, after(2*time.Second, answerOK(anyReply)))
			must(create(cancelledAfter(t, time.Second), client))(t)
		},
		"one that is still dialling does not": func(t *testing.T) {
			client, server := stubbed(t, answerOK(anyReply))
			server.beforeDial = func(ctx context.Context) error { return Sleep(ctx, 2*time.Second) }
			if took, err := create(cancelledAfter(t, time.Second), client); took != time.Second || !errors.Is(err, context.Canceled) || MayHaveHappened(err) {
				t.Errorf("after %s: %v", took, err)
			}
			time.Sleep(time.Minute)
			equal(t, "requests", len(server.requests()), 0)
		},
		"the operation's deadline holds": func(t *testing.T) {
			client, _ := stubbed(t, silence)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if took, err := create(ctx, client); took != time.Second || !errors.Is(err, context.DeadlineExceeded) || !MayHaveHappened(err) {
				t.Errorf("after %s: %v", took, err)
			}
		},
		"its own deadline is not the operation's": func(t *testing.T) {
			client, _ := stubbed(t, silence)
			if _, err := create(t.Context(), client); errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "did not answer within 30s") {
				t.Errorf("got %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
}
