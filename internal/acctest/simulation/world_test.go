package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
	app           = "shop"
	bootTime      = 2 * time.Second
	latency       = 80 * time.Millisecond
	healthTimeout = 40 * time.Second
	deployTimeout = 20 * time.Minute
	// outageLength is longer than a lease.
	outageLength = 22 * time.Second
)

// world is the emulator, and the runs that have deployed to it.
type world struct {
	sequence
	fly     *emulator.Server
	subject *subject
	began   time.Time
	// leftAlone holds the counts that the group which scale omits must keep. Only flyctl changes them.
	leftAlone map[string]int
	// mostWorkersOfFlyctl is the largest number of workers that a command of flyctl has left.
	mostWorkersOfFlyctl int

	mu           sync.Mutex
	runs         []*run
	log          []string
	brokenImages []string
	// outageEnds is when the API answers again.
	outageEnds time.Time
}

// run is one apply, with a token and a network connection of its own.
type run struct {
	world  *world
	token  string
	wanted wanted
	step   step
	cancel context.CancelFunc

	requests atomic.Int64
	killed   atomic.Bool
	// disturbed is set if somebody else changed the fleet's config or machines while it ran.
	disturbed    atomic.Bool
	began, ended time.Time
	err          error

	mu sync.Mutex
	// lists holds the times at which it asked for a list of machines that was then answered.
	lists []time.Time
}

// RoundTrip sends a request, unless the run is dead or the API is down.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	r.world.mu.Lock()
	down := time.Now().Before(r.world.outageEnds)
	r.world.mu.Unlock()
	if down || r.killed.Load() {
		return nil, errors.New("connection refused")
	}
	if r.requests.Add(1) == int64(r.step.KillAt) {
		// The request has left, and takes effect.
		defer r.cancel()
		r.killed.Store(!r.step.Interrupt)
		r.world.logf("%s is cut off at %s %s", r.token, request.Method, request.URL.Path)
	}
	sent := time.Now()
	response, err := r.world.fly.Transport().RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, "/machines") {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lists = append(r.lists, sent)
	}
	return response, err
}

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, w.stamp(time.Now())+fmt.Sprintf(format, args...))
}

func (w *world) stamp(at time.Time) string { return fmt.Sprintf("%09.3f ", at.Sub(w.began).Seconds()) }

// result is what one sequence came to.
type result struct {
	broken             *brokenRule
	log                string
	applies, succeeded int64
}

// play runs a sequence. It must be called inside a synctest bubble.
func play(ctx context.Context, s sequence) (result result) {
	options := emulator.Options{InMemory: true, BootTime: bootTime, Latency: latency, RateLimits: s.Shape.Limits}
	if s.Shape.OtherAnswers {
		options.Quirks, options.PageSize = emulator.OtherAnswers(), 3
	}
	if s.Shape.SlowPull {
		options.PullTime = healthTimeout + 10*time.Second
	}
	server, err := emulator.Start(options)
	must(err)
	defer server.Close()
	_, err = server.SeedApp(emulator.App{Name: app})
	must(err)
	w := &world{sequence: s, fly: server, began: time.Now(), leftAlone: s.firstCounts()}
	w.subject = newSubject(w)

	result.broken = w.converge(ctx, s.First)
	for _, step := range s.Steps {
		if result.broken != nil {
			break
		}
		r := w.applyWithEvents(ctx, step)
		if result.applies++; r.err == nil {
			result.succeeded++
		}
		result.broken = w.judge()
	}
	if result.broken == nil {
		w.endFaults()
		result.broken = w.converge(ctx, s.Final)
	}
	if result.broken != nil {
		result.log = w.story()
	}
	return result
}

// must is for the steps of the simulation itself, which cannot fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (w *world) newRun(step step) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &run{world: w, token: fmt.Sprintf("run-%d.", len(w.runs)), wanted: w.withCountsLeftAlone(step.Wanted), step: step, began: time.Now()}
	w.runs = append(w.runs, r)
	return r
}

func (w *world) apply(ctx context.Context, r *run, s *subject) {
	ctx, r.cancel = context.WithCancel(ctx)
	defer r.cancel()
	w.logf("%s begins", r.token)
	if r.err = s.apply(ctx, r); r.killed.Load() {
		r.err = errors.New("killed")
	}
	r.ended = time.Now()
	w.logf("%s ends: %v", r.token, r.err)
	time.Sleep(time.Millisecond) // What happens next must not count as part of this run.
}

func (w *world) applyWithEvents(ctx context.Context, step step) *run {
	for _, e := range step.Events {
		if e.After == 0 {
			w.happen(e)
			w.fly.Settle()
		}
	}
	if step.FaultRate > 0 {
		w.fly.SetFaults(emulator.Storm(w.Seed, step.FaultRate))
		defer w.fly.SetFaults(nil)
	}
	r, ended := w.newRun(step), make(chan struct{})
	var others sync.WaitGroup
	for _, e := range step.Events {
		if e.After == 0 {
			continue
		}
		copied := w.subject.clone()
		others.Go(func() {
			select {
			case <-ended:
				return
			case <-time.After(e.After):
			}
			if e.Kind != secondRun {
				if w.happen(e); e.Kind == flyUpdate || e.Kind == loseHost {
					r.disturbed.Store(true)
				}
				return
			}
			other := step.Wanted
			other.Image = []string{other.Image, "app:7"}[e.Machine%2]
			second := w.newRun(stepOf(other))
			r.disturbed.Store(true)
			second.disturbed.Store(true)
			w.apply(ctx, second, copied)
		})
	}
	w.apply(ctx, r, w.subject)
	close(ended)
	others.Wait()
	return r
}

