package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const logsRoute = "GET /api/v1/apps/{app}/logs"

func deploymentOf(image, file string) string {
	return acctest.AppOnly + acctest.InApp("fly_deployment", "d", fmt.Sprintf("image = %q\nconfig = %q\nha = false", image, "primary_region = \"ams\"\n"+file))
}

// startWithLogs leaves the lines time to arrive even on a busy computer. A quote ends as soon as they have.
func startWithLogs(t *testing.T, options emulator.Options) (*acctest.Env, *acctest.InProcess) {
	env := acctest.Emulated(t, options)
	env.Timing.Windows.Logs = 10 * time.Second
	return env, env.InProcess()
}

func failureOf(t *testing.T, env *acctest.Env, tf *acctest.InProcess, config string) string {
	t.Helper()
	_, err := tf.Apply(t.Context(), env.Config(config))
	if err == nil {
		t.Fatal("the apply succeeded")
	}
	return err.Error()
}

func TestEachKindOfFailureQuotesItsMachine(t *testing.T) {
	t.Parallel()
	const checked = "[deploy]\nwait_timeout = \"500ms\"\n[checks.up]\ntype = \"tcp\"\nport = 80\n"
	group := func(image string) string {
		return acctest.AppOnly + acctest.InApp("fly_machine_group", "g", fmt.Sprintf("name = \"web\"\nregions = { ams = 2 }\nstrategy = \"immediate\"\nimage = %q", image))
	}
	lone := func(image string) string {
		return acctest.AppWithMachine(fmt.Sprintf("image = %q\nrollout = { group = \"a\" }", image))
	}
	for name, c := range map[string]struct{ before, config, want string }{
		"new machine":     {"", lone("emulator/crash"), "Error: this process always fails"},
		"rollout":         {lone("good"), lone("emulator/oom"), "Out of memory"},
		"group":           {group("good"), group("emulator/exit-0"), "exited normally with code: 0"},
		"check":           {deploymentOf("good", checked), deploymentOf("emulator/unhealthy", checked), "every request with 503"},
		"release command": {"", deploymentOf("next", "[deploy]\nrelease_command = \"migrate false\"\n"), "migrate false"},
		"release timeout": {"", deploymentOf("next", "[deploy]\nrelease_command = \"sleep 9\"\nrelease_command_timeout = \"200ms\"\n"), "sleep 9"},
		"machine check":   {deploymentOf("good", ""), deploymentOf("next", "[[machine_checks]]\ncommand = [\"smoke\", \"false\"]\n"), "smoke false"},
	} {
		t.Run(name, func(t *testing.T) {
			acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
				env, tf := startWithLogs(t, options)
				env.Fly.SetBootOutput("good", slices.Repeat([]string{"a line of the former version"}, 150)...)
				tf.Must(c.before)
				_, quote, _ := strings.Cut(failureOf(t, env, tf, c.config), "The last lines of machine ")
				acctest.WantText(t, quote, c.want)
				acctest.WantNoText(t, quote, "former version", "\x1b")
			})
		})
	}
}

func TestQuotedLinesAreMaskedAndCounted(t *testing.T) {
	t.Parallel()
	env, tf := startWithLogs(t, emulator.Options{})
	earlier := acctest.AppOnly + acctest.InApp("fly_secrets", "old", `values = { OLD = "unchanged-value" }`)
	tf.Must(earlier)
	env.Fly.SetBootOutput("emulator/crash", "one line too many", "new $NEW", "OLD=$OLD", "env $API_KEY $MODE")
	text := failureOf(t, env, tf, earlier+acctest.InApp("fly_secrets", "new", `values = { NEW = "changed-value" }`)+
		acctest.InApp("fly_machine", "m", `region = "ams"
image = "emulator/crash"
restart = { policy = "no" }
env = { API_KEY = "abc123", MODE = "production" }
min_secrets_version = fly_secrets.new.version`)+`provider "fly" { failure_log_lines = 5 }`)
	acctest.WantText(t, text, "crashed with exit code 1", "new [redacted] OLD=[redacted] env [redacted] production Error:")
	acctest.WantNoText(t, text, "changed-value", "one line too many")
}

func TestLogsNeverReplaceTheError(t *testing.T) {
	t.Parallel()
	crash := acctest.AppWithMachine(`image = "emulator/crash"`)
	for _, kind := range []emulator.FaultKind{emulator.Fault500, emulator.FaultNoAnswer} {
		env := acctest.Emulated(t, emulator.Options{})
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != logsRoute {
				return nil
			}
			return &emulator.Fault{Kind: kind}
		})
		text := failureOf(t, env, env.InProcess(), crash)
		acctest.WantText(t, text, "crashed with exit code 1", "fly logs")
		acctest.WantNoText(t, text, "last lines", "status.flyio.net")
	}

	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{LogsRefuseDeployTokens: true}})
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{App: env.App})
	const lone = "resource \"fly_machine\" \"m\" {\napp = \"$APP\"\nregion = \"ams\"\nimage = \"emulator/crash\"\n}\n"
	acctest.WantNoText(t, failureOf(t, env, env.InProcess(), lone), "last lines", "token")

	env.Fly.ResetRequests()
	failureOf(t, env, env.InProcess(), lone+`provider "fly" { failure_log_lines = 0 }`)
	acctest.WantEqual(t, "asked for logs", slices.ContainsFunc(env.Fly.Requests(), func(request emulator.Request) bool { return request.Route == logsRoute }), false)
}
