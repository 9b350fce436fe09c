package fake

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Policy returns the real timing, and lets a write whose reply was lost be sent twice more.
func Policy() retry.Policy { return retry.Policy{Timing: fly.DefaultTiming(), MaxRetries: 2} }

// Case is a script, and what an operation must do when Fly follows it.
type Case struct {
	Script Script
	// Timeout bounds the operation. The default is an hour.
	Timeout time.Duration

	// Want is the result. It is not compared if the operation must fail.
	Want any
	// Err is an error that the operation's error must wrap, and ErrText is text that it must contain.
	// If neither is set, the operation must succeed.
	Err     error
	ErrText string
	// Writes are all the writes, in order.
	Writes []string
	// Waits is how long the operation takes. Because pauses have jitter, it may take one pause longer.
	Waits time.Duration
}

// Cases maps the names of subtests to their cases.
type Cases map[string]Case

// Run runs an operation once for each case, on a fake clock.
func (cases Cases) Run(t *testing.T, operation func(context.Context, *API) (any, error)) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(test.Timeout, time.Hour))
				defer cancel()
				api, started := New(t, test.Script), time.Now()
				got, err := operation(ctx, api)
				test.checkResult(t, got, err)
				if writes := api.Writes(); !slices.Equal(writes, test.Writes) {
					t.Errorf("the writes were %q, want %q", writes, test.Writes)
				}
				if took := time.Since(started); took < test.Waits || took >= test.Waits+Policy().RefusalBackoffMax {
					t.Errorf("it took %s, want %s", took, test.Waits)
				}
			})
		})
	}
}

func (c Case) checkResult(t *testing.T, got any, err error) {
	switch {
	case c.Err == nil && c.ErrText == "":
		if err != nil || !reflect.DeepEqual(got, c.Want) {
			t.Errorf("got %+v and the error %v, want %+v", got, err, c.Want)
		}
	case err == nil:
		t.Errorf("got %+v, want an error", got)
	case c.Err != nil && !errors.Is(err, c.Err):
		t.Errorf("the error %q does not wrap %q", err, c.Err)
	case !strings.Contains(err.Error(), c.ErrText):
		t.Errorf("the error %q does not contain %q", err, c.ErrText)
	}
	// Two errors change what happens to the state, so neither may come unless the case expects it.
	for _, marker := range []error{fly.ErrGone, retry.ErrOutcomeUnknown} {
		if errors.Is(err, marker) && !errors.Is(c.Err, marker) {
			t.Errorf("the error %q must not wrap %q", err, marker)
		}
	}
}

// Times returns a list of n equal writes.
func Times(n int, write string) []string { return slices.Repeat([]string{write}, n) }
