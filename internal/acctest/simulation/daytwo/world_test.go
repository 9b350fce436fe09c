package daytwo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

const (
	app = "shop"
	// lead is how long before an apply its events may begin.
	lead = 6 * time.Second
	// A scheduled run and the workspace's task take runTime. The task of another workspace outlasts any deploy.
	runTime, longRunTime = 15 * time.Second, 5 * time.Minute
	webMachines          = 3
)

// world is the emulator, the user's workspace, and all that the judge knows.
type world struct {
	sequence
	ctx       context.Context
	cancel    context.CancelFunc
	fly       *emulator.Server
	workspace *driver.Workspace
	began     time.Time
	clock     sync.WaitGroup

	mu      sync.Mutex
	log     []string
	clients int
	// dueAt holds the times at which the schedule has started a run.
	dueAt []time.Time
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func newWorld(ctx context.Context, s sequence) *world {
	options := emulator.Options{InMemory: true, BootTime: 2 * time.Second, Latency: 80 * time.Millisecond}
	if s.OtherAnswers {
		options.Quirks = emulator.OtherAnswers()
		// A killed run leaves only the record of a destroyed machine.
		options.Quirks.PruneDestroyed = false
	}
	server, err := emulator.Start(options)
	must(err)
	_, err = server.SeedApp(emulator.App{Name: app})
	must(err)
	w := &world{sequence: s, fly: server, workspace: &driver.Workspace{Parallelism: 10}, began: time.Now()}
	w.ctx, w.cancel = context.WithCancel(ctx)
	w.clock.Go(w.endCommands)
	return w
}

func (w *world) close() {
	w.cancel()
	w.clock.Wait()
	w.fly.Close()
}

// endCommands gives each command its length. The emulator's sleep would go on for ever.
func (w *world) endCommands() {
	for ; w.ctx.Err() == nil; time.Sleep(time.Second) {
		for _, c := range w.fly.Commands(app) {
			length := runTime
			if c.Env["TASK"] == "other" {
				length = longRunTime
			}
			if c.Ended.IsZero() && time.Since(c.Started) >= length {
				_ = w.fly.ExitMachine(app, c.MachineID, 0) // It may be stopping.
			}
		}
	}
}

// client is one run of Terraform, with a token and a connection of its own.
type client struct {
	world  *world
	token  string
	isDead atomic.Bool
}

func (w *world) newClient(kind string) *client {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clients++
	return &client{world: w, token: fmt.Sprint(kind, "-", w.clients, ".")}
}

func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.isDead.Load() {
		return nil, errors.New("connection refused")
	}
	return c.world.fly.Transport().RoundTrip(request)
}

func (c *client) newProvider() (tfprotov6.ProviderServer, func()) {
	variables := workbench.EmulatorEnv(c.world.fly)
	variables["FLY_API_TOKEN"] = c.token
	p := provider.New("test")
	p.Transport, p.Getenv = c, func(name string) string { return variables[name] }
	return p.Server(), p.Close
}

func (w *world) hcl(s step) string {
	flyToml := fmt.Sprintf(`primary_region = "ams"
processes = { web = "serve", worker = "work", report = "sleep 60" }
deploy = { strategy = %q, max_unavailable = 1, wait_timeout = "30s" }
[http_service]
processes = ["web"]
internal_port = 80
auto_start_machines = %t
auto_stop_machines = %[2]t
checks = [{ path = "/" }]`, w.Strategy, w.Sleeps)
	text := fmt.Sprintf("resource \"fly_deployment\" \"d\" {\napp = %q\nconfig = %q\nimage = %q\nscale = { web = { ams = %d } }\n", app, flyToml, s.Image, webMachines)
	if s.Schedule != "" {
		text += fmt.Sprintf("schedules = { report = %q }\n", s.Schedule)
	}
	return text + "}\n" + task("fly_deployment.d.app", "own", fmt.Sprint(s.Task))
}

func task(app, name, marker string) string {
	return fmt.Sprintf("resource \"fly_task\" \"t\" {\napp = %s\nname = %q\ncommand = [\"sleep\", \"60\"]\nenv = { TASK = %q }\n}\n", app, name, marker)
}

