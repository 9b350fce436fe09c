package acctest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Send calls the Machines API directly, without the provider's client, as another user of the account
// would. path is relative to /v1, and $APP stands for the test's app.
func (e *Env) Send(method, path, body string) (status int, reply []byte) {
	e.t.Helper()
	path, body = e.expand(path), e.expand(body)
	if e.Fly != nil {
		defer e.Fly.Settle()
		return e.Fly.Do(method, "/v1"+path, []byte(body))
	}
	status, reply, err := sendLive(e.Variables, method, path, body)
	e.Must(err)
	return status, reply
}

// Change is like Send, but fails the test unless the call succeeds.
func (e *Env) Change(method, path, body string) []byte {
	e.t.Helper()
	status, reply := e.Send(method, path, body)
	if status/100 != 2 {
		e.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return reply
}

// Get reads from the Machines API.
func Get[Reply any](e *Env, path string) (reply Reply) {
	e.t.Helper()
	e.Must(json.Unmarshal(e.Change(http.MethodGet, path, ""), &reply))
	return reply
}

func sendLive(variables map[string]string, method, path, body string) (int, []byte, error) {
	endpoint, err := fly.ParseEndpoint(cmp.Or(variables["FLY_HTTP_ENDPOINT"], fly.PublicEndpoint))
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		request, err := http.NewRequestWithContext(ctx, method, endpoint.String()+path, bytes.NewBufferString(body))
		if err != nil {
			return 0, nil, err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(variables["FLY_API_TOKEN"]))
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, nil, fmt.Errorf("%s %s: %w", method, path, err)
		}
		reply, err := io.ReadAll(response.Body)
		_ = response.Body.Close() // The body has been read.
		if response.StatusCode != http.StatusTooManyRequests || fly.Sleep(ctx, time.Second) != nil {
			return response.StatusCode, reply, err
		}
	}
}
