package postgres_test

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const attachmentAddress = "fly_postgres_attachment.a"

var updatesAttachment = acctest.Actions{attachmentAddress: driver.Update}

func attachment(lines ...string) string {
	return block("fly_postgres_attachment", "a", append(lines, inCluster, "app = fly_app.a.name")...)
}

func urlOf(cluster emulator.Cluster, host, user, database string) string {
	return "postgresql://" + user + ":" + url.QueryEscape(cluster.Users[user].Password) + "@" + host + "." + cluster.ID + ".flympg.net:5432/" + database
}

func TestARotationReachesTheMachines(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		config := func(version string, more ...string) string {
			return acctest.AppWithNginx("min_secrets_version = fly_postgres_attachment.a.secrets_version") + cluster() + database() + user("password_version = "+version) +
				attachment(append(more, "user = fly_postgres_user.u.name", "database = fly_postgres_database.d.name", "password_version = fly_postgres_user.u.password_version")...)
		}
		wantURL := func(host string, boots int) {
			t.Helper()
			machine := env.OnlyMachine()
			acctest.WantEqual(t, "the machine's URL", machine.Secrets["DATABASE_URL"], urlOf(onlyCluster(t, env), host, "web", "orders"))
			acctest.WantEqual(t, "boots", machine.Boots, boots)
		}
		tf.Must(config("1"))
		wantURL("pgbouncer", 1)
		tf.Must(config("2"))
		wantURL("pgbouncer", 2)
		env.Change("POST", "/postgres/"+onlyCluster(t, env).ID+"/users/web/rotate_password", "")
		tf.Must(config("2"))
		wantURL("pgbouncer", 3)
		tf.Must(config("2", "pooled = false"))
		wantURL("direct", 4)

		env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "personal", ReadOnly: true})
		tf.WantPlan(config("2", "pooled = false"), nil)
	})
}

func TestASecretThatSomebodyElseSetIsNeitherOverwrittenNorRemoved(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		around := acctest.AppOnly + cluster()
		setByHand := func() { env.Change("POST", "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`) }
		wantSecret := func(want string) {
			t.Helper()
			acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], want)
		}
		tf.Must(around)
		setByHand()
		id := onlyCluster(t, env).ID + "," + env.App + ",DATABASE_URL"
		tf.MustFail(around+attachment(), "never overwritten", id)
		wantSecret("theirs")

		tf.MustImport(attachmentAddress, id)
		acctest.WantText(t, strings.Join(tf.MustDo(around+attachment(`user = "fly-user"`, `database = "fly-db"`), updatesAttachment).Warnings, "\n"), "will be overwritten", `the database "fly-db"`)
		wantSecret(urlOf(onlyCluster(t, env), "pgbouncer", "fly-user", "fly-db"))

		setByHand()
		tf.WantWarning(around+attachment(), "set by somebody else")
		tf.MustFail(around+attachment("pooled = false"), "never overwritten")
		acctest.WantText(t, strings.Join(tf.Must(around).Warnings, "\n"), "was kept")
		wantSecret("theirs")

		env.Change("DELETE", "/apps/$APP/secrets/DATABASE_URL", "")
		tf.Must(around + attachment())
		tf.Must(around)
		wantSecret("")
		acctest.WantEqual(t, "attached apps", len(onlyCluster(t, env).Apps), 0)
	})
}

func TestAnAttachmentFollowsItsClusterWhenThatIsMadeAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		config := acctest.AppOnly + cluster(unprotected) + attachment()
		tf.Must(config)
		env.Change("DELETE", "/postgres/"+onlyCluster(t, env).ID, "")
		tf.Must(config)
		acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], urlOf(onlyCluster(t, env), "pgbouncer", "fly-user", "fly-db"))
	})
}

func TestTheSecretStaysUntilTheNewClusterIsReady(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	around := acctest.AppOnly + cluster()
	tf.Must(around + attachment())
	moved := func(origin string) string {
		return around + block("fly_postgres_cluster", "copy", `name = "copy"`, "source_cluster_id = fly_postgres_cluster.c.id", origin) + strings.Replace(attachment(), ".c.id", ".copy.id", 1)
	}
	tf.MustFail(moved(`restore_time = "2001-01-01T00:00:00Z"`), "recovery window")
	acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], urlOf(onlyCluster(t, env), "pgbouncer", "fly-user", "fly-db"))
	tf.MustDo(moved(""), acctest.Actions{"fly_postgres_cluster.copy": driver.Create, attachmentAddress: driver.Update})
	clusters := env.Fly.Clusters()
	acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], urlOf(clusters[1], "pgbouncer", "fly-user", "fly-db"))
	acctest.WantEqual(t, "attached apps", [2]int{len(clusters[0].Apps), len(clusters[1].Apps)}, [2]int{0, 1})
}

