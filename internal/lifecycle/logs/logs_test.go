package logs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const exited = "Main child exited normally with code: 1"

// launch is years away from the clock of the tests, so that nothing can depend on the two agreeing.
var launch = time.Date(1990, 1, 1, 0, 0, 0, 0, time.UTC)

func at(second int) time.Time { return launch.Add(time.Duration(second) * time.Second) }

// written returns lines that are a second apart.
func written(from int, messages ...string) (lines []fly.LogLine) {
	for i, message := range messages {
		lines = append(lines, fly.LogLine{MachineID: "m", Time: at(from + i), Message: message})
	}
	return lines
}

// fakeAPI pages through lines as Fly does.
type fakeAPI struct {
	*fly.Client
	lines   []fly.LogLine
	arrival time.Time
	hangs   bool
	now     fly.Machine
	nowErr  error
}

func newAPI(lines ...[]fly.LogLine) *fakeAPI {
	return &fakeAPI{Client: fly.New(fly.Options{}), lines: slices.Concat(lines...)}
}

func (f *fakeAPI) ListLogs(ctx context.Context, _, _ string, after time.Time) ([]fly.LogLine, error) {
	if f.hangs {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	lines := slices.DeleteFunc(slices.Clone(f.lines), func(line fly.LogLine) bool { return time.Now().Before(f.arrival) || !line.Time.After(after) })
	if after.IsZero() {
		return lines[max(0, len(lines)-100):], nil
	}
	return lines[:min(len(lines), 100)], nil
}

func (f *fakeAPI) GetMachine(context.Context, string, string) (fly.Machine, error) {
	return f.now, f.nowErr
}

func (*fakeAPI) HasSecrets(context.Context, string) (bool, error) { return false, nil }

func (f *fakeAPI) rollBackAt(second int) *fakeAPI {
	f.now = fly.Machine{InstanceID: "restored", Events: []fly.Event{{Type: fly.EventLaunch, Timestamp: at(second).UnixMilli()}}}
	return f
}

func crash() *machine.Failure {
	return &machine.Failure{App: "a", Machine: fly.Machine{ID: "m"}, Since: launch, HasExited: true}
}

func wantQuote(ctx context.Context, t *testing.T, q *Quoter, err error, wantWait time.Duration, want ...string) {
	t.Helper()
	started := time.Now()
	_, quote, _ := strings.Cut(strings.Join(q.Quote(ctx, err), ""), "\n\n  ")
	if quote != strings.Join(want, "\n  ") {
		t.Errorf("quoted %q, want %q", quote, want)
	}
	if waited := time.Since(started); waited != wantWait {
		t.Errorf("waited %s, want %s", waited, wantWait)
	}
}

func TestOnlyTheFailedBootIsQuoted(t *testing.T) {
	boot := written(0, "one", "two", exited)
	restored := func(count int) []fly.LogLine { return written(10, slices.Repeat([]string{"restored"}, count)...) }
	for _, count := range []int{1, 99, 250} {
		t.Run(fmt.Sprint(count, " lines of the rollback"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api := newAPI(written(-5, "earlier"), boot, restored(count)).rollBackAt(10)
				wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), crash(), 0, "one", "two", exited)
			})
		})
	}
	t.Run("a rollback cannot be ruled out", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			api := newAPI(boot, restored(1))
			api.nowErr = fake.Status(http.StatusInternalServerError, "broken")
			wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), crash(), 0)
		})
	})
	t.Run("a restart stops the former process first", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			api, failure := newAPI(written(0, "shutting down", "Main child exited normally with code: 0", "one", "two", exited)), crash()
			failure.Started = at(3)
			wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), failure, 0, "one", "two", exited)
		})
	})
	t.Run("a rollback stops the next try", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			api := newAPI(boot, written(5, "one", "Main child exited normally with code: 0"), restored(1)).rollBackAt(10)
			wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), crash(), 0, "one", "two", exited)
		})
	})
	t.Run("the lines begin with the exit of an earlier try", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			api := newAPI(written(0, exited, "one"))
			wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), crash(), 0, exited, "one")
		})
	})
	t.Run("the machine is gone", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			api := newAPI(boot)
			api.nowErr = fake.Status(http.StatusNotFound, "machine not found")
			wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 2}), crash(), 0, "two", exited)
		})
	})
}

func TestLateLinesAreAwaitedAfterTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newAPI(written(0, exited))
		api.arrival = time.Now().Add(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), 0)
		defer cancel()
		wantQuote(ctx, t, New(api, fake.Policy(), Options{Lines: 20}), crash(), time.Second, exited)
	})
}

func TestCtrlCEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newAPI()
		api.hangs = true
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		wantQuote(ctx, t, New(api, fake.Policy(), Options{Lines: 20}), crash(), time.Second)
	})
}

func TestManyFailuresWaitInVainOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := newAPI(written(0, exited))
		api.hangs = true
		q := New(api, fake.Policy(), Options{Lines: 20})
		wantQuote(t.Context(), t, q, errors.Join(slices.Repeat([]error{crash()}, 50)...), fake.Policy().Windows.Logs)
		wantQuote(t.Context(), t, q, crash(), 0)

		api.hangs = false
		time.Sleep(time.Minute)
		wantQuote(t.Context(), t, q, crash(), 0, exited)
	})
}

func TestVariablesAreMaskedUnlessShortOrFlyctls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := crash()
		failure.Machine.Config = fly.Config{}
		for name, value := range map[string]string{
			"DB_PW": "s3cr3t-9", "PIN": "4815162342", "API_KEY": "abc123",
			"PORT": "8080", "FLY_PROCESS_GROUP": "background-worker",
		} {
			failure.Machine.Config.SetEnv(name, value)
		}
		const harmless = "8080 background-worker"
		api := newAPI(written(0, "s3cr3t-9 4815162342 abc123", harmless, exited))
		wantQuote(t.Context(), t, New(api, fake.Policy(), Options{Lines: 20}), failure, 0, "[redacted] [redacted] [redacted]", harmless, exited)
	})
}
