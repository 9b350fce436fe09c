package provider_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const dataServices = `
resource "fly_postgres_cluster" "it" {
  org    = "personal"
  name   = "pg"
  region = "iad"
  plan   = "basic"
}
resource "fly_postgres_database" "it" {
  cluster_id = fly_postgres_cluster.it.id
  name       = "orders"
}
resource "fly_redis" "it" {
  org          = "personal"
  name         = "cache"
  region       = "ams"
  accept_terms = true
}
resource "fly_tigris_bucket" "it" {
  org          = "personal"
  name         = "uploads"
  accept_terms = true
}
`

const usersOfServices = acctest.AppOnly + `
resource "fly_postgres_user" "it" {
  cluster_id       = fly_postgres_cluster.it.id
  name             = "web"
  password_version = 1
}
resource "fly_postgres_extension" "it" {
  cluster_id = fly_postgres_cluster.it.id
  name       = "citext"
}
resource "fly_postgres_attachment" "it" {
  cluster_id       = fly_postgres_cluster.it.id
  app              = fly_app.a.name
  user             = fly_postgres_user.it.name
  password_version = fly_postgres_user.it.password_version
}
resource "fly_egress_ip" "it" {
  app    = fly_app.a.name
  region = "iad"
}
`

var protectedAddresses = []string{"fly_postgres_cluster.it", "fly_postgres_database.it", "fly_redis.it", "fly_tigris_bucket.it"}

func TestAccMainProtectedDataSurvives(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(dataServices).Apply()
	env.WantNoWrites(func() {
		cli.MustFail("destroy", "-auto-approve")
		for _, address := range protectedAddresses {
			acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-replace="+address), "has deletion_protection")
			cli.Must("taint", address)
			acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "has deletion_protection")
			cli.Must("untaint", address)
		}
	})
	cli.WantEmptyPlan()
}

func TestProtectedDataSurvivesAnEditOfEachArgument(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(dataServices)
		env.WantNoWrites(func() {
			for _, edit := range [][2]string{
				{`"orders"`, `"other"`}, {"fly_postgres_cluster.it.id", `"other"`}, {`"cache"`, `"other"`}, {`"ams"`, `"fra"`}, {`"uploads"`, `"other"`},
				{"\"personal\"\n  name         = \"cache\"", "\"acme\"\nname = \"cache\""}, {"\"personal\"\n  name         = \"uploads\"", "\"acme\"\nname = \"uploads\""},
			} {
				tf.MustRefuse(strings.Replace(dataServices, edit[0], edit[1], 1), "has deletion_protection")
				// The protection must be removed by an apply of its own.
				tf.MustRefuse(strings.Replace(dataServices, edit[0], edit[1]+"\ndeletion_protection = false", 1), "has deletion_protection")
			}
		})
	})
}

func TestAnotherOrganizationsTokenDropsNoServiceFromState(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		config := strings.ReplaceAll(dataServices, "\n}", "\ndeletion_protection = false\n}") + usersOfServices
		tf.Must(config)
		all := tf.State
		for _, grant := range []emulator.Grant{{Org: "other"}, {App: env.App}} {
			env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], grant)
			for address := range all {
				if grant.App != "" && (address == "fly_app.a" || address == "fly_egress_ip.it") {
					continue // The app's own token sees these.
				}
				tf.State = maps.Clone(all)
				maps.DeleteFunc(tf.State, func(other string, _ driver.Object) bool { return other != address })
				tf.MustFail("", "stays in state")
				acctest.WantEqual(t, address+" in state", len(tf.State), 1)
			}
		}
	})
}

func TestAccNoPasswordOrKeyThatFlyReturnedIsLogged(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	logPath := filepath.Join(t.TempDir(), "trace.log")
	config := dataServices + usersOfServices +
		acctest.InApp("fly_secrets", "s", "values = merge(fly_tigris_bucket.it.environment, { REDIS_URL = fly_redis.it.url })")
	cli.Configure(config)
	cli.Env = append(cli.Env, "TF_LOG=TRACE", "TF_LOG_PATH="+logPath)
	output := cli.Apply()
	passwords := []string{acctest.Only(t, env.Fly.Clusters()).Users["web"].Password}
	output += cli.Configure(strings.Replace(config, "password_version = 1", "password_version = 2", 1)).Must("plan", "-out=saved")
	output += cli.Must("apply", "saved")
	passwords = append(passwords, acctest.Only(t, env.Fly.Clusters()).Users["web"].Password)

	// A reply that cannot be parsed must not be quoted either.
	for _, route := range []string{"GetAddOn", "GET /v1/postgres/{id}/users/{name}/credentials"} {
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != route {
				return nil
			}
			return &emulator.Fault{Kind: emulator.FaultMalformed, AfterEffect: true}
		})
		failure, _ := cli.Configure(config+`provider "fly" { max_retries = 1 }`).Run(t.Context(), "plan")
		output += failure
	}

	trace, err := os.ReadFile(logPath)
	env.Must(err)
	acctest.WantText(t, string(trace), "/credentials", "GetAddOn")
	stored := cli.Must("show", "-json", "saved") + cli.Read("terraform.tfstate") + privateStates(env, cli)
	for _, password := range passwords {
		acctest.WantNoText(t, output+string(trace)+stored, strings.TrimRight(password, "/@"))
	}
	for _, addOn := range env.Fly.AddOns() {
		acctest.WantNoText(t, output+string(trace), addOn.Secret, "tid_")
	}
}

// privateStates returns the private state of every resource, decoded.
func privateStates(env *acctest.Env, cli *acctest.CLI) (text string) {
	var state struct {
		Resources []struct{ Instances []struct{ Private string } }
	}
	env.Must(json.Unmarshal([]byte(cli.Read("terraform.tfstate")), &state))
	for _, resource := range state.Resources {
		var byKey map[string][]byte
		if encoded, err := base64.StdEncoding.DecodeString(resource.Instances[0].Private); err == nil && len(encoded) > 0 {
			env.Must(json.Unmarshal(encoded, &byKey))
		}
		text += string(byKey["fly"])
	}
	return text
}

func TestAccProductionExample(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{AutoIssueCertificates: true})
	cli := env.CLI().Needs("1.6.0", "1.6.0")
	env.Must(os.CopyFS(cli.Dir, os.DirFS(filepath.Join(checkout, "examples", "production"))))
	env.Must(cli.Write("fast.tf", env.Config("")))
	acctest.WriteArchive(t, filepath.Join(cli.Dir, "image.tar"), acctest.Image(t, "example"))
	cli.Must("init")
	acctest.WantText(t, cli.Must("test"), "2 passed, 0 failed")
	env.WantNothingLeft()

	const production = "-var-file=production.tfvars"
	acctest.WantNoText(t, cli.Apply(production)+cli.WantEmptyPlan(production), "Warning:")
	machines := env.Fly.Machines("example-shop-production")
	for _, machine := range machines {
		if machine.Boots > 0 {
			acctest.WantText(t, fmt.Sprint(machine.Secrets), "DATABASE_URL:postgresql://shop:", "REDIS_URL:redis://", "AWS_SECRET_ACCESS_KEY:tsec_")
		}
	}
	acctest.WantEqual(t, "machines, with the worker's standby", len(machines), 5)
	env.WantNoWrites(func() { cli.MustFail("destroy", "-auto-approve", production) })
	cli.Apply(production, "-var=protected=false")
	cli.Must("destroy", "-auto-approve", production)
	env.WantNothingLeft()
}
