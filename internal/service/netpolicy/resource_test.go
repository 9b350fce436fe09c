package netpolicy_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	address = "fly_network_policy.p"
	all     = `{ all = true }`
	workers = `{ machines = ["m2", "m1"], metadata = { role = "worker" } }`
	web     = `[{ direction = "egress", ports = [{ protocol = "tcp", port = 443 }, { protocol = "tcp", port = 80 }] }]`
)

func config(selector, rules string) string {
	const block = "resource \"fly_network_policy\" \"p\" {\napp = \"$APP\"\nname = \"out\"\nselector = %s\nrules = %s\n}\n"
	return fmt.Sprintf(block, selector, rules)
}

func bothAnswers(t *testing.T, test func(*testing.T, *acctest.Env, *acctest.InProcess)) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env := acctest.Emulated(t, options)
		_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
		env.Must(err)
		test(t, env, env.InProcess())
	})
}

func TestThePlanSaysWhatAChangeCloses(t *testing.T) {
	bothAnswers(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		warnings := strings.Join(tf.Must(config(all, web)).PlanWarnings, " ")
		acctest.WantText(t, warnings, "One rule closes the rest of its direction", "all egress except tcp 443, tcp 80", "udp 53", "restart")
		acctest.WantNoText(t, warnings, "ingress")

		const regrouped = `[
{ action = "allow", direction = "egress", ports = [{ protocol = "tcp", port = 80 }] },
{ direction = "egress", ports = [{ protocol = "tcp", port = 443 }] },
]`
		env.WantNoWrites(func() { acctest.WantEqual(t, "warnings", len(tf.Must(config(all, regrouped)).Warnings), 0) })
		acctest.WantText(t, strings.Join(tf.Must(config(workers, web)).PlanWarnings, " "), "restart")
		acctest.WantText(t, strings.Join(tf.Must("").PlanWarnings, " "), "restart")
	})
}

func TestAnImportHasNothingToChangeAndDriftIsUndone(t *testing.T) {
	bothAnswers(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(config(workers, web))
		applied := acctest.Only(t, env.Fly.NetworkPolicies(env.App))
		second := env.InProcess()
		second.MustImport(address, "$APP,"+applied.ID)
		second.WantPlan(config(workers, web), nil)

		env.Change(http.MethodPost, "/apps/$APP/network_policies", fmt.Sprintf(`{"id": %q, "name": "out", "selector": {"all": true},
"rules": [{"action": "allow", "direction": "ingress", "ports": [{"protocol": "udp", "port": 1}]}]}`, applied.ID))
		second.MustDo(config(workers, web), acctest.Actions{address: driver.Update})
		acctest.WantEqual(t, "policies", env.Fly.NetworkPolicies(env.App), []emulator.NetworkPolicy{applied})
	})
}

func TestAnotherPolicyOfTheNameIsLeftAlone(t *testing.T) {
	bothAnswers(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		var theirs emulator.NetworkPolicy
		var struck atomic.Bool
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if !request.IsWrite() || struck.Swap(true) {
				return nil
			}
			theirs, _ = env.Fly.SeedNetworkPolicy(env.App, emulator.NetworkPolicy{Name: "out"})
			return &emulator.Fault{Kind: emulator.FaultDrop}
		})
		// It appears while the first create is lost, and is there before the second.
		tf.MustFail(config(all, web), "already exists")
		tf.MustFail(config(all, web), "already exists", env.App+","+theirs.ID)
		acctest.WantEqual(t, "policies", env.Fly.NetworkPolicies(env.App), []emulator.NetworkPolicy{theirs})
		acctest.WantEqual(t, "resources in state", len(tf.State), 0)
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	for selector, want := range map[string]string{
		`{}`:                               "selects no machine",
		`{ all = false }`:                  "selects no machine",
		`{ all = true, machines = ["m"] }`: "Remove either",
		`{ machines = [] }`:                "at least 1",
		`{ machines = [""] }`:              "at least 1",
		`{ metadata = { a = null } }`:      "null",
	} {
		tf.MustRefuse(config(selector, web), want)
	}
	for rules, want := range map[string]string{
		`[]`:                                               "at least 1",
		`[null]`:                                           "null",
		`[{ direction = "egress", ports = [] }]`:           "at least 1",
		strings.Replace(web, "egress", "out", 1):           "ingress",
		strings.Replace(web, "tcp", "icmp", 1):             "udp",
		strings.Replace(web, "443", "65536", 1):            "65535",
		strings.Replace(web, "{", `{ action = "deny",`, 1): "allow",
	} {
		tf.MustRefuse(config(all, rules), want)
	}
}

func TestAnAppIsNotReplacedOverItsPolicy(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	text := acctest.AppOnly + strings.Replace(config(all, web), `"$APP"`, "fly_app.a.name", 1)
	tf.Must(text)
	_, err := tf.ApplyReplacing(t.Context(), env.Config(text), "fly_app.a")
	acctest.WantText(t, fmt.Sprint(err), "the network policy out")
}