func TestCtrlCDuringTheWriteDoesNotDisownTheSecret(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	env := acctest.Emulated(t, emulator.Options{Latency: 10 * time.Millisecond, OnRequest: func(request emulator.Request) {
		if request.Route == "POST /v1/apps/{app}/secrets" {
			interrupt()
		}
	}})
	tf, config := env.InProcess(), acctest.AppOnly+cluster()+attachment()
	_, _ = tf.Apply(ctx, env.Config(config)) // Either ending will do.
	acctest.WantEqual(t, "interrupted", ctx.Err(), context.Canceled)
	tf.Must(config)
}

func TestAnAttachmentThatCannotWorkSetsNoSecret(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.MustFail(acctest.AppOnly+cluster()+attachment(`database = "typo"`), "no database named typo")
	tf.MustFail(acctest.AppOnly+cluster()+attachment(`user = "typo"`), "Check the user's name")
	other := env.Fly.SeedCluster(emulator.Cluster{Name: "other", Org: "acme"})
	tf.MustFail(acctest.AppOnly+cluster()+strings.Replace(attachment(), "fly_postgres_cluster.c.id", `"`+other.ID+`"`, 1), "private network")
	acctest.WantEqual(t, "secrets", len(env.Fly.Secrets(env.App)), 0)
}

func TestAccCredentialsAndDataSources(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.11.0", "1.11.0").Configure(acctest.AppOnly + cluster() + user() + `
data "fly_postgres_cluster" "named" { name = fly_postgres_cluster.c.name }
data "fly_postgres_backups" "all" { cluster_id = data.fly_postgres_cluster.named.id }
output "found" { value = "${data.fly_postgres_cluster.named.host} ${data.fly_postgres_backups.all.backups[0].id}" }
ephemeral "fly_postgres_credentials" "web" {
  cluster_id = fly_postgres_cluster.c.id
  user       = fly_postgres_user.u.id
}` + "\n" + acctest.InApp("fly_secrets", "s", "values_wo = { POOLED = ephemeral.fly_postgres_credentials.web.url, DIRECT = ephemeral.fly_postgres_credentials.web.direct_url }\nvalues_wo_version = 1"))
	output := cli.Apply()
	made := onlyCluster(t, env)
	acctest.WantText(t, output, "direct."+made.ID+".flympg.net "+made.Backups[0].ID)
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"POOLED": urlOf(made, "pgbouncer", "web", "fly-db"), "DIRECT": urlOf(made, "direct", "web", "fly-db")})
	acctest.WantNoText(t, cli.Read("terraform.tfstate"), strings.TrimRight(made.Users["web"].Password, "/@"))
}

func TestAnImportLeavesTheSecretAlone(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	around := acctest.AppOnly + cluster()
	tf.Must(around + user("password_version = 1"))
	env.Change("POST", "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`)
	tf.MustImport(attachmentAddress, onlyCluster(t, env).ID+","+env.App+",DATABASE_URL")

	env.WantNoWrites(func() { tf.MustDo(around+user("password_version = 1")+attachment(), nil) })
	tf.MustRefuse(around+user("password_version = 1")+attachment(`user = "web"`), "give both user and database")
	tf.MustRefuse(around+user("password_version = 2")+attachment(), "whose password")
	tf.MustRefuse(around+attachment(), "whose password")
	tf.MustRefuse(around+user("password_version = 1")+attachment(`secret_name = "OTHER"`), "give both user and database")
	tf.Taint(attachmentAddress, true)
	env.WantNoWrites(func() {
		tf.MustFail(around+user("password_version = 1")+attachment(), "give both user and database", "untaint")
	})
	tf.Taint(attachmentAddress, false)
	tf.WantPlan(around+user("password_version = 1")+attachment(), nil)
	acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], "theirs")
}

func TestRemovingOneOfTwoAttachmentsLeavesAnEmptyPlan(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	one := acctest.AppOnly + cluster() + attachment() + deployment("depends_on = [fly_postgres_attachment.a]")
	tf.Must(one)
	two := one + block("fly_postgres_attachment", "b", inCluster, "app = fly_app.a.name", `secret_name = "OTHER_URL"`)
	mustApply(t, env, tf, two)
	tf.Must(two)
	tf.Must(one)
	tf.WantPlan(one, nil)
}

func TestAnAttachmentAndSecretsCannotShareAKey(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	around := acctest.AppOnly + cluster() + attachment()
	tf.Must(around)
	tf.MustRefuse(around+acctest.InApp("fly_secrets", "s", `values = { DATABASE_URL = "x" }`), "Two resources set the same secret")
}

func TestAReplacementThatFailsLeavesTheSecret(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	around := acctest.AppOnly + cluster()
	tf.Must(around + attachment())
	url := env.Fly.Secrets(env.App)["DATABASE_URL"]
	tf.Taint(attachmentAddress, true)
	tf.MustFail(around+attachment(`database = "typo"`), "no database named typo")
	acctest.WantEqual(t, "the secret", env.Fly.Secrets(env.App)["DATABASE_URL"], url)
	tf.Must(around + attachment())
}
