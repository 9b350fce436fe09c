package provider_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

func TestAccTheProductionExampleIsNotDeployedWithoutItsBucketsKeys(t *testing.T) {
	const app, bucketAddress = "example-shop-staging", "fly_tigris_bucket.uploads"
	env, cli := acctest.StartCLI(t)
	env.Must(os.CopyFS(cli.Dir, os.DirFS(filepath.Join(checkout, "examples", "production"))))
	env.Must(cli.Write("fast.tf", env.Config("")))
	acctest.WriteArchive(t, filepath.Join(cli.Dir, "image.tar"), acctest.Image(t, "example"))
	cli.Must("init")
	bucket := func() emulator.AddOn {
		return acctest.Only(t, slices.DeleteFunc(env.Fly.AddOns(), func(addOn emulator.AddOn) bool { return addOn.Type != addons.Tigris }))
	}

	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == "CreateAddOn" && bytes.Contains(request.Body, []byte(addons.Tigris)) {
			return &emulator.Fault{Kind: emulator.Fault502, AfterEffect: true}
		}
		return nil
	})
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), bucket().ID, "import {", "fly storage destroy")
	env.Fly.SetFaults(nil)

	// Neither a second try nor an import gets the app deployed without keys.
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "already exists", "fly storage destroy")
	cli.Must("import", bucketAddress, bucket().ID)
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "keys are not in state")
	acctest.WantEqual(t, "machines", len(env.Fly.Machines(app)), 0)

	cli.Must("state", "rm", bucketAddress)
	env.DeleteAddOn(bucket().ID)
	cli.Apply()
	acctest.WantEqual(t, "the app's key", env.Fly.Secrets(app)["AWS_SECRET_ACCESS_KEY"], bucket().Secret)
}
