package fly

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func TestEchoedSecretsAreBlanked(t *testing.T) {
	inJSON := func(text string) string { return string(must(json.Marshal(text))(t)) }
	const key = "-----BEGIN PRIVATE KEY-----\r\nHUSHline1\r\nHUSHline2\r\n-----END PRIVATE KEY-----\r\n"
	write := func(values ...string) func(*Client) error {
		return func(c *Client) error {
			set := map[string]string{}
			for i, value := range values {
				set[strconv.Itoa(i)] = value
			}
			return errorOf(c.WriteSecrets(t.Context(), "a", set, nil))
		}
	}
	for kind, c := range map[string]struct {
		echoed string
		send   func(*Client) error
	}{
		"token":               {"fm2_HUSH", func(c *Client) error { return errorOf(c.GetApp(t.Context(), "a")) }},
		"token in GraphQL":    {"fo1_HUSH", func(c *Client) error { return errorOf(c.NearestGateway(t.Context())) }},
		"secret":              {"HUSH-value", write("HUSH-value")},
		"secret with escapes": {`HUSH"<a>\b`, write(`HUSH"<a>\b`)},
		"line of a secret":    {"HUSH-second", write("first-line\nHUSH-second")},
		"secret in a secret":  {"fm2_HUSH-HUSH", write("fm2_HUSH", "fm2_HUSH-HUSH")},
		"private key":         {key, func(c *Client) error { return errorOf(c.UploadCertificate(t.Context(), "a", "h", "", key)) }},
	} {
		for place, handler := range map[string]http.HandlerFunc{
			"error":         answer(400, `{"error":`+inJSON("bad "+c.echoed)+`}`),
			"quoted":        answer(400, `{"error":`+inJSON(strconv.Quote(c.echoed))+`}`),
			"code":          answer(400, `{"error":"bad","status":`+inJSON(c.echoed)+`}`),
			"plain text":    answer(400, c.echoed),
			"other JSON":    answer(400, `{"request":`+inJSON(c.echoed)+`}`),
			"at the cut":    answer(400, strings.Repeat("x", maxMessageLength-8)+c.echoed),
			"GraphQL error": answer(400, `{"errors":[{"message":`+inJSON(c.echoed)+`}]}`),
			"request ID":    answer(400, "", "fly-request-id", c.echoed),
			"broken JSON":   answerOK(c.echoed),
			"broken HTTP":   raw(strings.ReplaceAll(c.echoed, " ", "") + "\r\n\r\n"),
		} {
			t.Run(kind+"/"+place, func(t *testing.T) {
				client, _ := stubbed(t, handler)
				client.options.Token, client.options.MaxRetries = must(ParseToken("fm2_HUSH,fo1_HUSH"))(t), 0
				var logged Attempt
				client.options.Log = func(_ context.Context, attempt Attempt) { logged = attempt }
				err := c.send(client)
				if shown := fmt.Sprintf("%v %+v", err, logged); err == nil || strings.Contains(shown, "HUSH") {
					t.Error(shown)
				}
			})
		}
	}
}

func TestPrintingShowsNoToken(t *testing.T) {
	options := testOptions(t, "127.0.0.1")
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		if shown := fmt.Sprintf(strings.Repeat(verb, 3), options.Token, options, New(options)); strings.Contains(shown, "fm2_") {
			t.Errorf("%s shows %s", verb, shown)
		}
	}
}
