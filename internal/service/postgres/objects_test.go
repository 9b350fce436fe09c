package postgres_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

const (
	inCluster   = "cluster_id = fly_postgres_cluster.c.id"
	userAddress = "fly_postgres_user.u"
)

func database() string {
	return block("fly_postgres_database", "d", inCluster, `name = "orders"`)
}

func user(lines ...string) string {
	return block("fly_postgres_user", "u", append(lines, inCluster, `name = "web"`)...)
}

func extension(lines ...string) string {
	return block("fly_postgres_extension", "e", append(lines, inCluster, "database = fly_postgres_database.d.name", `name = "vector"`)...)
}

func TestWhatExistsIsNotAdoptedAndTheDefaultsAreNeverDeleted(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(cluster())
		id, config := onlyCluster(t, env).ID, cluster()
		env.WantNoWrites(func() {
			for _, each := range []struct{ typeName, arguments, key string }{
				{"fly_postgres_database", "name = \"fly-db\"\n" + unprotected, ",fly-db"},
				{"fly_postgres_user", "name = \"fly-user\"\npassword_version = 1", ",fly-user"},
				{"fly_postgres_extension", `name = "plpgsql"`, ",fly-db,plpgsql"},
			} {
				config += block(each.typeName, "default", inCluster, each.arguments)
				tf.MustFail(config, "import {", id+each.key)
				tf.MustImport(each.typeName+".default", id+each.key)
				tf.Must(config)
			}
			tf.Must(cluster())
		})
	})
}

func TestAnImportedUsersFirstPasswordVersionRotatesNothing(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(cluster() + user())
	delete(tf.State, userAddress)
	tf.MustImport(userAddress, onlyCluster(t, env).ID+",web")
	for i, arguments := range []string{`role = "reader"`, "password_version = 1", "password_version = 2"} {
		tf.Must(cluster() + user(arguments))
		acctest.WantEqual(t, "rotations after "+arguments, onlyCluster(t, env).Users["web"].Rotations, i/2)
	}
}

func TestAUserChangesInPlaceAndRotatesOnlyWhenAsked(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(cluster() + user("password_version = 1"))
		for _, step := range []struct {
			arguments, role string
			rotations       int
		}{{"role = \"reader\"\npassword_version = 1", "reader", 0}, {"password_version = 2", "schema_admin", 1}, {"", "schema_admin", 1}} {
			tf.MustDo(cluster()+user(step.arguments), acctest.Actions{userAddress: driver.Update})
			web := onlyCluster(t, env).Users["web"]
			acctest.WantEqual(t, "the user", web, postgres.User{Role: step.role, Rotations: step.rotations, Password: web.Password})
		}
		editCluster(t, env, func(c *emulator.Cluster) { c.Users["web"] = postgres.User{Role: "custom", OwnsObjects: true} })
		tf.WantPlan(cluster()+user(`role = "custom"`), nil)
		tf.MustFail(cluster(), "owns objects", "REASSIGN OWNED")
	})
}

func TestAnExtensionInUseGoesOnlyWithForce(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		around := cluster() + database()
		tf.MustFail(around+strings.Replace(extension(), "vector", "postgis", 1), "postgis_enabled = true")
		tf.Must(around + extension(`schema = "search"`))
		acctest.WantEqual(t, "extensions", onlyCluster(t, env).Databases["orders"], postgres.Extensions{"vector": {Schema: "search"}})
		acctest.WantEqual(t, "version", tf.Attr("fly_postgres_extension.e", "version"), "1.0")
		tf.MustRefuse(around+extension(`schema = "public"`), "cannot be changed")

		editCluster(t, env, func(c *emulator.Cluster) {
			c.Databases["orders"]["vector"] = postgres.Extension{Schema: "search", InUse: true}
		})
		tf.MustFail(around, "force_destroy = true")
		tf.Must(around + extension("force_destroy = true"))
		acctest.WantText(t, strings.Join(tf.Must(around).Warnings, "\n"), "Data may be deleted")
		acctest.WantEqual(t, "extensions", len(onlyCluster(t, env).Databases["orders"]), 0)
	})
}

func TestWhatIsDroppedOutsideIsMadeAgainButNotDuringAnOutage(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := cluster() + unprotectedDatabase() + user() + extension()
	tf.Must(config)
	editCluster(t, env, func(c *emulator.Cluster) { c.AdminDown = true })
	tf.MustRefuse(config+`provider "fly" { max_retries = 1 }`, "admin service", "stays in state")
	editCluster(t, env, func(c *emulator.Cluster) {
		c.AdminDown = false
		delete(c.Databases, "orders")
		delete(c.Users, "web")
	})
	acctest.WantEqual(t, "made again", slices.Sorted(maps.Keys(tf.Must(config).Actions)), []string{"fly_postgres_database.d", "fly_postgres_extension.e", userAddress})
}
