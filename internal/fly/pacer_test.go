package fly

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

func TestA429UsesTimeAndNoTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := stubbed(t, answer(429, ""))
		client.options.MaxRetries = 0
		ctx, cancel := context.WithTimeout(t.Context(), 19500*time.Millisecond)
		defer cancel()
		err := client.CreateApp(ctx, "a", "o", "", "")
		if !errors.Is(err, context.DeadlineExceeded) || !HasStatus(err, 429) || MayHaveHappened(err) {
			t.Errorf("got %v", err)
		}
		equal(t, "requests", len(server.requests()), 20)
	})
}

func TestPacingKeeps429sFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const machines, parallelism, burst = 30, 10, 3
		limit := rate.NewLimiter(1, burst)
		client, server := stubbed(t, after(80*time.Millisecond, func(w http.ResponseWriter, _ *http.Request) {
			if !limit.Allow() {
				w.WriteHeader(http.StatusTooManyRequests)
			}
			_, _ = w.Write([]byte(anyReply))
		}))
		started := time.Now()
		var workers sync.WaitGroup
		for range parallelism {
			workers.Go(func() {
				for range machines / parallelism {
					if _, err := client.CreateMachine(t.Context(), "a", MachineRequest{}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
		const floor = (machines - burst) * time.Second
		if refused, took := len(server.requests())-machines, time.Since(started); refused > parallelism || took > floor*105/100 {
			t.Errorf("%d answers of 429 in %s", refused, took)
		}
	})
}

func TestOnlyTheRefusedActionIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := stubbed(t, answer(429, ""), answerOK(anyReply))
		took := func(call func() error) time.Duration {
			started := time.Now()
			succeed(t, call())
			return time.Since(started)
		}
		read := func(id string) func() error {
			return func() error { return errorOf(client.GetMachine(t.Context(), "a", id)) }
		}
		equal(t, "the refused read", took(read("m")), time.Second/machineReadRateFactor)
		equal(t, "another machine", took(read("other")), 0)
		equal(t, "another action", took(func() error { return client.StopMachine(t.Context(), MachineRef{App: "a", ID: "m"}) }), 0)
		equal(t, "the same again", took(read("m")), time.Second/machineReadRateFactor)
	})
}
