package released_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var record = flag.String("record", "", "the folder of testdata whose main.tf to apply and record")

func TestAccRecord(t *testing.T) {
	if *record == "" {
		t.Skip("records a fixture when given -record")
	}
	folder := fixture(*record)
	if _, err := os.Stat(folder.path(stateName)); err == nil {
		t.Fatalf("%s is recorded already, and users may hold such state; record a new folder", folder)
	}
	env := acctest.Emulated(t, emulator.Options{AutoIssueCertificates: true})
	cli := env.CLI()
	if !cli.Since("1.12.0", "") {
		t.Fatal("this CLI would leave out the resource identities; set TF_ACC_TERRAFORM_PATH to Terraform 1.12 or later")
	}
	folder.configure(t, cli).Apply()
	// Some private state is written only by a refresh.
	cli.Apply("-refresh-only")

	held, err := json.MarshalIndent(takeSnapshot(env), "", "  ")
	env.Must(err)
	env.Must(os.WriteFile(folder.path(snapshotName), append(held, '\n'), 0o644))
	env.Must(os.WriteFile(folder.path(stateName), []byte(cli.Read(stateName)), 0o644))
}
