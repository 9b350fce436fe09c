package faults_test

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// wrongToken is a token that lacks the needed access, with the text that the error must contain.
type wrongToken struct {
	name  string
	grant emulator.Grant
	cause string
}

var wrongTokens = []wrongToken{
	{"expired", emulator.Grant{Expired: true}, "Fly does not accept the token: it is expired"},
	{"read-only", emulator.Grant{ReadOnly: true}, "It may be read-only"},
	{"other-org", emulator.Grant{Org: "rivals"}, "belong to another organization"},
}

func wantStateKept(t *testing.T, got, want map[string]driver.Object) {
	t.Helper()
	for address, was := range want {
		if now, kept := got[address]; !kept || !now.Value.RawEquals(was.Value) || now.Tainted {
			t.Errorf("%s changed in state: %#v, was %#v", address, now.Value, was.Value)
		}
	}
	if len(got) != len(want) {
		t.Errorf("state has %d objects, and had %d", len(got), len(want))
	}
}

// TestAWrongTokenChangesNothing swaps the token before each phase of each scenario. It also swaps it
// at the phase's first write, as if the token were revoked during the run.
func TestAWrongTokenChangesNothing(t *testing.T) {
	t.Parallel()
	runAll(t, sample.Of(t, transitions(t)), func(t *testing.T, s *transition) {
		env, w := s.setUp(t)
		token := env.Variables["FLY_API_TOKEN"]
		if s.from != "" {
			apply(t, env, w, settings+s.from) // A first refresh may fill in what a create's reply lacks.
		}
		state, before := maps.Clone(w.State), takeSnapshot(env)
		// The organization is set explicitly, because another organization's token could otherwise create the app in its own.
		env.Variables["FLY_ORG"] = "personal"
		for _, wrong := range wrongTokens {
			if wrong.grant.ReadOnly && s.from == s.to {
				env.Fly.AddToken(token, wrong.grant)
				w.WantPlan(settings+s.to, nil)
				continue
			}
			env.Fly.AddToken(token, wrong.grant)
			wantCause(t, env, w, s, wrong)
			if s.from != s.to && !wrong.grant.ReadOnly {
				env.Fly.AddToken(token, emulator.Grant{})
				env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
					if request.IsWrite() {
						env.Fly.AddToken(token, wrong.grant)
					}
					return nil
				})
				wantCause(t, env, w, s, wrong)
				env.Fly.SetFaults(nil)
			}
			wantStateKept(t, w.State, state)
		}
		env.Fly.AddToken(token, emulator.Grant{})
		w.WantPlan(settings+s.from, nil)
		if after := takeSnapshot(env); !reflect.DeepEqual(after, before) {
			t.Errorf("Fly holds %v, and held %v", after, before)
		}
	})
}

func wantCause(t *testing.T, env *acctest.Env, w *acctest.InProcess, s *transition, wrong wrongToken) {
	t.Helper()
	_, err := w.Apply(t.Context(), env.Config(settings+s.to))
	if err == nil {
		t.Fatalf("the %s token was enough", wrong.name)
	}
	// For a new app, the error is about the organization that the token cannot see.
	if wrong.grant.Org == "" || !strings.Contains(err.Error(), "use a token of that organization") {
		acctest.WantText(t, err.Error(), wrong.cause)
	}
}

func TestADeployTokenManagesItsAppWithNoOrganizationWideCall(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := withApp(t, options)
		env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{App: env.App})
		w := env.InProcess()
		for _, config := range stackPhases() {
			_, children, _ := strings.Cut(config, "}\n")
			w.Must(settings + strings.ReplaceAll(children, "fly_app.app.name", `"$APP"`))
			wantAllTracked(t, env, trackedBy(w))
		}
		w.Must("")
		wantAllTracked(t, env, nil)
		for _, request := range env.Fly.Requests() {
			// A plan does without the list of regions if the token may not read it.
			isAboutApp := strings.Contains(request.Route, " /v1/apps/{app}") || request.Route == "CanPerformBlueGreen"
			if !isAboutApp && request.Route != "GET /v1/platform/regions" {
				t.Errorf("%s is not about the one app", request.Route)
			}
		}
	})
}
