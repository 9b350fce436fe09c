package machine

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// deafTo returns the Fly of an API that reads only some of the states that a wait names.
// If none is left it waits for "destroyed", which does not come.
func deafTo(read func(states []string) []string) roundTripHook {
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		query := request.URL.Query()
		if query.Has("state") {
			query["state"] = append(read(query["state"]), "destroyed")
			request = request.Clone(request.Context())
			request.URL.RawQuery = query.Encode()
		}
		return next.RoundTrip(request)
	}
}

func withoutSettled(states []string) []string {
	return slices.DeleteFunc(states, func(state string) bool { return state == "settled" })
}

var apisWithoutSettled = map[string]roundTripHook{
	"settled matches nothing":      deafTo(withoutSettled),
	"only the first state is read": deafTo(func(states []string) []string { return withoutSettled(states[:1]) }),
}

func (w world) createStandby(watched fly.Machine) (fly.Machine, error) {
	config := fly.Config{"image": "nginx"}
	config.SetStandbys(watched.ID)
	return w.create(fly.MachineRequest{Name: "standby", Config: config, SkipLaunch: true}, fly.StateStopped)
}

func TestALifeNeedsNoAnswerToAWaitForSettled(t *testing.T) {
	for name, hook := range apisWithoutSettled {
		t.Run(name, func(t *testing.T) {
			simulate(t, emulator.Options{}, hook, func(w world) {
				var machine fly.Machine
				w.costs("a create", 3, 2*bootTime, func() (err error) {
					machine, err = w.create(fly.MachineRequest{Name: "web", Config: fly.Config{"image": "nginx"}}, fly.StateStarted)
					return err
				})
				w.costs("an update", 6, 2*bootTime, func() error {
					leased, err := w.Lease(w.ctx, appName, machine.ID)
					if err != nil {
						return err
					}
					defer leased.Release(w.ctx)
					change := Change{Config: fly.Config{"image": "caddy"}, Run: true, Health: Health{WaitFor: WaitStarted}}
					return errors.Join(leased.Send(w.ctx, change), leased.Verify(w.ctx, change))
				})
				w.costs("the create of a standby", 3, 2*bootTime, func() error {
					_, err := w.createStandby(machine)
					return err
				})
				w.costs("a destroy", 6, 2*bootTime, func() error {
					_, err := w.Destroy(w.ctx, appName, machine.ID)
					return err
				})
			})
		})
	}
}

func TestAStandbyRestsInCreatedThoughNoWaitSaysSo(t *testing.T) {
	for name, hook := range apisWithoutSettled {
		t.Run(name, func(t *testing.T) {
			simulate(t, emulator.Options{Quirks: emulator.Quirks{SkipLaunchRestsCreated: true}}, hook, func(w world) {
				watched := w.seed("started", `{"image":"nginx"}`)
				var standby fly.Machine
				w.costs("the create", 5, 20*time.Second, func() (err error) {
					standby, err = w.createStandby(watched)
					return err
				})
				w.costs("a later stop", 8, 5*time.Second, func() error {
					_, err := w.MoveTo(w.ctx, appName, standby.ID, fly.StateStopped)
					return err
				})
			})
		})
	}
}

func TestAStandbysSlowPullIsAwaitedIfSettledIsAnswered(t *testing.T) {
	simulate(t, emulator.Options{PullTime: 2 * time.Minute}, nil, func(w world) {
		standby, err := w.createStandby(w.seed("started", `{"image":"nginx"}`))
		if err != nil || standby.State != fly.StateStopped {
			w.t.Errorf("got the state %s and the error %v", standby.State, err)
		}
	})
}
