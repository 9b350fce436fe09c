package machine

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// slowRequest is so long that a short process has ended before the request after its start arrives.
const slowRequest = 600 * time.Millisecond

// laggingReads repeats the first reply that showed a machine to every read of it, until some time after that reply.
func laggingReads(lag time.Duration) roundTripHook {
	var first []byte
	var until time.Time
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		isCreate := request.Method == http.MethodPost && path.Base(request.URL.Path) == "machines"
		isRead := request.Method == http.MethodGet && path.Base(path.Dir(request.URL.Path)) == "machines"
		if err != nil || !isCreate && !isRead {
			return response, err
		}
		if first == nil {
			first, until = orPanic(io.ReadAll(response.Body)), time.Now().Add(lag)
		}
		if time.Now().Before(until) {
			response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(first)), int64(len(first))
		}
		return response, nil
	}
}

func (w world) wantBoots(want int) {
	w.t.Helper()
	w.fly.Settle()
	if boots := w.fly.AllMachines(appName)[0].Boots; boots != want {
		w.t.Errorf("the machine booted %d times, want %d", boots, want)
	}
}

func TestAStartRunsAShortCommandOnce(t *testing.T) {
	for name, test := range map[string]struct {
		command  string
		isAbrupt bool
		lag      time.Duration
		err      string
	}{
		"refused":                           {"true", true, time.Millisecond, ""},
		"refused, and reads lag":            {"true", true, 5 * time.Second, ""},
		"refused, and the command fails":    {"false", true, 5 * time.Second, "crashed with exit code 1"},
		"refused, and the exit never shows": {"true", true, time.Hour, "Fly has not said how"},
		"accepted, and reads lag":           {"true", false, 5 * time.Second, ""},
	} {
		t.Run(name, func(t *testing.T) {
			options := emulator.Options{Latency: slowRequest, Quirks: emulator.Quirks{QuickExitRefusesStart: test.isAbrupt}}
			simulate(t, options, laggingReads(test.lag), func(w world) {
				job := w.seed("stopped", `{"image":"rails","restart":{"policy":"no"},"init":{"cmd":["`+test.command+`"]}}`)
				_, err := w.MoveTo(w.ctx, appName, job.ID, fly.StateStarted)
				w.wantError(err, test.err)
				w.wantBoots(1)
			})
		})
	}
}

func TestANewJobIsNotStartedBecauseAReadLags(t *testing.T) {
	simulate(t, emulator.Options{Latency: slowRequest}, laggingReads(3*time.Second), func(w world) {
		config := fly.Config{"image": "emulator/exit-0"}
		_, err := w.create(fly.MachineRequest{Name: "job", Config: config}, fly.StateStarted)
		w.wantError(err, "")
		w.wantBoots(1)
	})
}

func TestAMachineThatIsStartingIsStoppedBeforeItIsDestroyed(t *testing.T) {
	simulate(t, emulator.Options{}, nil, func(w world) {
		booting := w.seed("stopped", `{"image":"nginx"}`)
		w.fly.Do(http.MethodPost, "/v1/apps/"+appName+"/machines/"+booting.ID+"/start", nil)
		_, err := w.Destroy(w.ctx, appName, booting.ID)
		w.wantError(err, "")
		if !slices.ContainsFunc(w.fly.History(appName), func(event emulator.MachineEvent) bool { return event.State == "stopping" }) {
			t.Error("the machine was killed without being asked to stop")
		}
	})
}
