package postgres_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	clusterAddress = "fly_postgres_cluster.c"
	unprotected    = "deletion_protection = false"
)

func block(typeName, label string, lines ...string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", typeName, label, strings.Join(lines, "\n"))
}

func cluster(lines ...string) string {
	return block("fly_postgres_cluster", "c", append(lines, `name = "shop"`, `region = "iad"`, `plan = "basic"`)...)
}

func onlyCluster(t *testing.T, env *acctest.Env) emulator.Cluster {
	t.Helper()
	return acctest.Only(t, env.Fly.Clusters())
}

func editCluster(t *testing.T, env *acctest.Env, edit func(*emulator.Cluster)) {
	t.Helper()
	env.Must(env.Fly.EditCluster(onlyCluster(t, env).ID, edit))
}

func TestAChangedArgumentIsRefusedUntilFlyHasIt(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		config := cluster(unprotected, "disk_size_gb = 10", `pg_major_version = "17"`, "postgis_enabled = false", `org = "personal"`)
		tf.Must(config)
		made := onlyCluster(t, env)
		acctest.WantEqual(t, "version, status and host", []string{made.MajorVersion, tf.Attr(clusterAddress, "status"), tf.Attr(clusterAddress, "host")}, []string{"17", "ready", "direct." + made.ID + ".flympg.net"})
		for from, to := range map[string]string{`"shop"`: `"store"`, `"iad"`: `"ams"`, `"basic"`: `"launch"`, "= 10": "= 20", `"17"`: `"16"`, "enabled = false": "enabled = true", `"personal"`: `"acme"`} {
			tf.MustRefuse(strings.Replace(config, from, to, 1), "cannot be changed")
		}
		tf.MustRefuse(strings.Replace(config, "name", "source_cluster_id = \"other\"\nname", 1), "counts only when a cluster is created")

		editCluster(t, env, func(c *emulator.Cluster) { c.Plan, c.DiskSizeGB = "Performance", 20 })
		env.WantNoWrites(func() {
			tf.MustDo(config, nil)
			acctest.WantEqual(t, "current values", tf.Attr(clusterAddress, "current_plan")+" "+tf.Attr(clusterAddress, "current_disk_size_gb"), "Performance 20")
			tf.MustDo(strings.NewReplacer(`"basic"`, `"performance"`, "= 10", "= 20").Replace(config), acctest.Actions{clusterAddress: driver.Update})
		})
		tf.Must("")
		env.WantNothingLeft()
	})
}

func TestANameThatIsTakenGivesTheImportBlock(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		id := env.Fly.SeedCluster(emulator.Cluster{Name: "shop"}).ID
		env.WantNoWrites(func() {
			tf.MustRefuse(cluster(), "import {", id)
			tf.MustFail(cluster(unprotected), "import {", id)
			tf.MustImport(clusterAddress, id)
			tf.Must(cluster(`org = "personal"`))
		})
		tf.MustRefuse("", "deletion_protection")
	})
}

func TestASlowClusterIsInStateAndSaysHowToKeepIt(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{BootTime: time.Hour})
	tf, config := env.InProcess(), cluster(`timeouts { create = "1s" }`)
	tf.MustFail(config, "status creating", "terraform untaint")
	acctest.WantEqual(t, "ID in state", tf.Attr(clusterAddress, "id"), onlyCluster(t, env).ID)
	tf.MustRefuse(config, "deletion_protection", "terraform untaint")

	editCluster(t, env, func(c *emulator.Cluster) { c.Status = "ready" })
	tf.Taint(clusterAddress, false)
	tf.MustDo(config, nil)
	acctest.WantEqual(t, "port", tf.Attr(clusterAddress, "port"), "5432")
}

func TestOnlyADeletedClusterLeavesState(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		config := cluster(unprotected) + unprotectedDatabase() + user() + extension()
		tf.Must(config)
		for _, status := range []string{"resizing", "failed"} {
			editCluster(t, env, func(c *emulator.Cluster) { c.Status = status })
			acctest.WantText(t, strings.Join(tf.WantPlan(config, nil).Warnings, "\n"), "is not ready", status)
		}
		env.Change("DELETE", "/postgres/"+onlyCluster(t, env).ID, "")
		acctest.WantEqual(t, "resources made again", len(tf.Must(config).Actions), 4)
	})
}

func TestACopyIsAForkOrARestore(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		source := cluster(`pg_major_version = "17"`) + database()
		tf.Must(source)
		original, now := onlyCluster(t, env), time.Now().UTC().Format(time.RFC3339)
		copyOf := func(name string, lines ...string) string {
			return block("fly_postgres_cluster", name, append(lines, fmt.Sprintf("name = %q", name), "source_cluster_id = fly_postgres_cluster.c.id")...)
		}
		tf.MustFail(source+copyOf("bigger", `plan = "scale"`), "has the settings of its source")
		tf.MustRefuse(source+copyOf("vague", `restore_time = "yesterday"`), "must be a time")
		tf.Must(source + copyOf("fork") + copyOf("backup", fmt.Sprintf("backup_id = %q", original.Backups[0].ID)) + copyOf("time", fmt.Sprintf("restore_time = %q", now)))
		origins := map[string]string{}
		for _, each := range env.Fly.Clusters() {
			origins[each.Name] = each.Origin
			acctest.WantEqual(t, "version and databases of "+each.Name, fmt.Sprint(each.MajorVersion, len(each.Databases)), "172")
		}
		acctest.WantEqual(t, "origins", origins, map[string]string{"shop": "", "fork": original.ID, "backup": original.Backups[0].ID, "time": now})
	})
}

func TestARegionWithoutPostgresIsPointedOutAtPlan(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	tf.WantWarning(strings.Replace(cluster(), "iad", "cdg", 1), `does not list Managed Postgres in "cdg"`, "ams, fra")
}

func TestTheDeveloperPlanHasASmallDiskAndNoPooler(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	developer := func(lines ...string) string { return strings.Replace(cluster(lines...), "basic", "dev-256", 1) }
	tf.MustRefuse(developer("disk_size_gb = 6"), "at most 5")
	tf.Must(developer() + acctest.AppOnly + acctest.InApp("fly_postgres_attachment", "it", "cluster_id = "+clusterAddress+".id"))
	acctest.WantText(t, env.Fly.Secrets(env.App)["DATABASE_URL"], "@direct.")
	acctest.WantEqual(t, "pooler_host", tf.Attr(clusterAddress, "pooler_host"), "")
}
