package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	roundTrip = 80 * time.Millisecond
	app       = "bench"
)

// bench is what all rows share.
type bench struct {
	*table
	ctx   context.Context
	built *workbench.Bench
	dir   string
	// layerMB is the size of the layer that is pushed.
	layerMB int
}

// testbed is a workspace with an emulator of its own, which already holds the app.
type testbed struct {
	*bench
	fly       *emulator.Server
	workspace *workbench.Workspace
	// watchesProvider asks for measurement.providerMB. Watching takes some CPU time, so it is off by default.
	watchesProvider bool
}

func (b *bench) withTestbed(options emulator.Options, work func(testbed)) {
	forgetOwnPeak()
	options.Latency = roundTrip
	fly, err := emulator.Start(options)
	if !b.ok(err) {
		return
	}
	defer fly.Close()
	_, seedErr := fly.SeedApp(emulator.App{Name: app})
	dir, err := os.MkdirTemp(b.dir, "site-")
	s := testbed{bench: b, fly: fly, workspace: b.built.Workspace(dir, workbench.EmulatorEnv(fly))}
	if b.ok(seedErr) && b.ok(err) {
		s.configure("")
		s.run("init")
		work(s)
	}
}

func (s testbed) configure(config string) {
	s.ok(s.workspace.Write("main.tf", workbench.Requirement+config))
}

// measurement is one run of the CLI.
type measurement struct {
	wall     time.Duration
	requests []emulator.Request
	// peakMB is the peak memory of the CLI or the provider, whichever is larger.
	peakMB int64
	// providerMB is the peak memory of the provider alone. It is peakMB on a system that cannot tell them apart.
	providerMB int64
	output     string
	// err is set if the CLI failed.
	err error
}

func (m measurement) count(match func(emulator.Request) bool) int {
	return len(slices.DeleteFunc(slices.Clone(m.requests), func(request emulator.Request) bool { return !match(request) }))
}

func (m measurement) limited() int {
	return m.count(func(request emulator.Request) bool { return request.Status == http.StatusTooManyRequests })
}

// try runs the CLI, which may fail.
func (s testbed) try(args ...string) measurement {
	if s.err != nil {
		return measurement{}
	}
	s.fly.ResetRequests()
	var output strings.Builder
	command := s.workspace.Command(s.ctx, args...)
	command.Stdout, command.Stderr = &output, &output
	started := time.Now()
	if !s.ok(command.Start()) {
		return measurement{}
	}
	providerPeak := func() int64 { return 0 }
	if s.watchesProvider {
		providerPeak = watchProviders(command.Process.Pid)
	}
	err := command.Wait()
	m := measurement{wall: time.Since(started), requests: s.fly.Requests(), output: output.String(), err: err}
	m.peakMB = peakMB(command.ProcessState)
	m.providerMB = cmp.Or(providerPeak(), m.peakMB)
	return m
}

// run runs the CLI, which must succeed.
func (s testbed) run(args ...string) measurement {
	m := s.try(args...)
	if m.err != nil {
		s.ok(fmt.Errorf("%q: %w", args, m.failure()))
	}
	return m
}

func (m measurement) failure() error {
	return fmt.Errorf("%w\n%s", m.err, m.output[max(0, len(m.output)-2000):])
}

func (s testbed) apply(config string) measurement {
	s.configure(config)
	return s.run("apply", "-auto-approve")
}

// applySaved saves a plan, and measures only its apply, which leaves out the refresh.
func (s testbed) applySaved(planArgs ...string) measurement {
	s.run(append([]string{"plan", "-out=saved"}, planArgs...)...)
	return s.run("apply", "saved")
}

// emptyPlan runs several plans, each of which must be empty, and returns the one with the median time.
func (s testbed) emptyPlan(runs int) measurement {
	return median(runs, func() measurement { return s.run("plan", "-detailed-exitcode") })
}

// median measures several times, and returns the run with the median time.
func median(runs int, measure func() measurement) measurement {
	all := make([]measurement, runs)
	for i := range all {
		all[i] = measure()
	}
	return medianOf(all)
}

func medianOf(all []measurement) measurement {
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	return all[len(all)/2]
}

// isWithin is false for a peak of zero, which means that the system reports none.
func isWithin(peakMB, limitMB int64) bool { return peakMB > 0 && peakMB <= limitMB }

func ratio[N time.Duration | int64](measured, floor N) float64 {
	return float64(measured) / float64(max(floor, 1))
}
