package image_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const address = "fly_registry_image.i"

var (
	pushes          = acctest.Actions{address: driver.Update}
	deploysTheImage = acctest.InApp("fly_deployment", "d", "config = \"primary_region = 'ams'\"\nha = false\nimage = fly_registry_image.i.ref")
)

func imageWith(arguments string, values ...any) string {
	return acctest.AppOnly + acctest.InApp("fly_registry_image", "i", fmt.Sprintf(arguments, values...))
}

func TestAccMainFromAnArchiveToARunningApp(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	build := func(content string) string {
		image := acctest.Image(t, content)
		acctest.WriteArchive(t, filepath.Join(cli.Dir, "image.tar"), image)
		return acctest.DigestOf(t, image)
	}
	cli.Configure(imageWith(`archive = "image.tar"`) + deploysTheImage)
	var digest string
	for _, content := range []string{"first", "second"} {
		digest = build(content)
		acctest.WantText(t, cli.Apply(), `"registry.fly.io/`+env.App+"@"+digest+`"`)
		acctest.WantEqual(t, "digest", env.OnlyMachine().ImageDigest, digest)
	}
	build("emulator/crash")
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "rolled back", "The last lines of machine", "this process always fails")
	acctest.WantEqual(t, "machine after the rollback", []any{env.OnlyMachine().ImageDigest, env.OnlyMachine().Healthy}, []any{digest, true})

	env.Must(os.Remove(filepath.Join(cli.Dir, "image.tar")))
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
}

func TestArchiveThatIsPrunedAbsentOrRetagged(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		path, image := filepath.Join(t.TempDir(), "image.tar"), acctest.Image(t, "first")
		config := imageWith("archive = %q\n", path) + deploysTheImage
		tf.WantWarning(config, "The archive is absent", "before the apply")
		tf.MustFail(config, "no such file", "Build the archive")
		acctest.WriteArchive(t, path, image)
		tf.Must(config)

		env.Fly.PruneImage(env.App, acctest.DigestOf(t, image))
		env.Fly.ResetRequests()
		tf.MustDo(config, pushes)
		acctest.WantEqual(t, "writes, with the layers still there", env.Writes(), []string{"PUT /v2/{app}/manifests"})

		env.Must(os.Remove(path))
		boots := env.OnlyMachine().Boots
		tf.MustDo(imageWith("archive = %q\ntag = \"v1\"\nkeep_if_archive_missing = true", path)+deploysTheImage, pushes)
		acctest.WantEqual(t, "tag and boots", []any{env.Fly.ImageDigest("registry.fly.io/" + env.App + ":v1"), env.OnlyMachine().Boots}, []any{acctest.DigestOf(t, image), boots})
	})
}

func TestOnlyTheLossOfItsAppRemovesAnImageFromState(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := imageInSeededApp(t, env)
	tf.Must(config)

	token := env.Variables["FLY_API_TOKEN"]
	env.Fly.AddToken(token, emulator.Grant{Org: "other"})
	tf.MustRefuse(config, "belong to another organization", "stays in state")
	env.Fly.AddToken(token, emulator.Grant{})
	env.WhileFailing("GET /v2/{app}/manifests", func() { tf.MustRefuse(config, "gave up after 7 attempts") })
	env.Change("DELETE", "/apps/$APP", "")
	tf.WantPlan(config, acctest.Actions{address: driver.Create})
}

func TestPushSurvivesAFaultInEachKindOfRequest(t *testing.T) {
	t.Parallel()
	path, image := filepath.Join(t.TempDir(), "image.tar"), acctest.Image(t, "first")
	acctest.WriteArchive(t, path, image)
	// Each kind of request fails the first time, which takes more retries than usual.
	config := imageWith("archive = %q", path) + "provider \"fly\" {\nrequest_timeout = \"300ms\"\nmax_retries = 20\n}\n"
	var faults []emulator.Fault
	for _, kind := range emulator.FaultKinds() {
		faults = append(faults, emulator.Fault{Kind: kind}, emulator.Fault{Kind: kind, AfterEffect: true})
	}
	for _, fault := range faults {
		t.Run(fault.String(), func(t *testing.T) {
			env, tf := acctest.StartInProcess(t)
			var struck sync.Map
			env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if _, again := struck.LoadOrStore(request.Route, true); request.IsRegistry() && !again {
					return &fault
				}
				return nil
			})
			tf.Must(config)
			acctest.WantEqual(t, "digest", tf.Attr(address, "digest"), acctest.DigestOf(t, image))
		})
	}
}
