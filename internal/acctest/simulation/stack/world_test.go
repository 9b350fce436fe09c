package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// pause is the time between two things that a person does. It outlasts a lease.
const pause = 30 * time.Second

// world is the emulator, the user's workspace, and what the user knows.
type world struct {
	ctx       context.Context
	random    *rand.Rand
	fly       *emulator.Server
	workspace *driver.Workspace
	story     []string

	// config is what the user has now, and applied what the last success had.
	config, applied config
	// replaced holds the addresses that the next apply is told to replace.
	replaced []string
	// protected holds the addresses that a success has left with deletion protection.
	protected map[string]bool
	// hasTakenOverURL is set until the next success, once the attachment has been imported or a write of it has been cut off.
	// The user has then asked for a write that is still to be made.
	hasTakenOverURL bool
	lastError       error
	// owesSecrets is set if the last apply left a machine without a secret, and wasImportedWithoutSecrets if an import found one so.
	owesSecrets, wasImportedWithoutSecrets bool
	// successes and failures count the applies.
	successes, failures int
}

func (w *world) log(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

// play runs the sequence of a seed, and returns the first rule that it breaks. It must be called inside a synctest bubble.
func play(ctx context.Context, seed uint64) (*world, error) {
	w := &world{ctx: ctx, random: rand.New(rand.NewPCG(seed, 0)), workspace: &driver.Workspace{Parallelism: 10}, protected: map[string]bool{}}
	options := emulator.Options{InMemory: true, BootTime: 2 * time.Second, Latency: 80 * time.Millisecond}
	if w.oneIn(3) {
		w.log("the emulator gives its other answers")
		options.Quirks = emulator.OtherAnswers()
	}
	var err error
	if w.fly, err = emulator.Start(options); err != nil {
		return w, err
	}
	defer w.fly.Close()
	if _, err := w.fly.SeedApp(emulator.App{Name: app}); err != nil {
		return w, err
	}
	w.config = config{Image: "app:1", Secret: "value-0", User: "web", PasswordVersion: 1, IsPooled: true, Sleeps: w.oneIn(3), IsProtected: !w.oneIn(4)}
	w.chooseWiring()
	w.applied = w.config

	if err := w.apply(&run{}); err != nil {
		return w, err
	}
	for range 3 + w.random.IntN(3) {
		if err := w.step(); err != nil {
			return w, err
		}
	}
	return w, w.finish()
}

func (w *world) step() error {
	if w.oneIn(4) {
		w.followAdvice()
	}
	r := &run{acts: pick(w, 1, 1, 1, 2, 2, 3)}
	for range r.acts {
		act := w.pickAct()
		w.log("%s", act.name)
		act.do(w)
		time.Sleep(pause)
	}
	switch w.random.IntN(8) {
	case 0, 1:
		r.cutAt, r.kills = int64(1+w.random.IntN(pick(w, 3, 8))), w.oneIn(2)
	case 2:
		r.hasFaults = true
	}
	return w.apply(r)
}

// finish checks that a user who follows the advice gets to a stack that works.
func (w *world) finish() error {
	const applies = 3
	var r *run
	for range applies {
		w.followAdvice()
		r = &run{}
		if err := w.apply(r); err != nil {
			return err
		}
		if r.err == nil && len(r.result.Actions) == 0 {
			return r.checkEverySecretIsThere()
		}
	}
	if r.err != nil && w.hasLostKeys() {
		return nil // Fly shows a bucket's keys only once, and the error says how to go on without them.
	}
	return errors.Join(fmt.Errorf("after %d applies, the plan is %v", applies, r.result.Actions), r.err)
}

func (w *world) hasLostKeys() bool {
	return w.contents().bucket != "" && w.workspace.Attr(bucketAddress, "environment."+keyName) == ""
}

// run is one apply.
type run struct {
	world *world
	// acts counts what was done before it.
	acts int
	// cutAt is the number of the write after which it is interrupted or, with kills, killed.
	cutAt     int64
	kills     bool
	hasFaults bool

	cancel context.CancelFunc
	writes atomic.Int64
	isCut  atomic.Bool

	before, after contents
	result        driver.Result
	err           error
}

func (r *run) newProvider() (tfprotov6.ProviderServer, func()) {
	variables := workbench.EmulatorEnv(r.world.fly)
	p := provider.New("test")
	p.Transport, p.Getenv = r, func(name string) string { return variables[name] }
	return p.Server(), p.Close
}

// RoundTrip sends a request, unless the run is dead. The write at which it is cut off takes effect.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.isCut.Load() && r.kills {
		return nil, errors.New("killed")
	}
	response, err := r.world.fly.Transport().RoundTrip(request)
	isWrite := request.Method != http.MethodGet && strings.HasPrefix(request.URL.Path, "/v1/") && !strings.HasSuffix(request.URL.Path, "/lease")
	if isWrite && r.writes.Add(1) == r.cutAt {
		r.world.log("  it is cut off after %s %s; killed: %t", request.Method, request.URL.Path, r.kills)
		r.isCut.Store(true)
		r.cancel()
	}
	return response, err
}

// apply runs Terraform and judges it. A killed run writes no state.
func (w *world) apply(r *run) error {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	r.world, r.cancel, r.before = w, cancel, w.contents()
	w.log("APPLY %+v, replacing %v; faults: %t", w.config, w.replaced, r.hasFaults)
	if r.hasFaults {
		w.fly.SetFaults(emulator.Storm(w.random.Uint64(), 0.15))
	}
	saved := maps.Clone(w.workspace.State)
	w.workspace.NewProvider = r.newProvider
	r.result, r.err = w.workspace.ApplyReplacing(ctx, w.config.hcl(), w.replaced...)
	if r.isCut.Load() && r.kills {
		w.workspace.State, r.err = saved, errors.New("killed")
	}
	w.log("  plan: %v\n  ends: %v", r.result.Actions, r.err)
	w.fly.SetFaults(nil)
	time.Sleep(pause)

	r.after = w.contents()
	broken := r.judge()
	w.replaced, w.owesSecrets = nil, w.lacksAnySecret()
	if w.lastError = r.err; r.err != nil {
		isCutOff := r.isCut.Load() || r.hasFaults
		w.hasTakenOverURL = w.hasTakenOverURL || isCutOff && r.result.Actions[attachmentAddress] != ""
		w.failures++
		return broken
	}
	w.successes++
	w.applied, w.hasTakenOverURL = w.config, false
	for _, address := range []string{clusterAddress, databaseAddress, bucketAddress} {
		w.protected[address] = w.config.IsProtected
	}
	return errors.Join(broken, w.writeRows())
}
