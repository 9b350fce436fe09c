package addon_test

import (
	"fmt"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	environment = bucketAddress + ".environment"
	missingKeys = "keys are not in state"
)

func secretsFrom(values string) string {
	return acctest.AppOnly + acctest.InApp("fly_secrets", "s", "values = "+values)
}

func TestAccMainAnImportedBucketCannotTakeTheKeysFromTheApp(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	config := func(values string) string {
		return "resource \"fly_tigris_bucket\" \"b\" {\nname = \"shop\"\n}\n" + secretsFrom(values)
	}
	cli.Configure(config(environment)).Apply()
	made, secrets := acctest.Only(t, env.Fly.AddOns()), env.Fly.Secrets(env.App)
	cli.Must("state", "rm", bucketAddress)
	cli.Must("import", bucketAddress, made.ID)
	cli.WantEmptyPlan("-target", bucketAddress)

	for _, values := range []string{
		environment,
		fmt.Sprintf(`merge(%s, { OTHER = "other" })`, environment),
		fmt.Sprintf(`{ for name, value in %s : name => value if substr(name, 0, 4) == "AWS_" }`, environment),
	} {
		acctest.WantText(t, cli.Configure(config(values)).MustFail("apply", "-auto-approve"), missingKeys, "fly storage dashboard")
		acctest.WantEqual(t, "the app's secrets", env.Fly.Secrets(env.App), secrets)
	}

	byHand := ""
	for name, value := range made.Environment() {
		byHand += fmt.Sprintf("%s = %q\n", name, value)
	}
	// An old CLI plans an update for a value that is no longer marked as sensitive.
	env.WantNoWrites(func() { cli.Configure(config("{\n" + byHand + "}")).Apply() })

	// Terraform makes an ordinary plan before a destroy, unless it does not refresh.
	cli.Configure(config(environment)).Must("destroy", "-auto-approve", "-refresh=false", "-target", "fly_app.a")
}

func TestNoEnvTakesInMissingKeys(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.MustImport(bucketAddress, env.Fly.SeedAddOn(emulator.AddOn{Type: "tigris", Name: "shop"}).ID)
	for typeName, arguments := range map[string]string{
		"fly_machine":       `region = "iad"`,
		"fly_machine_group": "name = \"web\"\nregions = { iad = 1 }",
		"fly_deployment":    `config = "primary_region = 'iad'"`,
	} {
		tf.MustRefuse(bucket()+acctest.AppOnly+acctest.InApp(typeName, "it", arguments+"\nimage = \"nginx\"\nenv = "+environment), missingKeys)
	}
}

func TestTheEmptyEnvironmentOfAnEarlierVersionIsNotActedOn(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	config := bucket() + secretsFrom(environment)
	tf.Must(config)
	stored := tf.State[bucketAddress]
	attributes := stored.Value.AsValueMap()
	attributes["environment"] = cty.MapValEmpty(cty.String)
	stored.Value = cty.ObjectVal(attributes)
	tf.State[bucketAddress] = stored
	tf.MustRefuse(config, missingKeys)
}
