package postgres_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

func unprotectedDatabase() string {
	return block("fly_postgres_database", "d", inCluster, `name = "orders"`, unprotected)
}

func deleteCluster(t *testing.T, env *acctest.Env, id string) {
	t.Helper()
	env.Change(http.MethodDelete, "/postgres/"+id, "")
	env.Fly.Settle()
}

func TestAVanishedDatabaseIsNotMadeAgainEmpty(t *testing.T) {
	config := cluster(unprotected) + database() + extension()
	for name, way := range map[string]func(*testing.T, *acctest.Env, *acctest.InProcess){
		"restore it": func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
			editCluster(t, env, func(c *emulator.Cluster) { c.Databases["orders"] = postgres.Extensions{} })
			tf.MustRefuse(cluster(unprotected), "It has deletion_protection")
			tf.Must(config)
		},
		"accept the loss": func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
			tf.Must(cluster(unprotected) + unprotectedDatabase() + extension())
			tf.Must(config)
			acctest.WantEqual(t, "extensions", len(onlyCluster(t, env).Databases["orders"]), 1)
		},
		"destroy": func(_ *testing.T, env *acctest.Env, tf *acctest.InProcess) {
			tf.MustDestroy(config)
			env.WantNothingLeft()
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, tf := acctest.StartInProcess(t)
			tf.Must(config)
			editCluster(t, env, func(c *emulator.Cluster) { delete(c.Databases, "orders") })
			env.WantNoWrites(func() {
				tf.MustFail(config, "Fly no longer has the database orders", "restore_time", "deletion_protection = false")
			})
			way(t, env, tf)
		})
	}
}

func TestAVanishedClusterIsRestoredFromACopy(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(cluster())
	deleteCluster(t, env, onlyCluster(t, env).ID)
	env.WantNoWrites(func() { tf.MustFail(cluster(), "Fly no longer has the Postgres cluster shop", "source_cluster_id") })
	spare := env.Fly.SeedCluster(emulator.Cluster{Name: "spare", Region: "iad", Plan: "basic"})
	tf.Must(cluster("source_cluster_id = " + strconv.Quote(spare.ID)))
	acctest.WantEqual(t, "origin", env.Fly.Clusters()[1].Origin, spare.ID)
}

func TestAccAnAppIsNotPointedAtAnEmptySuccessorOfProtectedData(t *testing.T) {
	for name, protection := range map[string]string{"a protected cluster": "", "a protected database in an unprotected cluster": unprotected} {
		t.Run(name, func(t *testing.T) {
			env, cli := acctest.StartCLI(t)
			cli.Configure(acctest.AppOnly + cluster(protection) + database() + attachment("database = fly_postgres_database.d.name")).Apply()
			before := env.Fly.Secrets(env.App)
			deleteCluster(t, env, onlyCluster(t, env).ID)
			acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "Protected data is gone")
			acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), before)
			cli.Must("destroy", "-auto-approve")
			env.WantNothingLeft()
		})
	}
}

func TestAccAReplacedClusterDoesNotTakeAProtectedDatabaseAlong(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(cluster(unprotected) + database()).Apply()
	before := onlyCluster(t, env).ID
	replace, target := "-replace="+clusterAddress, "-target="+clusterAddress
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", replace), "It has deletion_protection")
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", replace, target), "has not dropped these: orders", "terraform destroy -target")
		acctest.WantText(t, cli.MustFail("destroy", "-auto-approve", target), "It has deletion_protection")
	})
	cli.Configure(cluster(unprotected) + unprotectedDatabase()).Apply()
	cli.Apply(replace)
	acctest.WantEqual(t, "the cluster is new", onlyCluster(t, env).ID != before, true)
}

func TestARemovedClusterDoesNotTakeAProtectedDatabaseAlong(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(cluster(unprotected) + database())
	byID := strings.Replace(database(), "fly_postgres_cluster.c.id", strconv.Quote(onlyCluster(t, env).ID), 1)
	tf.MustRefuse(byID, "It has deletion_protection", "with its cluster")
}

func TestAClusterAndItsDatabasesOutliveTheApplyThatCopiesThem(t *testing.T) {
	const sourceGoesFirst = "The source would be deleted before its copy is made"
	env, tf := acctest.StartInProcess(t)
	tf.Must(cluster(unprotected) + unprotectedDatabase())
	source := "source_cluster_id = " + strconv.Quote(onlyCluster(t, env).ID)
	fork := block("fly_postgres_cluster", "fork", `name = "fork"`, source)
	tf.MustRefuse(cluster(unprotected)+fork, sourceGoesFirst, "some of its data")
	tf.Must(cluster(unprotected))
	tf.MustRefuse(fork, sourceGoesFirst)
	tf.Taint(clusterAddress, true)
	env.WantNoWrites(func() { tf.MustFail(cluster(unprotected, source), "would have no source") })
	tf.Taint(clusterAddress, false)
	tf.Must(cluster(unprotected) + fork)
	tf.Must(fork)
}
