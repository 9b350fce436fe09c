package image_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccArchiveThatTheSameApplyBuilds(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.4.0", "1.6.0")
	for version, step := range []struct {
		content string
		boots   int
	}{{"first", 1}, {"first", 1}, {"second", 2}} {
		image := acctest.Image(t, step.content)
		acctest.WriteArchive(t, filepath.Join(cli.Dir, "next.tar"), image)
		cli.Configure(imageWith("archive = terraform_data.build.output") + deploysTheImage + fmt.Sprintf(`
resource "terraform_data" "build" {
  input            = "image.tar"
  triggers_replace = %d
  provisioner "local-exec" { command = "mv next.tar image.tar" }
}
`, version)).Apply()
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "digest and boots", []any{machine.ImageDigest, machine.Boots}, []any{acctest.DigestOf(t, image), step.boots})
	}
}

func TestChangedSourceDeploysOnlyAnotherDigest(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	_, err := env.Fly.SeedApp(emulator.App{Name: "builds"})
	env.Must(err)
	for _, step := range []struct {
		tag, content string
		boots        int
	}{{"v1", "first", 1}, {"stable", "first", 1}, {"v2", "second", 2}} {
		image := acctest.Image(t, step.content)
		env.SeedImage("builds", step.tag, image)
		tf.Must(imageWith(`source = "registry.fly.io/builds:%s"`, step.tag) + deploysTheImage)
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "digest and boots", []any{machine.ImageDigest, machine.Boots}, []any{acctest.DigestOf(t, image), step.boots})
	}
}

func TestDeployWaitsForAnImageThatWasJustPushed(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	path := filepath.Join(t.TempDir(), "image.tar")
	for _, content := range []string{"first", "second"} {
		image := acctest.Image(t, content)
		acctest.WriteArchive(t, path, image)
		env.Fly.HideImage("registry.fly.io/"+env.App+"@"+acctest.DigestOf(t, image), 3)
		tf.Must(imageWith("archive = %q", path) + deploysTheImage)
		acctest.WantEqual(t, "digest", env.OnlyMachine().ImageDigest, acctest.DigestOf(t, image))
	}
}

func TestPushEndsAtItsTimeout(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	path := filepath.Join(t.TempDir(), "image.tar")
	acctest.WriteArchive(t, path, acctest.Image(t, "first"))
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.IsRegistry() {
			return &emulator.Fault{Kind: emulator.FaultNoAnswer}
		}
		return nil
	})
	tf.MustFail(imageWith("archive = %q\ntimeouts { create = \"200ms\" }", path), "Timed out", "timeouts")
	if _, isInState := tf.State[address]; isInState {
		t.Error("an image that was not pushed is in state")
	}
}
