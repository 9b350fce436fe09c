package tunnel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// It is not parallel, since it counts the whole process's goroutines.
func TestThousandClosesWithRequestsInFlight(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	// Each batch gets a new emulator, to discard the connections that closed tunnels leave
	// half open.
	const batches, closesPerBatch = 20, 50
	for range batches / sample.Stride() {
		server := startEmulator(t, emulator.Options{DisableLog: true})
		var closes errgroup.Group
		closes.SetLimit(4)
		for i := range closesPerBatch {
			closes.Go(func() error { return closeWhileBusy(t.Context(), server, []Transport{UDP, WebSocket, Auto}[i%3]) })
		}
		err := closes.Wait()
		server.Close()
		if peers := server.Peers(); err != nil || len(peers) > 0 {
			t.Fatalf("got the error %v and the peers %+v", err, peers)
		}
	}
}

// closeWhileBusy closes a tunnel under callers that never pause, one of which
// is cancelled at the same moment.
func closeWhileBusy(ctx context.Context, server *emulator.Server, transport Transport) error {
	r := newRouted(server, Options{Transport: transport})
	if err := r.Open(ctx); err != nil {
		return errors.Join(err, r.release())
	}
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	answered := make(chan struct{})
	noteAnswer := sync.OnceFunc(func() { close(answered) })
	var callers errgroup.Group
	startCaller := func(ctx context.Context) {
		callers.Go(func() error {
			for {
				err := r.call(ctx)
				noteAnswer()
				if errors.Is(err, errClosed) || errors.Is(err, context.Canceled) {
					return nil
				}
				if err != nil {
					return fmt.Errorf("a call in flight: %w", err)
				}
			}
		})
	}
	startCaller(ctx)
	startCaller(ctx)
	startCaller(cancellable)
	<-answered
	go cancel()
	return errors.Join(r.Close(), callers.Wait(), r.release())
}
