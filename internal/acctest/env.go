// Package acctest runs the provider's acceptance tests against the emulator or,
// on request, against the real Fly.io.
package acctest

import (
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/conformance"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// liveVariable is the environment variable that makes the tests that use Anywhere run on the real Fly.io.
const liveVariable = "FLY_ACC_LIVE"

// IsLive reports whether the tests are to use the real Fly.io.
func IsLive() bool { return os.Getenv(liveVariable) == "1" }

// Env is the environment that one test runs against: an emulator or the real Fly.io.
type Env struct {
	t testing.TB
	// Fly is nil in a live run.
	Fly *emulator.Server
	// App is a name for the test's app. In a configuration, $APP stands for it.
	App string
	// Variables are the provider's environment.
	Variables map[string]string
	// Timing is for a provider in the test's own process.
	Timing     fly.Timing
	isInMemory bool
}

// FastTiming returns pauses that are short enough to suit the emulator.
func FastTiming() fly.Timing {
	return fly.Timing{
		RetryMin: time.Millisecond, RetryMax: 20 * time.Millisecond, RateLimitGap: 10 * time.Millisecond,
		Poll: 10 * time.Millisecond, RefusalBackoffMax: 40 * time.Millisecond, LongPoll: time.Second,
		LeaseTTL: 2 * time.Second, Drain: 10 * time.Millisecond, BuildHealth: 500 * time.Millisecond,
		CertificateCheckMin: 40 * time.Millisecond, CertificateCheckMax: 6 * time.Second,
		OptionalLookup: 500 * time.Millisecond, ListCacheTTL: 6 * time.Second,
		Lag: Faster(fly.DefaultTiming().Lag, 30), Windows: Faster(fly.DefaultTiming().Windows, 10),
	}
}

// Faster divides every duration of a fly.Lag or fly.Windows by a factor.
func Faster[Durations fly.Lag | fly.Windows](durations Durations, factor int64) Durations {
	for _, field := range reflect.ValueOf(&durations).Elem().Fields() {
		field.SetInt(field.Int() / factor)
	}
	return durations
}

// Anywhere returns the environment for a test that can also run on the real Fly.io. Such a test must
// use Get and Send, because Env.Fly is nil in a live run.
func Anywhere(t testing.TB, options emulator.Options) *Env {
	t.Helper()
	if !IsLive() {
		// There is one such test for each resource, so together they are the cases of one.
		if !sample.Has(t) {
			t.Skip("not in the sample; run make test SAMPLE=")
		}
		return Emulated(t, options)
	}
	if options.Quirks != (emulator.Quirks{}) {
		t.Skip("the emulator's quirks cannot be set on the real Fly.io")
	}
	account, err := live.NewAccount(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	return &Env{t: t, App: live.Prefix + lifecycle.NewID(), Variables: account.Variables, Timing: fly.DefaultTiming()}
}

// AcceptsTerms reports whether a test may agree to the terms of Fly's partners. On the real Fly.io, only the user can say so.
func (e *Env) AcceptsTerms() bool {
	return e.Account().IsEmulated() || os.Getenv("FLY_ACC_ACCEPT_TERMS") == "1"
}

// Emulated returns the environment for a test that needs the emulator. A live run skips the test. If
// FLY_SPEC_DIR is set, every request is checked against Fly's API descriptions in that folder.
func Emulated(t testing.TB, options emulator.Options) *Env {
	t.Helper()
	if IsLive() {
		t.Skip("needs the emulator")
	}
	checker, err := conformance.Load()
	if err != nil {
		t.Fatal(err)
	}
	var violations sync.Map
	if hook := options.OnRequest; checker != nil {
		options.OnRequest = func(request emulator.Request) {
			if err := checker.Check(request); err != nil {
				violations.Store(err.Error(), true)
			}
			if hook != nil {
				hook(request)
			}
		}
	}
	server, err := emulator.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Close()
		for violation := range violations.Range {
			t.Errorf("a request departs from Fly's API: %s", violation)
		}
	})
	return &Env{t: t, Fly: server, App: live.Prefix + lifecycle.NewID(), Variables: workbench.EmulatorEnv(server), Timing: FastTiming(), isInMemory: options.InMemory}
}

// BothAnswers runs a test twice in parallel: with the emulator's default behaviour, and with its
// alternative behaviour wherever Fly's real behaviour is uncertain. A sample has one of the two.
func BothAnswers(t *testing.T, test func(t *testing.T, options emulator.Options)) {
	t.Parallel()
	options := map[string]emulator.Options{"usual": {}, "other": {Quirks: emulator.OtherAnswers(), PageSize: 2}}
	for _, name := range sample.Of(t, []string{"usual", "other"}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, options[name])
		})
	}
}

// NewProvider starts a provider in this process, and returns it with a function that closes it.
func (e *Env) NewProvider() (tfprotov6.ProviderServer, func()) {
	p := provider.New("test")
	p.Timing, p.Getenv = e.Timing, func(name string) string { return e.Variables[name] }
	if e.isInMemory {
		p.Transport = e.Fly.Transport()
	}
	return p.Server(), p.Close
}

// Config fills in $APP, and adds a provider block with a short crash_watch unless the text has its own.
func (e *Env) Config(text string) string {
	if e.Fly != nil && !strings.Contains(text, `provider "fly"`) {
		text += "\nprovider \"fly\" {\n  crash_watch = \"100ms\"\n}\n"
	}
	return e.expand(text)
}

func (e *Env) expand(text string) string { return strings.ReplaceAll(text, "$APP", e.App) }

// Must fails the test on an error.
func (e *Env) Must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// Writes lists the routes of the writes since the emulator's log was last reset.
func (e *Env) Writes() []string {
	var routes []string
	for _, request := range e.Fly.Requests() {
		if request.IsWrite() {
			routes = append(routes, request.Route)
		}
	}
	return routes
}

// WantNothingLeft fails the test if the emulator holds anything.
func (e *Env) WantNothingLeft() {
	e.t.Helper()
	e.Fly.Settle()
	if left := e.Fly.Leftovers(); len(left) > 0 {
		e.t.Errorf("left behind: %q", left)
	}
}

// WantText fails the test unless the text has every part. It ignores how a CLI wraps lines.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(strings.ReplaceAll(text, "│", " ")), " ")
	for _, part := range parts {
		if !strings.Contains(flat, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}
