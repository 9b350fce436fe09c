package provider_test

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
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

// workingSecret returns a secret with a password. That must work for each machine.
func (r *reader) workingSecret(name string) (value string) {
	r.t.Helper()
	for _, machine := range r.machinesOf("app") {
		value = machine.Secrets[name]
		acctest.WantEqual(r.t, name+" of "+machine.Name+" works", r.Fly.PasswordWorks(value), true)
	}
	return value
}
