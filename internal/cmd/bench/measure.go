package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	roundTrip = 80 * time.Millisecond
	app       = "bench"
)

// bench keeps its first error, after which every step does nothing.
type bench struct {
	ctx   context.Context
	built *workbench.Bench
	dir   string
	// layerMB is the size of the layer that is pushed.
	layerMB int
	err     error
}

func (b *bench) ok(err error) bool {
	b.err = cmp.Or(b.err, err)
	return b.err == nil
}

// testbed is a workspace with an emulator of its own, which already holds the app.
type testbed struct {
	*bench
	fly       *emulator.Server
	workspace *workbench.Workspace
}

func (b *bench) withTestbed(options emulator.Options, work func(testbed)) {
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
}

func (m measurement) count(match func(emulator.Request) bool) int {
	return len(slices.DeleteFunc(slices.Clone(m.requests), func(request emulator.Request) bool { return !match(request) }))
}

func (m measurement) limited() int {
	return m.count(func(request emulator.Request) bool { return request.Status == http.StatusTooManyRequests })
}

func (s testbed) run(args ...string) measurement {
	if s.err != nil {
		return measurement{}
	}
	s.fly.ResetRequests()
	command, started := s.workspace.Command(s.ctx, args...), time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		s.ok(fmt.Errorf("%q: %w\n%s", args, err, output[max(0, len(output)-2000):]))
		return measurement{}
	}
	return measurement{wall: time.Since(started), requests: s.fly.Requests(), peakMB: peakMB(command.ProcessState)}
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
	plans := make([]measurement, runs)
	for i := range plans {
		plans[i] = s.run("plan", "-detailed-exitcode")
	}
	slices.SortFunc(plans, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	return plans[runs/2]
}

func ratio[N time.Duration | int64](measured, floor N) float64 {
	return float64(measured) / float64(max(floor, 1))
}

// report prints a row of the table. A floor of zero means that there is none.
func (b *bench) report(work string, m measurement, floor time.Duration, target string, met bool) {
	if b.err != nil {
		return
	}
	floorText, verdict := "", "no"
	if floor > 0 {
		floorText = fmt.Sprintf("%.2f s (%.2f times)", floor.Seconds(), ratio(m.wall, floor))
	}
	if met {
		verdict = "yes"
	}
	fmt.Printf("| %s | %.2f s | %s | %d | %d | %d MB | %s | %s |\n", work, m.wall.Seconds(), floorText, len(m.requests), m.limited(), m.peakMB, target, verdict)
}
