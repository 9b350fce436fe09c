// Package fake gives scripted replies to the packages that call Fly through a narrow
// interface, and runs their tests on the fake clock of testing/synctest with the real timing.
// It suits a test of one decision. A test that needs Fly's state uses the emulator.
package fake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Script maps a call to its replies, each a value or an error, of which the last one repeats.
// A key is a method's name and arguments, such as "GetVolume vol_1", or the name alone for any arguments.
type Script map[string][]any

// API is the base of a fake. Each method of the fake calls Read, List or Write.
// A call that the script lacks fails the test.
type API struct {
	t      testing.TB
	script Script

	mu     sync.Mutex
	calls  map[string]int
	writes []string
}

// New returns an API that follows a script.
func New(t testing.TB, script Script) *API {
	return &API{t: t, script: script, calls: map[string]int{}}
}

// Read returns the next reply to a call. A nil reply stands for the zero value.
func Read[T any](api *API, method string, arguments ...any) (value T, err error) {
	api.mu.Lock()
	defer api.mu.Unlock()
	key := describe(method, arguments)
	if api.script[key] == nil {
		key = method
	}
	replies := api.script[key]
	if len(replies) == 0 {
		api.t.Fatalf("the script has no reply to %s", describe(method, arguments))
	}
	next := replies[min(api.calls[key], len(replies)-1)]
	api.calls[key]++
	switch reply := next.(type) {
	case nil:
	case error:
		err = reply
	case T:
		value = reply
	default:
		api.t.Fatalf("the reply to %s has the type %T, want %T", key, reply, value)
	}
	return value, err
}

// List is Read for a list. It returns a copy, because the caller may change it.
func List[T any](api *API, method string, arguments ...any) ([]T, error) {
	items, err := Read[[]T](api, method, arguments...)
	return slices.Clone(items), err
}

// Write is Read for a call that changes something, and also records the call.
func Write[T any](api *API, method string, arguments ...any) (T, error) {
	api.mu.Lock()
	api.writes = append(api.writes, describe(method, arguments))
	api.mu.Unlock()
	return Read[T](api, method, arguments...)
}

// Do is Write for a call that returns only an error.
func (a *API) Do(method string, arguments ...any) error {
	_, err := Write[struct{}](a, method, arguments...)
	return err
}

// Writes returns the writes so far, in order.
func (a *API) Writes() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.writes)
}

// ConfirmGone returns the script's reply to "ConfirmGone" for a 404, and any other error as it is.
func (a *API) ConfirmGone(_ context.Context, _ string, err error) error {
	return a.confirm("ConfirmGone", err)
}

// ConfirmAppGone returns the script's reply to "ConfirmAppGone" for a 404, and any other error as it is.
func (a *API) ConfirmAppGone(_ context.Context, _ string, err error) error {
	return a.confirm("ConfirmAppGone", err)
}

func (a *API) confirm(method string, err error) error {
	if fly.IsNotFound(err) {
		_, err = Read[struct{}](a, method)
	}
	return err
}

func describe(method string, arguments []any) string {
	return strings.Join(strings.Fields(method+" "+fmt.Sprintln(arguments...)), " ")
}
