package secrets_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestAccDeposedSecretsLeaveTheLiveOnesSet(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	config := func(precondition string) string {
		return acctest.InApp("fly_secrets", "s", `values = { KEY = "value" }`) +
			acctest.AppWithNginx("min_secrets_version = fly_secrets.s.version\nlifecycle {\ncreate_before_destroy = true\n"+precondition+"\n}")
	}
	cli.Configure(config("")).Apply()
	// The version is not known until apply, so this fails between the create of the new secrets and the destroy of the old.
	const failsMidway = "precondition {\ncondition = fly_secrets.s.version < 0\nerror_message = \"Stopped midway.\"\n}"
	cli.Configure(config(failsMidway)).MustFail("apply", "-auto-approve", "-replace=fly_secrets.s")
	acctest.WantText(t, cli.Read("terraform.tfstate"), `"deposed"`)

	cli.Configure(config("")).Apply()
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"KEY": "value"})
	acctest.WantNoText(t, cli.Read("terraform.tfstate"), `"deposed"`)
	cli.Configure(acctest.AppOnly).Apply()
	acctest.WantEqual(t, "secrets after their resource is removed", len(env.Fly.Secrets(env.App)), 0)
}

func TestAccPlanShowsOnlyTheDigestThatChanges(t *testing.T) {
	_, cli := acctest.StartCLI(t)
	config := func(b string) string {
		return acctest.AppOnly + acctest.InApp("fly_secrets", "s", `values = { A = "1", B = "`+b+`", C = "3", D = "4" }`)
	}
	cli.Configure(config("2")).Apply()
	output := cli.Configure(config("two")).Apply()
	acctest.WantNoText(t, output, `"A" =`, `"C" =`, `"D" =`)
	acctest.WantText(t, output, `~ "B" =`, "3 unchanged elements hidden")
}
