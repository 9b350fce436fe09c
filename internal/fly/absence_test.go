package fly

import (
	"errors"
	"net/http"
	"testing"
)

func TestConfirm(t *testing.T) {
	var (
		notFound      = parseAPIError(404, []byte(`{"error":"machine not found"}`), nil)
		proxyNotFound = parseAPIError(404, []byte("404 page not found"), nil)
		forbidden     = parseAPIError(403, []byte(`{"error":"unauthorized"}`), nil)
		broken        = parseAPIError(500, nil, nil)
		appThere      = answerOK(anyReply)
		appGone       = answer(404, `{"error":"app not found"}`)
		appHidden     = answer(403, `{"error":"unauthorized"}`)
	)
	const original, gone, goneWithApp, ofTheApp = "the original error", "gone", "gone with its app", "the app's error"
	for name, c := range map[string]struct {
		err           error
		app           http.HandlerFunc
		object, aList string
	}{
		"success":                  {nil, appGone, original, original},
		"server fault":             {broken, appGone, original, original},
		"a proxy's 404":            {proxyNotFound, appGone, original, original},
		"404 in an app":            {notFound, appThere, gone, original},
		"404 in a missing app":     {notFound, appGone, goneWithApp, goneWithApp},
		"404 in a hidden app":      {notFound, appHidden, ofTheApp, ofTheApp},
		"404, then an outage":      {notFound, answer(503, ""), ofTheApp, ofTheApp},
		"404, then a gateway's":    {notFound, answer(404, `{"message":"Not Found"}`), ofTheApp, ofTheApp},
		"refused in an app":        {forbidden, appThere, original, original},
		"refused in a hidden app":  {forbidden, appHidden, original, original},
		"refused in a missing app": {forbidden, appGone, goneWithApp, goneWithApp},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := stubbed(t, c.app)
			client.options.MaxRetries = 0
			outcome := func(err error) string {
				equal(t, "a delete succeeds", IgnoreGone(err) == nil, err == nil || errors.Is(err, ErrGone))
				switch {
				case errors.Is(err, ErrAppGone):
					return goneWithApp
				case errors.Is(err, ErrGone):
					return gone
				case errors.Is(err, c.err):
					return original
				case err == nil:
					return "success"
				}
				return ofTheApp
			}
			equal(t, "Confirm", outcome(client.ConfirmGone(t.Context(), "a", c.err)), c.object)
			equal(t, "ConfirmAppGone", outcome(client.ConfirmAppGone(t.Context(), "a", c.err)), c.aList)
		})
	}
}
