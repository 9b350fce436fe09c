package probes

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// seriesAtOnce keeps the number of machines below the limit of a new organization.
const seriesAtOnce = 5

const cleanupLimit = 5 * time.Minute

// Options configure a run.
type Options struct {
	// Prefix begins the name of everything that the run creates.
	Prefix, Region string
	// Billed includes the probes that create Postgres, Redis, a bucket, a builder or a dedicated address.
	Billed bool
	// AcceptTerms agrees to the terms of Upstash and Tigris for the organization.
	AcceptTerms bool
	// Settle is how long to watch before concluding that something does not happen.
	Settle time.Duration
	// Finished, if set, is called with the name of each series that has ended, from its own goroutine.
	Finished func(series string)
}

// Result is what a probe found. Exactly one of Answer, Skipped and Failure is set, unless Fly's answer is empty.
type Result struct {
	Probe
	Answer string
	// Skipped is why it was not run, and Failure is why it has no answer although it was.
	Skipped, Failure string

	exchanges []exchange
}

// Agrees reports whether Fly has answered as the emulator does by default.
func (r Result) Agrees() bool { return r.Skipped == "" && r.Failure == "" && r.Answer == r.Default }

// Run runs the probes, and returns their results in the order of All. It deletes what they create, also after an interruption.
// Its error names what may be left.
func Run(ctx context.Context, account *live.Account, options Options) ([]Result, error) {
	all := allSeries()
	results, leftovers := make([][]Result, len(all)), make([]error, len(all))
	var running errgroup.Group
	running.SetLimit(seriesAtOnce)
	// The last series are the slowest, so they start first.
	for i, each := range slices.Backward(all) {
		running.Go(func() error {
			l := &lab{ctx: ctx, account: account, options: options, name: options.Prefix + each.name, kept: map[string]string{}, toDelete: map[string]func(context.Context, *fly.Client) error{}}
			for _, probe := range each.probes {
				results[i] = append(results[i], l.run(probe))
			}
			if leftovers[i] = l.cleanUp(); options.Finished != nil {
				options.Finished(each.name)
			}
			return nil
		})
	}
	_ = running.Wait() // Failures are in the results.

	// The sweep finds what a request made whose reply was lost.
	sweep := account.SweepApps
	if options.Billed {
		sweep = account.Sweep
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupLimit)
	defer cancel()
	_, err := sweep(ctx, options.Prefix)
	return slices.Concat(results...), errors.Join(errors.Join(leftovers...), err)
}

func (l *lab) run(probe Probe) Result {
	if probe.Billed && !l.options.Billed {
		return Result{Probe: probe, Skipped: "it creates Postgres, Redis, a bucket, a builder or a dedicated address; add BILLED=1"}
	} else if l.ctx.Err() != nil {
		return Result{Probe: probe, Skipped: interrupted}
	}
	l.exchanges = nil
	answer, none := l.attempt(probe.run)
	if none.isSkip {
		return Result{Probe: probe, Skipped: none.reason, exchanges: l.exchanges}
	}
	return Result{Probe: probe, Answer: answer, Failure: none.reason, exchanges: l.exchanges}
}

// cleanUp deletes what the series has created. A sweep alone could miss an app that is new, an add-on that was renamed, or whatever a list leaves out.
func (l *lab) cleanUp() (err error) {
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeout(context.WithoutCancel(l.ctx), cleanupLimit)
	defer cancel()
	client := l.account.Client()
	defer client.Close()
	if l.created != nil {
		l.attempt((*lab).app)
		l.toDelete["the app "+l.name] = func(ctx context.Context, client *fly.Client) error { return client.DeleteApp(ctx, l.name) }
	}
	for what, remove := range l.toDelete {
		if failure := remove(l.ctx, client); failure != nil && !fly.IsNotFound(failure) && !fly.HasStatus(failure, http.StatusGone) {
			err = errors.Join(err, fmt.Errorf("deleting %s: %w", what, failure))
		}
	}
	return err
}
