package probes

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
)

// seriesAtOnce keeps the number of machines below the limit of a new organization.
const seriesAtOnce = 5

// Options configure a run.
type Options struct {
	// Prefix begins the name of everything that the run creates.
	Prefix, Region string
	// Billed includes the probes that create Postgres, Redis, a bucket or a dedicated address.
	Billed bool
	// AcceptTerms agrees to the terms of Upstash and Tigris for the organization.
	AcceptTerms bool
	// Settle is how long to watch before concluding that something does not happen.
	Settle time.Duration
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

// Run runs the probes, and returns their results in the order of All. The caller must sweep what has the prefix, also after an interruption.
func Run(ctx context.Context, account *live.Account, options Options) []Result {
	all := allSeries()
	results := make([][]Result, len(all))
	var running errgroup.Group
	running.SetLimit(seriesAtOnce)
	// The last series are the slowest, so they start first.
	for i, each := range slices.Backward(all) {
		running.Go(func() error {
			l := &lab{ctx: ctx, account: account, options: options, name: options.Prefix + each.name, kept: map[string]string{}}
			for _, probe := range each.probes {
				results[i] = append(results[i], l.run(probe))
			}
			l.deleteApp()
			return nil
		})
	}
	_ = running.Wait() // Failures are in the results.
	return slices.Concat(results...)
}

func (l *lab) run(probe Probe) Result {
	result := Result{Probe: probe}
	if probe.Billed && !l.options.Billed {
		result.Skipped = "it creates something that is billed; add BILLED=1"
		return result
	}
	l.exchanges = nil
	result.Answer, result.Failure = l.attempt(probe)
	if slices.Contains([]string{needsPersonalOrg, needsRESTReleases, needsUserToken}, result.Failure) {
		result.Skipped, result.Failure = result.Failure, ""
	}
	result.exchanges = l.exchanges
	return result
}

// deleteApp makes room for the next series. It also runs after Ctrl-C, and waits for an app that is too new for the sweep to see.
func (l *lab) deleteApp() {
	if l.ctx = context.WithoutCancel(l.ctx); l.created != nil {
		l.attempt(Probe{run: func(l *lab) string { return l.remove(l.app() + "?force=true").status() }})
	}
}
