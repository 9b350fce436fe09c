package secrets_test

import (
	"archive/zip"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func withSecrets(arguments string) string {
	return acctest.AppWithNginx("min_secrets_version = fly_secrets.s.version") + acctest.InApp("fly_secrets", "s", arguments)
}

func TestSecretsRestartTheirMachineWhenAndOnlyWhenTheyChange(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		other := func(value string) string {
			return acctest.InApp("fly_secrets", "other", `values = { OTHER = "`+value+`" }`)
		}
		rolls := acctest.Actions{"fly_secrets.s": driver.Update, acctest.MachineAddress: driver.Update}
		w.Must(withSecrets(`values = { A = "1", B = "two\nlines" }`) + other("x"))
		acctest.WantEqual(t, "B at boot", env.OnlyMachine().Secrets["B"], "two\nlines")

		env.Change(http.MethodPost, "/apps/$APP/secrets", `{"values": {"FLYCTL": "z"}}`)
		w.MustDo(withSecrets(`values = { A = "1", B = "two\nlines" }`)+other("y"), acctest.Actions{"fly_secrets.other": driver.Update})
		env.WantNoWrites(func() {
			w.Must(withSecrets("values = { A = \"1\", B = \"two\\nlines\" }\ntimeouts {\nupdate = \"1h\"\n}") + other("y"))
		})
		acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 1)

		config := withSecrets(`values = { A = "2" }`) + other("y")
		env.Fly.ResetRequests()
		w.MustDo(config, rolls)
		acctest.WantEqual(t, "bulk calls", strings.Count(strings.Join(env.Writes(), "\n"), "secrets"), 1)
		acctest.WantEqual(t, "secrets at boot", env.OnlyMachine().Secrets, map[string]string{"A": "2", "OTHER": "y", "FLYCTL": "z"})

		for _, outside := range []string{`{"values": {"A": "outside"}}`, `{"values": {"A": null}}`} {
			env.Change(http.MethodPost, "/apps/$APP/secrets", outside)
			acctest.WantText(t, strings.Join(w.MustDo(config, rolls).Warnings, "\n"), `["A"] changed or went away`)
			acctest.WantEqual(t, "A", env.Fly.Secrets(env.App)["A"], "2")
		}
		w.Must(acctest.AppOnly)
		acctest.WantEqual(t, "what is left", env.Fly.Secrets(env.App), map[string]string{"FLYCTL": "z"})
	})
}

func TestWriteOnlySecretsFollowTheirVersionAndNames(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	writeOnly := func(values, version string) string {
		return withSecrets("values_wo = " + values + "\nvalues_wo_version = " + version)
	}
	w.Must(withSecrets(`values = { A = "1" }`))
	w.Must(writeOnly(`{ A = "1" }`, "1"))
	w.MustDo(writeOnly(`{ A = "unseen" }`, "1"), nil)
	w.Must(writeOnly(`{ A = "1" }`, "2"))
	acctest.WantEqual(t, "boots while no value changed", env.OnlyMachine().Boots, 1)
	w.Must(writeOnly(`{ B = "2" }`, "2"))
	acctest.WantEqual(t, "secrets at boot", env.OnlyMachine().Secrets, map[string]string{"B": "2"})

	w.MustRefuse(withSecrets(`values_wo = { A = "1" }`), "values_wo_version")
	w.MustRefuse(withSecrets(""), "values_wo")
	w.MustRefuse(withSecrets(`values = { "my-key" = "1" }`), `"my-key"`, "underscores")
}

func TestAccMainWriteOnlyValuesAreInNoPlanStateOrLog(t *testing.T) {
	t.Parallel()
	const secret, token = "s3cr3t-4f9a1c", "fm2_t0k3n9d8e7f" //nolint:gosec // The test makes them up, and then searches for them.
	env := acctest.Emulated(t, emulator.Options{})
	fullchain, key := acctest.SelfSignedCertificate(t, "example.com", 1)
	env.Variables["FLY_API_TOKEN"] = token
	cli := env.CLI().Needs("1.11.0", "1.11.0").Configure(acctest.AppOnly + `
variable "secret" { ephemeral = true }
variable "key" { ephemeral = true }
` + acctest.InApp("fly_secrets", "s", "values_wo = { A = \"${var.secret}\\né\" }\nvalues_wo_version = 1") +
		acctest.InApp("fly_cert", "c", "hostname = \"example.com\"\nprivate_key_wo = var.key\nfullchain = "+strconv.Quote(fullchain)))
	cli.Env = append(cli.Env, "TF_VAR_secret="+secret, "TF_VAR_key="+key, "TF_LOG=TRACE", "TF_LOG_PATH="+filepath.Join(cli.Dir, "log"))

	places := map[string]string{"plan output": cli.Must("plan", "-out=plan"), "plan JSON": cli.Must("show", "-json", "plan"), "apply output": cli.Apply("plan")}
	places["state"], places["log"] = cli.Read("terraform.tfstate"), cli.Read("log")
	archive, err := zip.OpenReader(filepath.Join(cli.Dir, "plan"))
	env.Must(err)
	defer archive.Close()
	for _, file := range archive.File {
		reader, err := file.Open()
		env.Must(err)
		content, err := io.ReadAll(reader)
		env.Must(err)
		places["the plan's "+file.Name] = string(content)
	}
	acctest.WantText(t, places["log"], "Fly API call")
	for place, content := range places {
		for _, hidden := range []string{secret, token, strings.Split(key, "\n")[1]} {
			if strings.Contains(content, hidden) {
				t.Errorf("%s holds %q", place, hidden)
			}
		}
	}
	acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["A"], secret+"\né")
	acctest.WantEqual(t, "the key", acctest.Only(t, env.Fly.Certificates(env.App)).PrivateKey, key)
}

