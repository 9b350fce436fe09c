package provider_test

import (
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	database = "Add a database"
	rotation = "Rotate the password"
	addOns   = "Add Redis and a bucket"
	restore  = "Restore the database"
)

var dataWalks = []walk{{"data", []string{database, rotation, addOns, restore}, func(r *reader) {
	r.apply()
	r.take(database).apply()
	first := r.workingSecret("DATABASE_URL")

	acctest.WantText(r.t, r.take(rotation).apply(), "secret_digest")
	r.workingSecret("DATABASE_URL")
	acctest.WantEqual(r.t, "the old password works", r.Fly.PasswordWorks(first), false)

	r.take(addOns).apply()
	r.workingSecret("REDIS_URL")
	before := r.workingSecret("DATABASE_URL")

	r.write("fly.toml", r.cli.Read("fly.toml")+r.toml("Keep files on a volume"))
	r.take(restore, "2026-03-01T12:00:00Z", time.Now().UTC().Format(time.RFC3339)).apply()
	acctest.WantEqual(r.t, "the URL is new", r.workingSecret("DATABASE_URL") != before, true)
	acctest.WantEqual(r.t, "volumes", len(r.Fly.Volumes(shop)), 2)
	r.wantServing("app")
	r.moveToTheCopy()

	acctest.WantText(r.t, r.cli.MustFail("destroy", "-auto-approve"), "deletion_protection")
	for _, block := range r.main.Body().Blocks() {
		if block.Type() != "resource" {
			continue
		}
		switch block.Labels()[0] {
		case "fly_postgres_cluster", "fly_redis", "fly_tigris_bucket":
			block.Body().SetAttributeValue("deletion_protection", cty.False)
		case "fly_app":
			block.Body().SetAttributeValue("force_destroy", cty.True)
		}
	}
	r.apply()
	r.cli.Must("destroy", "-auto-approve")
	r.WantNothingLeft()
}}}

// moveToTheCopy imports the restored user, rotates its password, and removes the source as the cluster's page says.
func (r *reader) moveToTheCopy() {
	r.cli.Needs("1.5.0", "1.6.0")
	clusters, restored := r.Fly.Clusters(), r.workingSecret("DATABASE_URL")
	copyID := clusters[slices.IndexFunc(clusters, func(c emulator.Cluster) bool { return c.Name == "shop-restored" })].ID
	r.WantNoWrites(func() { r.take(restore, "z23750v7myl096d1", copyID).apply() })

	bodyOf := func(labels ...string) *hclwrite.Body {
		return r.main.Body().FirstMatchingBlock("resource", labels).Body()
	}
	bodyOf("fly_postgres_user", "restored").SetAttributeValue("password_version", cty.NumberIntVal(2))
	bodyOf("fly_postgres_cluster", "shop").SetAttributeValue("deletion_protection", cty.False)
	acctest.WantText(r.t, r.apply(), "These apps are attached to its cluster: "+shop)
	acctest.WantEqual(r.t, "the password is new", r.workingSecret("DATABASE_URL") != restored, true)

	r.remove("resource", "fly_postgres_cluster", "shop")
	r.remove("resource", "fly_postgres_user", "shop")
	copied := bodyOf("fly_postgres_cluster", "restored")
	copied.RemoveAttribute("source_cluster_id")
	copied.RemoveAttribute("restore_time")
	copied.SetAttributeValue("region", cty.StringVal("iad"))
	copied.SetAttributeValue("plan", cty.StringVal("basic"))
	r.apply()
	r.workingSecret("DATABASE_URL")
	acctest.WantEqual(r.t, "the cluster that is left", acctest.Only(r.t, r.Fly.Clusters()).ID, copyID)
}

// workingSecret returns a secret with a password. That must work for each machine.
func (r *reader) workingSecret(name string) (value string) {
	r.t.Helper()
	for _, machine := range r.machinesOf("app") {
		value = machine.Secrets[name]
		acctest.WantEqual(r.t, name+" of "+machine.Name+" works", r.Fly.PasswordWorks(value), true)
	}
	return value
}
