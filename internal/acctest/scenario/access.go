package scenario

import (
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func tokenScenario() Scenario {
	return Scenario{
		Name: "token", Type: "fly_token",
		Identity: []Argument{app, name, {"expiry", `"175200h"`, `"1h"`}},
		Objects:  func(a Attributes) []Object { return []Object{{Key: Key("token", a.ID)}} },
		Outside:  func(env *acctest.Env, a Attributes) { env.Must(env.Fly.RevokeNamedToken(a.ID)) },
		Lives:    tokenLives,
	}
}

func tokenLives(*testing.T) []Life {
	tokens := func(expiry string) string {
		return InApp("fly_token", "app", "name = \"ci\"\nexpiry = %q", expiry) + Block("fly_token", "org", `name = "ci"`, `org = "personal"`)
	}
	return underBothAnswers([]Life{
		{Name: "token", Phases: []Phase{{"create", tokens("1h")}, {"refresh", tokens("1h")}, {"replace", tokens("2h")}, {"destroy", ""}}},
	})
}

const (
	allowHTTPS = `[{ direction = "egress", ports = [{ protocol = "tcp", port = 443 }] }]`
	allowDNS   = `[{ direction = "egress", ports = [{ protocol = "udp", port = 53 }] }]`
)

func networkPolicyScenario() Scenario {
	return Scenario{
		Name: "network_policy", Type: "fly_network_policy", Unique: []string{"name"},
		Identity: []Argument{app, name},
		Editable: Argument{"rules", allowHTTPS, allowDNS},
		Body:     "selector = { all = true }",
		Objects:  func(a Attributes) []Object { return []Object{{Key: Key("network policy", a.App, a.ID)}} },
		Outside: func(env *acctest.Env, a Attributes) {
			env.Change(http.MethodDelete, "/apps/$APP/network_policies/"+a.ID, "")
		},
		Endings: editOfWhatIsGone,
		Lives:   networkPolicyLives,
	}
}

func networkPolicyLives(*testing.T) []Life {
	policy := func(rules string) string {
		return InApp("fly_network_policy", "out", "name = \"out\"\nselector = { metadata = { role = \"web\" } }\nrules = %s", rules)
	}
	return underBothAnswers([]Life{{Name: "network_policy", Phases: []Phase{
		{"create", policy(allowHTTPS)}, {"refresh", policy(allowHTTPS)}, {"edit", policy(allowDNS)}, {"destroy", ""},
	}}})
}
