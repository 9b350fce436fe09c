package deployment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// cliWithConfig returns a real CLI whose deployment has an expression as its config.
func cliWithConfig(t *testing.T, format, expression string) (*acctest.Env, *acctest.CLI) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	return env, env.CLI().Configure(fmt.Sprintf(`resource "fly_deployment" "d" {
  app            = "$APP"
  image          = "nginx:1.27"
  primary_region = "ams"
  ha             = false
  config_format  = %q
  config         = %s
}`, format, expression))
}

func numberedLines(pattern string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, pattern+"\n", i)
	}
	return text.String()
}

func TestAccErrorsQuoteNothingOfASensitiveConfig(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for name, tc := range map[string]struct{ format, text, want string }{
		"it ends in .json": {"yaml", "env:\n  TOKEN: " + secret + "\n\tmachine_config: m.json", "not valid YAML: line "},
		"it is a path":     {"toml", secret + "/fly.toml", "not its path"},
		"an alias":         {"yaml", "env:\n  TOKEN: *" + secret, "line 2, column 10: the alias has no anchor"},
		"a wrong value":    {"toml", "deploy.strategy = '" + secret + "'", "deploy.strategy must be"},
		"Fly would refuse": {"toml", "kill_signal = '" + secret + "'", "kill_signal must be one of"},
		"an absent file":   {"toml", "files = [{ guest_path = '/a', local_path = '" + secret + "' }]", "local_path in entry 1 of files"},
	} {
		t.Run(name, func(t *testing.T) {
			env, cli := cliWithConfig(t, tc.format, `sensitive(file("config"))`)
			env.Must(cli.Write("config", tc.text))
			output := cli.MustFail("plan")
			acctest.WantText(t, output, tc.want)
			if strings.Contains(output, secret) {
				t.Errorf("the error quotes a value:\n%s", output)
			}
		})
	}
}

func TestAccLimitsCountTheExpandedSize(t *testing.T) {
	t.Parallel()
	const largeFile = "files = [{ guest_path = '/a', local_path = 'large' }]\n[processes]\n"
	aliased := "env:\n  A: &a " + strings.Repeat("x", 100_000) + "\nexperimental:\n  cmd: [" + strings.Repeat("*a,", 4000) + "]"
	for name, tc := range map[string]struct{ format, text, want string }{
		"an aliased string":   {"yaml", aliased, "more than 1 MB with its aliases expanded"},
		"100,000 keys":        {"toml", "[env]\n" + numberedLines("K%d=1", 100_000), "more than 20000 keys"},
		"450,000 dots":        {"toml", strings.Repeat("a.", 450_000) + "a = 1", "more than 100 deep"},
		"a file in 50 groups": {"toml", largeFile + numberedLines("g%d = 'run'", 50), "more than 16 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			env, cli := cliWithConfig(t, tc.format, `file("config")`)
			env.Must(cli.Write("config", tc.text))
			env.Must(cli.Write("large", strings.Repeat("x", 3_900_000)))
			acctest.WantText(t, cli.MustFail("plan"), tc.want)
		})
	}
}

func TestAccNoBreakSpaceIsNamed(t *testing.T) {
	env, cli := cliWithConfig(t, "toml", `file("config")`)
	// The one in the comment does no harm.
	env.Must(cli.Write("config", "# The\u00a0shop\n[env]\nMODE\u00a0= 'a'\n"))
	acctest.WantText(t, cli.MustFail("plan"), "not valid TOML: line 3 has a no-break space")
	env.Must(cli.Write("config", "[env]\nMODE =\u00a0'a'\n"))
	acctest.WantText(t, cli.MustFail("plan"), "not valid TOML: line 2 has a no-break space")
}

func TestAccJSONNumberInEnvKeepsItsDigits(t *testing.T) {
	env, cli := cliWithConfig(t, "json", "jsonencode({ env = { MAX = 1000000, ID = 9007199254740993, RATE = 0.00001 } })")
	cli.Apply()
	var config fly.Config
	env.Must(config.UnmarshalJSON(env.OnlyMachine().Config))
	got := config.Env()
	acctest.WantEqual(t, "env", []string{got["MAX"], got["ID"], got["RATE"]}, []string{"1000000", "9007199254740993", "0.00001"})
	cli.WantEmptyPlan()
}
