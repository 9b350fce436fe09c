package acctest

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Interruption is a way to end an apply early.
type Interruption struct {
	// Killed is kill -9, and not Ctrl-C: no more requests take effect, and state is not written.
	Killed bool
	// At picks the request at which it happens. After Ctrl-C that one still takes effect.
	At func(emulator.Request) bool
}

// ApplyUntil applies a configuration, and reports whether the apply got as far as the interruption.
// It replaces the emulator's faults.
func (w *InProcess) ApplyUntil(config string, interruption Interruption) bool {
	e := w.env
	e.t.Helper()
	ctx, cancel := context.WithCancel(e.t.Context())
	defer cancel()
	// Each run has a token of its own, so that the late requests of a dead one are refused.
	token := lifecycle.NewID()
	e.Variables["FLY_API_TOKEN"] = token
	var reached atomic.Bool
	e.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.Contains(request.Header.Get("Authorization"), token) && interruption.At(request) {
			reached.Store(true)
			if interruption.Killed {
				e.Fly.AddToken(token, emulator.Grant{Expired: true})
			}
			cancel()
		}
		return nil
	})
	saved := maps.Clone(w.State)
	_, err := w.Apply(ctx, e.Config(config))
	if !reached.Load() || errors.Is(err, driver.ErrProtocol) {
		e.Must(err)
	}
	e.Fly.AddToken(token, emulator.Grant{Expired: true})
	e.Variables["FLY_API_TOKEN"] = lifecycle.NewID()
	if reached.Load() && interruption.Killed {
		w.State = saved
	}
	return reached.Load()
}

// ExpireLeases ends every lease, which saves waiting for those of a dead run.
func (e *Env) ExpireLeases() {
	e.t.Helper()
	for _, lease := range e.Fly.Leases() {
		e.Must(e.Fly.HoldLease(lease.App, lease.MachineID, "", 0))
	}
}

// Await waits until a condition holds, and fails the test if that takes more than a minute.
func (e *Env) Await(what string, holds func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("timed out waiting for %s", what)
		}
	}
}
