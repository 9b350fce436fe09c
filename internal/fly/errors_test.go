package fly

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func classesOf(err error) string {
	var classes []string
	for class, is := range map[string]func(error) bool{
		"not-found": IsNotFound, "unauthenticated": IsUnauthenticated, "denied": IsDenied, "taken": IsNameTaken,
		"region-full": IsRegionFull, "host-full": IsHostFull, "image": IsImageUnknown, "leased": IsLeaseHeld,
		"in-use": IsVolumeInUse, "wrong-state": IsWrongState, "in-doubt": MayHaveHappened, "transient": IsTransient,
	} {
		if is(fmt.Errorf("wrapped: %w", err)) {
			classes = append(classes, class)
		}
	}
	slices.Sort(classes)
	return strings.Join(classes, " ")
}

func TestClassification(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, classes string
	}{
		{400, `{"error":"invalid_argument: bad"}`, ""},
		{400, `{"error":"failed to get manifest x: MANIFEST_UNKNOWN"}`, "image"},
		{401, ``, "denied unauthenticated"},
		{403, `{"error":"unauthorized"}`, "denied"},
		{404, `{"error":"app not found"}`, "not-found"},
		{404, `{"status":"error","message":"lease not found"}`, "not-found"},
		{404, `{"message":"no Route matched"}`, ""},
		{404, `{"errors":[{"message":"no such path"}]}`, ""},
		{404, `<html>not found</html>`, ""},
		{408, `{"error":"deadline_exceeded"}`, "in-doubt transient"},
		{409, `{"status":"error","code":"invalid","message":"machine ID 1 lease currently held by x"}`, "leased wrong-state"},
		{409, `{"error":"aborted: no capacity"}`, "region-full"},
		{409, `{"error":"insufficient CPUs available to fulfill request"}`, "host-full"},
		{412, `{"error":"x","status":"volume_placement_capacity"}`, "host-full"},
		{412, `{"error":"volume already claimed by machine 1"}`, "in-use wrong-state"},
		{422, `{"error":"already_exists: unique machine name violation"}`, "taken"},
		{422, `{"error":"uniqueness constraint violated","status":"name_taken"}`, "taken"},
		{422, `{"error":"uniqueness constraint violated"}`, ""},
		{429, `rate limit exceeded`, "transient"},
		{502, `<html>`, "in-doubt transient"},
		{503, `{"error":"x","status":"insufficient_capacity"}`, "region-full"},
	} {
		client, _ := stubbed(t, answer(c.status, c.body))
		err := client.attempt(t.Context(), call{api: client.machinesAPI, method: "GET"}, "/apps")
		equal(t, fmt.Sprint(c.status, " ", c.body), classesOf(err), c.classes)
	}
}

func TestGraphQLErrors(t *testing.T) {
	for _, c := range []struct {
		status                 int
		code, message, classes string
	}{
		{200, "NOT_FOUND", "Could not find App", "not-found"},
		{200, "UNAUTHORIZED", "You must be authenticated to view this.", "denied unauthenticated"},
		{401, "UNAUTHORIZED", "You must be authenticated to view this.", "denied unauthenticated"},
		{200, "", "Not authorized to access this app", "denied"},
		{200, "SERVER_ERROR", "Oops", "in-doubt transient"},
		{200, "INVALID", "Bad", ""},
	} {
		body := fmt.Sprintf(`{"data":null,"errors":[{"message":%q,"extensions":{"code":%q}}]}`, c.message, c.code)
		client, _ := stubbed(t, answer(c.status, body, "fly-request-id", "r1"))
		_, err := client.AddPeer(t.Context(), PeerRequest{})
		equal(t, body, classesOf(err), c.classes)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, c.message+" (GraphQL AddPeer") || !strings.Contains(text, "r1") {
			t.Errorf("%s reads %s", body, text)
		}
	}
}

func TestErrorText(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":"short","message":"long"}`:    "long (GET /v1/apps/a, HTTP 422, fly-request-id r1)",
		`{"error":"bad","status":"name_taken"}`: "bad (GET /v1/apps/a, HTTP 422, code name_taken, fly-request-id r1)",
		`{"error":"bad","status":"unknown"}`:    "bad (GET /v1/apps/a, HTTP 422, fly-request-id r1)",
		`{"error":"bad","status":422}`:          "bad (GET /v1/apps/a, HTTP 422, fly-request-id r1)",
		"two\n\x1blines":                        "two lines (GET /v1/apps/a, HTTP 422, fly-request-id r1)",
		"<html>a page</html>":                   "Unprocessable Entity (GET /v1/apps/a, HTTP 422, fly-request-id r1)",
	} {
		client, _ := stubbed(t, answer(422, body, "fly-request-id", "r1"))
		equal(t, body, fmt.Sprint(errorOf(client.GetApp(t.Context(), "a"))), want)
	}
}

func FuzzErrorBody(f *testing.F) {
	const secret = "fm2_secret"
	for _, seed := range []string{
		"", "null", "<html>", `{"error":"bad fm2_secret","status":"fm2_secret"}`, `{"message":"a\u001b[2J","status":"error"}`,
		`{"errors":[{"message":"fm2_secret","extensions":{"code":"X"}}]}`, strings.Repeat("€", 300), "fm2_\xffsecret", "\xc2\xff\x9b",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		rest := parseAPIError(404, body, []string{secret})
		if rest.Message == "" {
			t.Error("no message")
		}
		texts := []string{rest.Message, rest.Code}
		if graphQL := parseGraphQLError(200, body, []string{secret}); graphQL != nil {
			texts = append(texts, graphQL.Message, graphQL.Code)
		}
		for _, text := range texts {
			if strings.Contains(text, secret) || strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) || len(text) > maxMessageLength+len("...") {
				t.Errorf("unfit to print: %q", text)
			}
		}
	})
}
