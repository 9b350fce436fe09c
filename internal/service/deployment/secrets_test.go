package deployment_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
)

// unwired is a deployment of two machines that has no min_secrets_version.
func unwired(image, values string) string {
	return acctest.AppOnly + acctest.InApp("fly_secrets", "s", "values = "+values) + acctest.InApp("fly_deployment", "d", `image = "`+image+`"
config     = "primary_region = 'ams'\n[http_service]\ninternal_port = 80\n[deploy]\nrelease_command = 'migrate'"
depends_on = [fly_secrets.s]`)
}

func wantSecret(t *testing.T, env *acctest.Env, value string, boots int) {
	t.Helper()
	for _, machine := range env.Fly.Machines(env.App) {
		acctest.WantEqual(t, "the secret", machine.Secrets["A"], value)
		acctest.WantEqual(t, "boots", machine.Boots, boots)
	}
}

func TestMembersThatLackASecretAreRestartedOnce(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(unwired("nginx:1", `{ A = "1", B = "1" }`))
		changed := unwired("nginx:1", `{ A = "2", B = "1" }`)
		result, err := tf.Apply(t.Context(), env.Config(changed))
		env.Must(err)
		acctest.WantText(t, strings.Join(result.Warnings, "\n"), "do not have the new secrets yet", "2 machines")

		env.Fly.Settle()
		tf.WantWarning(changed, "Machines lack secrets", "lacks A.")
		tf.MustDo(changed, acctest.Actions{"fly_deployment.d": driver.Update})
		wantSecret(t, env, "2", 2)
		acctest.WantEqual(t, "release commands", len(env.Fly.Commands(env.App)), 1)

		// A deploy takes new secrets along, and a secret that goes is no reason for one.
		tf.Must(unwired("nginx:2", `{ A = "3", B = "1" }`))
		tf.Must(unwired("nginx:2", `{ A = "3" }`))
		wantSecret(t, env, "3", 3)
	})
}

func TestSecretsThatFlyctlHasDeliveredRestartNothing(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := unwired("nginx:1", `{ A = "1" }`)
	tf.Must(config)
	for _, value := range []string{"1", "2"} {
		env.Must(flyctl.SetSecrets(env.Fly, env.App, map[string]string{"OTHER": value}))
		tf.MustDo(config, nil)
	}
	env.Change(http.MethodPost, "/apps/$APP/secrets", `{"values": {"STAGED": "1"}}`)
	tf.MustDo(config, acctest.Actions{"fly_deployment.d": driver.Update})
	for _, machine := range env.Fly.Machines(env.App) {
		acctest.WantEqual(t, "the staged secret", machine.Secrets["STAGED"], "1")
	}
}

func TestAnImportRestartsNothingForAStagedSecret(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := unwired("nginx:1", `{ A = "1" }`)
	tf.Must(config)
	env.Change(http.MethodPost, "/apps/$APP/secrets", `{"values": {"STAGED": "1"}}`)
	delete(tf.State, "fly_deployment.d")
	tf.MustImport("fly_deployment.d", env.App)
	tf.Must(config)
	wantSecret(t, env, "1", 1)
}
