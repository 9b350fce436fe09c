package acctest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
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
	account := e.Account()
	answer, err := account.Send(context.Background(), method, account.Machines.String()+path, body, nil)
	e.Must(err)
	return answer.Status, answer.Body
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

// Account returns the account that the test's provider uses.
func (e *Env) Account() *live.Account {
	e.t.Helper()
	account, err := live.NewAccount(func(name string) string { return e.Variables[name] })
	e.Must(err)
	return account
}

// GraphQL runs an operation directly, as Send does, and fails the test if that gives an error.
func GraphQL[Data any](e *Env, query string) Data {
	e.t.Helper()
	body, err := json.Marshal(map[string]string{"query": e.expand(query)})
	e.Must(err)
	var reply live.Reply
	if e.Fly != nil {
		reply.Status, reply.Body = e.Fly.Do(http.MethodPost, "/graphql", body)
		e.Fly.Settle()
	} else {
		reply, err = e.Account().Send(context.Background(), http.MethodPost, e.Account().GraphQL.String(), string(body), nil)
	}
	var answer struct {
		Data   Data
		Errors []struct{ Message string }
	}
	if e.Must(errors.Join(err, json.Unmarshal(reply.Body, &answer))); len(answer.Errors) > 0 {
		e.t.Fatalf("%s: %v", query, answer.Errors)
	}
	return answer.Data
}

// DeleteAddOn deletes a Redis database or a bucket, as another user of the account would.
func (e *Env) DeleteAddOn(id string) {
	e.t.Helper()
	GraphQL[struct{}](e, fmt.Sprintf(`mutation { deleteAddOn(input: {addOnId: %q}) { deletedAddOnName } }`, id))
}