func stepOf(wanted wanted) step { return step{Wanted: wanted} }

// happen makes an event happen, if it can in the machine's present state.
func (w *world) happen(e event) {
	machines := w.fly.Machines(app)
	if len(machines) == 0 {
		return
	}
	m := machines[e.Machine%len(machines)]
	path := "/v1/apps/" + app + "/machines/" + m.ID
	// People and flyctl cannot change a machine that is leased.
	leased := slices.ContainsFunc(w.fly.Leases(), func(lease emulator.Lease) bool { return lease.MachineID == m.ID })
	w.logf("%s: %s", e.Kind, m.ID)
	switch e.Kind {
	case crash:
		_ = w.fly.ExitMachine(app, m.ID, 1)
	case breakImage:
		image := strings.Split(m.Image, "@")[0] + "@" + m.ImageDigest
		w.fly.BreakImage(image, "emulator/crash")
		w.mu.Lock()
		w.brokenImages = append(w.brokenImages, image)
		w.mu.Unlock()
		if e.Machine%2 == 0 {
			_ = w.fly.ExitMachine(app, m.ID, 1)
		}
	case stopByUser:
		if !leased {
			w.fly.Do(http.MethodPost, path+"/stop", nil)
		}
	case autostop:
		_ = w.fly.Autostop(app, m.ID)
	case autostopAll:
		for _, each := range machines {
			_ = w.fly.Autostop(app, each.ID)
		}
	case autostart:
		_ = w.fly.Autostart(app, m.ID)
	case fillHost:
		_ = w.fly.SetHostFull(app, m.ID, true)
	case disableHost:
		_ = w.fly.SetHostDisabled(app, m.ID, true)
	case loseHost:
		_ = w.fly.SetHostUnreachable(app, m.ID, true)
	case migrate:
		if m.State == "started" || m.State == "stopped" {
			_ = w.fly.MigrateMachine(app, m.ID, "")
		}
	case flyUpdate:
		var config fly.Config
		must(json.Unmarshal(m.Config, &config))
		config.SetEnv("V", "flyctl")
		body, err := json.Marshal(fly.MachineRequest{Config: config, SkipLaunch: m.State != "started"})
		if must(err); !leased {
			w.fly.Do(http.MethodPost, path, body)
		}
	case flyDeploy, flyBlueGreen, flyScale, flySecrets:
		w.runFlyctl(e)
	case outage:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.outageEnds = time.Now().Add(outageLength)
	case secondRun:
		// applyWithEvents starts it.
	}
}

func (w *world) endFaults() {
	w.logf("the faults end")
	time.Sleep(time.Until(w.outageEnds))
	for _, image := range w.brokenImages {
		w.fly.BreakImage(image, "")
	}
	w.fly.RepairHosts(app)
	w.fly.Settle()
	if w.Shape.Subject != rollout {
		return
	}
	// A rollout cannot revive a machine whose own resource has no change, so its owner does.
	for _, m := range w.fly.Machines(app) {
		if state := w.replay(time.Now(), nil)[m.ID]; !m.Healthy && !state.idle && m.Metadata[machine.RoleKey] == "" {
			w.fly.Do(http.MethodPost, "/v1/apps/"+app+"/machines/"+m.ID+"/restart", nil)
		}
	}
	w.fly.Settle()
}

// converge applies a good configuration without faults, and checks the third rule.
func (w *world) converge(ctx context.Context, wanted wanted) *brokenRule {
	r := w.newRun(stepOf(wanted))
	if w.apply(ctx, r, w.subject); r.err != nil {
		return breaks(3, "a good configuration failed: %v", r.err)
	}
	if broken := w.judge(); broken != nil {
		return broken
	}
	if changes, err := w.subject.plan(ctx, w.newRun(stepOf(wanted))); changes != "" || err != nil {
		return breaks(3, "the plan after it is not empty: %s %v", changes, err)
	}
	for _, m := range w.fly.Machines(app) {
		if role := m.Metadata[machine.RoleKey]; role != "" || m.Cordoned {
			return breaks(3, "%s is left with the role %q, or cordoned", m.ID, role)
		}
	}
	if leases := w.fly.Leases(); len(leases) > 0 && !slices.ContainsFunc(w.runs, func(earlier *run) bool {
		return time.Since(earlier.ended) < time.Minute && earlier != r && !earlier.ended.IsZero()
	}) {
		return breaks(3, "the lease on %s is left", leases[0].MachineID)
	}
	return w.judgeWorkers(wanted)
}

func describe(e emulator.MachineEvent) string {
	text := machineState{MachineEvent: e}.group() + " " + e.Region
	if e.Standby {
		text += " standby"
	}
	if e.Unreachable {
		text += " unreachable"
	}
	return text
}

// story returns the log of the sequence, with the emulator's history merged in.
func (w *world) story() string {
	lines := slices.Clone(w.log)
	for _, e := range w.fly.History(app) {
		lines = append(lines, fmt.Sprintf("%s   %s %s %s serving=%t role=%q image=%.13s env=%s secret=%s (%s %s)", w.stamp(e.Time),
			e.MachineID, describe(e), e.State, e.Serving, e.Metadata[machine.RoleKey], e.ImageDigest, e.Env["V"], e.Secrets["S"], e.Cause, e.Authorization))
	}
	const stampLength = 9
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:stampLength], b[:stampLength]) })
	return strings.Join(lines, "\n")
}
