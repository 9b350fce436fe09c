package machine

import (
	"context"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestAListedMachineIsNotGone(t *testing.T) {
	started := fly.Machine{ID: "m1", State: fly.StateStarted}
	listed, unlisted := []fly.Machine{started}, []fly.Machine{{ID: "m2"}}
	script := func(reads []any, lists ...any) fake.Script {
		return fake.Script{"Get m1": reads, "ConfirmGone": {fly.ErrGone}, "List": lists}
	}
	never := []any{fake.ErrNotFound}
	fake.Cases{
		"it is not listed":       {Script: script(never, unlisted), Err: fly.ErrGone},
		"it is listed destroyed": {Script: script(never, []fly.Machine{{ID: "m1", State: fly.StateDestroyed}}), Err: fly.ErrGone},
		"it leaves the list":     {Script: script(never, listed, unlisted), Err: fly.ErrGone},
		"it shows late":          {Script: script([]any{fake.ErrNotFound, started}, listed), Want: "m1"},
		"it is only ever listed": {Script: script(never, listed), Err: errOnlyListed, Waits: policy.Windows.NewMachine},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		machine, err := newManager(api).Get(ctx, "shop", "m1")
		return machine.ID, err
	})
}

func TestANewMachineIsGoneOnlyOnProof(t *testing.T) {
	const hidden = 10 * time.Second
	script := func(proof error, reads ...any) fake.Script {
		return fake.Script{"Get m1": reads, "ConfirmGone": {proof}, "List": {[]fly.Machine{}}}
	}
	fake.Cases{
		"it shows late":      {Script: script(fly.ErrGone, fake.ErrNotFound, fly.Machine{ID: "m1"}), Want: "m1"},
		"it never shows":     {Script: script(fly.ErrGone, fake.ErrNotFound), Err: fly.ErrGone, Waits: hidden},
		"it reads destroyed": {Script: script(fly.ErrGone, fly.Machine{ID: "m1", State: fly.StateDestroyed}), Err: fly.ErrGone},
		"its app is gone":    {Script: script(fly.ErrAppGone, fake.ErrNotFound), Err: fly.ErrAppGone},
		"the time runs out":  {Script: script(fly.ErrGone, fake.ErrNotFound), Timeout: time.Second, Err: context.DeadlineExceeded},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		machine, err := newManager(api).GetNew(ctx, "shop", "m1", time.Now().Add(hidden))
		return machine.ID, err
	})
}

func TestOnlyAMachineThatMayBeNewIsAwaited(t *testing.T) {
	neverShows := fake.Script{"Get m1": {fake.ErrNotFound}, "ConfirmGone": {fly.ErrGone}, "List": {[]fly.Machine{}}}
	for lastSeen, want := range map[fly.State]error{fly.StateCreated: fly.ErrGone, fly.StateStarting: fly.ErrGone, fly.StateStarted: nil, fly.StateStopped: nil} {
		var waits time.Duration
		if want != nil {
			waits = policy.Windows.NewMachine
		}
		fake.Cases{string(lastSeen): {Script: neverShows, Err: want, Waits: waits}}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
			return nil, newManager(api).AwaitVisible(ctx, "shop", "m1", lastSeen)
		})
	}
}
