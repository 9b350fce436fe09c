package provider_test

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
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

func TestOutputOfAnAppWithSecretsIsNotQuotedByDefault(t *testing.T) {
	t.Parallel()
	//nolint:gosec // G101: the secrets are made up.
	const secrets = `values = { KEY = "sk live 4815162342", PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----" }`
	const checked = "[deploy]\nwait_timeout = \"500ms\"\n[checks.up]\ntype = \"tcp\"\nport = 80\n"
	encoded := base64.StdEncoding.EncodeToString([]byte("api:sk live 4815162342"))
	for name, c := range map[string]struct{ image, file, cause string }{
		"crash":           {"emulator/crash", "", "crashed with exit code 1"},
		"check":           {"emulator/unhealthy", checked, "check up is critical"},
		"release command": {"next", "[deploy]\nrelease_command = \"migrate false\"\n", "crashed with exit code 1"},
		"machine check":   {"next", "[[machine_checks]]\ncommand = [\"smoke\", \"false\"]\n", "crashed with exit code 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env, tf := startWithLogs(t, emulator.Options{})
			env.Fly.SetBootOutput(c.image, "Invalid API key: $KEY", "$PEM", "KEY:\t$KEY", "Basic "+encoded)
			config := func(image, file string) string {
				wired := strings.Replace(deploymentOf(image, file), "ha = false", "ha = false\nmin_secrets_version = fly_secrets.s.version", 1)
				return wired + acctest.InApp("fly_secrets", "s", secrets)
			}
			tf.Must(config("good", ""))

			// Neither try writes the secrets, so the provider does not know their values.
			for range 2 {
				text := failureOf(t, env, tf, config(c.image, c.file))
				acctest.WantNoText(t, text, "4815162342", "MIIEvQ", encoded, "Invalid API key", "never becomes healthy")
				acctest.WantText(t, text, c.cause, "has secrets", "fly logs -a "+env.App+" -i ", "failure_log_lines")
			}
		})
	}
}

func TestOutputIsNotQuotedUnlessTheAppIsKnownToHaveNoSecrets(t *testing.T) {
	t.Parallel()
	env, tf := startWithLogs(t, emulator.Options{})
	var text string
	env.WhileFailing("GET /v1/apps/{app}/secrets", func() { text = failureOf(t, env, tf, acctest.AppWithMachine(`image = "emulator/crash"`)) })
	acctest.WantText(t, text, "may have secrets", "fly logs -a "+env.App+" -i "+env.OnlyMachine().ID, "failure_log_lines")
	acctest.WantNoText(t, text, "always fails")
}

func TestOutputOfAFailingCheckIsQuotedForAnAppWithoutSecrets(t *testing.T) {
	t.Parallel()
	env, tf := startWithLogs(t, emulator.Options{})
	config := deploymentOf("emulator/unhealthy", "[deploy]\nwait_timeout = \"500ms\"\n[checks.up]\ntype = \"tcp\"\nport = 80\n")
	acctest.WantText(t, failureOf(t, env, tf, config), "check up is critical", "up: 503 Service Unavailable")
}

func TestQuotedLinesAreMaskedAndCounted(t *testing.T) {
	t.Parallel()
	env, tf := startWithLogs(t, emulator.Options{})
	earlier := acctest.AppOnly + acctest.InApp("fly_secrets", "old", `values = { OLD = "unchanged-value" }`)
	tf.Must(earlier)
	env.Fly.SetBootOutput("emulator/crash", "one line too many", "new $NEW", "starting", "env $API_KEY $PORT")
	text := failureOf(t, env, tf, earlier+acctest.InApp("fly_secrets", "new", `values = { NEW = "changed-value" }`)+
		acctest.InApp("fly_machine", "m", `region = "ams"
image = "emulator/crash"
restart = { policy = "no" }
env = { API_KEY = "abc123", PORT = "8080" }
min_secrets_version = fly_secrets.new.version`)+`provider "fly" { failure_log_lines = 5 }`)
	acctest.WantText(t, text, "crashed with exit code 1", "new [redacted] starting env [redacted] 8080 Error:")
	acctest.WantNoText(t, text, "changed-value", "one line too many")
}

func TestAReplacedSecretIsStillMasked(t *testing.T) {
	t.Parallel()
	env, tf := startWithLogs(t, emulator.Options{})
	secret := func(value string) string {
		return acctest.AppOnly + acctest.InApp("fly_secrets", "s", fmt.Sprintf("values = { A = %q }", value))
	}
	tf.Must(secret("former-value"))
	env.Fly.SetBootOutput("emulator/crash", "cached former-value")
	text := failureOf(t, env, tf, secret("present-value")+acctest.InApp("fly_machine", "m", `region = "ams"
image = "emulator/crash"
min_secrets_version = fly_secrets.s.version`)+`provider "fly" { failure_log_lines = 20 }`)
	acctest.WantText(t, text, "cached [redacted]")
}

func TestAccActionsQuoteTheirOwnBoot(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	//nolint:gosec // G101: the password is made up.
	const seeded = `{"image":"shop","restart":{"policy":"no"},"env":{"DB":"postgres://me:a-password@db"}}`
	machine, err := env.Fly.SeedMachine(env.App, emulator.Machine{Config: []byte(seeded)})
	env.Must(err)
	env.Fly.BreakImage("shop", "emulator/crash")
	long := strings.Repeat("a line that is wider than the terminal ", 4) + "ends"
	env.Fly.SetBootOutput("shop", long, "wrong password a-password")
	config := ""
	for _, verb := range []string{"restart", "start"} {
		config += fmt.Sprintf("action \"fly_machine_%s\" \"it\" {\nconfig {\napp = \"$APP\"\nmachine_id = %q\n}\n}\n", verb, machine.ID)
	}
	cli := env.CLI().Needs("1.14.0", "").Configure(config)
	cli.Env = append(cli.Env, "TF_LOG_PROVIDER=trace", "TF_LOG_PATH="+filepath.Join(cli.Dir, "log"))

	for _, verb := range []string{"restart", "start"} {
		text := cli.MustFail("apply", "-auto-approve", "-invoke=action.fly_machine_"+verb+".it")
		// The process that a restart stops exits with 0.
		acctest.WantNoText(t, text, "with code: 0", "a-password")
		acctest.WantText(t, text, "this process always fails")
		if !strings.Contains(text, long) {
			t.Errorf("the long line was wrapped:\n%s", text)
		}
		env.Fly.Settle()
	}
	acctest.WantText(t, cli.Read("log"), "/logs")
	acctest.WantNoText(t, cli.Read("log"), "a-password")
}

func TestLogsNeverReplaceTheError(t *testing.T) {
	t.Parallel()
	crash := acctest.AppWithMachine(`image = "emulator/crash"`)
	for _, kind := range []emulator.FaultKind{emulator.Fault500, emulator.FaultNoAnswer, emulator.FaultMalformed} {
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