// outcome is how a step went.
type outcome struct {
	step
	began, ended time.Time
	err          error
	// besideErr is that of whatever else ran.
	besideErr error
}

func (w *world) play() error {
	for _, s := range w.Steps {
		o := w.take(s)
		if err := w.judge(o); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) take(s step) outcome {
	o := outcome{step: s, began: time.Now().Add(lead)}
	if s.FaultRate > 0 {
		w.fly.SetFaults(emulator.Storm(w.Seed, s.FaultRate))
		defer w.fly.SetFaults(nil)
	}
	var beside sync.WaitGroup
	errs := make([]error, len(s.Events))
	for i, e := range s.Events {
		beside.Go(func() {
			time.Sleep(lead + e.At)
			w.logf("%s", e.Kind)
			errs[i] = w.happen(e.Kind)
			w.logf("%s ends: %v", e.Kind, errs[i])
		})
	}
	time.Sleep(lead)

	run, saved := w.newClient("apply"), maps.Clone(w.workspace.State)
	ctx, interrupt := context.WithCancel(w.ctx)
	defer interrupt()
	if s.CutAfter > 0 {
		defer time.AfterFunc(s.CutAfter, func() {
			run.isDead.Store(s.Kills)
			interrupt()
		}).Stop()
	}
	w.logf("%s begins: %+v", run.token, s)
	w.workspace.NewProvider = run.newProvider
	_, o.err = w.workspace.Apply(ctx, w.hcl(s))
	if o.ended = time.Now(); run.isDead.Load() {
		w.workspace.State, o.err = saved, errors.New("killed")
	}
	w.logf("%s ends: %v", run.token, o.err)
	beside.Wait()
	o.besideErr = errors.Join(errs...)
	return o
}

func (w *world) happen(kind eventKind) error {
	switch kind {
	case restart:
		elsewhere := &driver.Workspace{NewProvider: w.newClient("restart").newProvider}
		return elsewhere.Invoke(w.ctx, "fly_deployment_restart", map[string]string{"app": app})
	case otherTask:
		run := w.newClient("task")
		_, err := (&driver.Workspace{NewProvider: run.newProvider}).Apply(w.ctx, task(fmt.Sprintf("%q", app), run.token, "other"))
		return err
	case scheduleIsDue:
		for _, m := range w.machinesOf("report") {
			if w.fly.RunSchedule(app, m.ID) == nil {
				w.mu.Lock()
				w.dueAt = append(w.dueAt, time.Now())
				w.mu.Unlock()
			}
		}
	case oneSleeps:
		_ = w.fly.Autostop(app, w.machinesOf("web")[0].ID) // It may be leased, or never sleep.
	}
	return nil
}

func (w *world) machinesOf(group string) []emulator.Machine {
	return slices.DeleteFunc(w.fly.Machines(app), func(m emulator.Machine) bool { return m.Metadata["fly_process_group"] != group })
}

func (w *world) stamp(at time.Time) string { return fmt.Sprintf("%09.3f", at.Sub(w.began).Seconds()) }

func (w *world) logf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log = append(w.log, w.stamp(time.Now())+" "+fmt.Sprintf(format, args...))
}

// story returns the log, with the emulator's history merged in.
func (w *world) story() string {
	story := slices.Clone(w.log)
	for _, e := range w.fly.History(app) {
		story = append(story, fmt.Sprintf("%s     %s %s can-serve=%t leased=%t %s (%s %s)",
			w.stamp(e.Time), e.Name, e.State, e.CanServe, e.Leased, e.Metadata["terraform_group_role"], e.Cause, e.Authorization))
	}
	length := len(w.stamp(w.began))
	slices.SortStableFunc(story, func(a, b string) int { return strings.Compare(a[:length], b[:length]) })
	return fmt.Sprintf("%s, sleeps: %t, other answers: %t\n%s", w.Strategy, w.Sleeps, w.OtherAnswers, strings.Join(story, "\n"))
}