func TestSecretThatPassesToAnotherResourceIsKept(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	holding := func(first, second string) string {
		return acctest.AppOnly + acctest.InApp("fly_secrets", "first", "values = "+first) + acctest.InApp("fly_secrets", "second", "values = "+second)
	}
	w.Must(holding(`{ A = "1" }`, `{ B = "2", C = "3" }`))
	w.Must(holding(`{ A = "1", B = "2" }`, `{ C = "3" }`))
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"A": "1", "B": "2", "C": "3"})
}

func TestAccSecretsSurviveCreateBeforeDestroy(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	cli := env.CLI().Configure(acctest.AppOnly + acctest.InApp("fly_secrets", "s", "values = { A = \"1\" }\nlifecycle {\ncreate_before_destroy = true\n}"))
	cli.Apply()
	cli.Apply("-replace=fly_secrets.s")
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"A": "1"})
}

func TestAccWriteOnlyValueThatTurnsOutNull(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.11.0", "1.11.0").Configure(acctest.AppOnly + acctest.InApp("fly_secrets", "s", "values_wo = { X = \"x\" }\nvalues_wo_version = 1")).Apply()
	cli.Configure(acctest.AppOnly + "resource \"terraform_data\" \"t\" {}\n" +
		acctest.InApp("fly_secrets", "s", "values_wo = { X = \"y\", Y = terraform_data.t.id == \"\" ? \"y\" : null }\nvalues_wo_version = 2")).Apply()
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"X": "y"})
}

func TestAKeyHasOneOwner(t *testing.T) {
	both := func(first, second string) string {
		return acctest.AppOnly + acctest.InApp("fly_secrets", "first", "values = "+first) + acctest.InApp("fly_secrets", "second", "values = "+second)
	}
	for name, mended := range map[string]string{
		"the first drops it":  both(`{ X = "x" }`, `{ A = "1" }`),
		"the second drops it": both(`{ A = "1" }`, `{ X = "x" }`),
		"the second goes":     acctest.AppOnly + acctest.InApp("fly_secrets", "first", `values = { A = "1", X = "x" }`),
	} {
		t.Run(name, func(t *testing.T) {
			env, w := acctest.StartInProcess(t)
			w.MustRefuse(both(`{ A = "1" }`, `{ A = "2" }`), `["A"]`, "Remove it from one")

			// Earlier versions let two resources have one key.
			w.Must(acctest.AppOnly + acctest.InApp("fly_secrets", "first", `values = { A = "1" }`))
			first := w.State["fly_secrets.first"]
			delete(w.State, "fly_secrets.first")
			w.Must(acctest.AppOnly + acctest.InApp("fly_secrets", "second", `values = { A = "1" }`))
			w.State["fly_secrets.first"] = first
			w.MustRefuse(both(`{ A = "1" }`, `{ A = "1" }`), "Remove it from one")

			w.Must(mended)
			acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"A": "1", "X": "x"})
		})
	}
}

func TestAReplacedRedisLeavesNoDeadPasswordInAMachine(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	config := acctest.AppWithNginx("depends_on = [fly_secrets.s]") + acctest.InApp("fly_secrets", "s", "values = { REDIS_URL = fly_redis.r.url }") + `
resource "fly_redis" "r" {
  name                = "cache"
  region              = "ams"
  accept_terms        = true
  deletion_protection = false
}`
	w.Must(config)
	for i, replaced := range [][]string{{"fly_redis.r"}, {"fly_redis.r", "fly_secrets.s"}} {
		_, err := w.ApplyReplacing(t.Context(), env.Config(config), replaced...)
		env.Must(err)
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "the password works", env.Fly.PasswordWorks(machine.Secrets["REDIS_URL"]), true)
		acctest.WantEqual(t, "boots", machine.Boots, 2+i)
	}
	w.WantPlan(config, nil)
}

func TestAReplacementRemovesOnlyTheKeysThatGo(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppOnly + acctest.InApp("fly_secrets", "s", `values = { A = "1", B = "2" }`))
	w.Taint("fly_secrets.s", true)
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.Contains(string(request.Body), `"new"`) {
			return &emulator.Fault{Kind: emulator.Fault500}
		}
		return nil
	})
	w.MustFail(acctest.AppOnly + acctest.InApp("fly_secrets", "s", `values = { A = "new" }`))
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"A": "1"})
}

func TestARevertJustAfterCtrlCSetsTheSecretAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(withSecrets(`values = { A = "1" }`))
		w.ApplyUntil(withSecrets(`values = { A = "2" }`), acctest.Interruption{At: emulator.Request.IsWrite})
		env.Await("the write to take effect", func() bool { return env.Fly.Secrets(env.App)["A"] == "2" })
		w.Must(withSecrets(`values = { A = "1" }`))
		acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["A"], "1")
		w.WantPlan(withSecrets(`values = { A = "1" }`), nil)
	})
}
