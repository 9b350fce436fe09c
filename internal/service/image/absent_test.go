package image_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

var deploysANewConfig = strings.Replace(deploysTheImage, "ha = false", "ha = false\nenv = { CONFIG = \"new\" }", 1)

func TestAccMainAbsentArchiveNeverDeploysOnTheOldImage(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	path, config := filepath.Join(cli.Dir, "image.tar"), imageWith(`archive = "image.tar"`)
	first, second := acctest.Image(t, "first"), acctest.Image(t, "second")
	wantRunning := func(digest, variable string) {
		t.Helper()
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "digest and config", []string{machine.ImageDigest, machine.Env["CONFIG"]}, []string{digest, variable})
	}
	planWithoutArchive := func() string {
		env.Must(os.RemoveAll(path))
		return cli.Must("plan", "-out=saved")
	}
	acctest.WriteArchive(t, path, first)
	cli.Configure(config + deploysTheImage).Apply()

	// The same image arrives between the plan and its apply.
	planWithoutArchive()
	acctest.WriteArchive(t, path, first)
	cli.Must("apply", "saved")
	acctest.WantEqual(t, "boots", env.OnlyMachine().Boots, 1)

	cli.Configure(config + deploysANewConfig)
	env.Must(os.Remove(path))
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "no such file", "keep_if_archive_missing")
	wantRunning(acctest.DigestOf(t, first), "")

	acctest.WantText(t, planWithoutArchive(), acctest.DigestOf(t, first)+`" -> (known after apply)`)
	acctest.WriteArchive(t, path, second)
	cli.Must("apply", "saved")
	wantRunning(acctest.DigestOf(t, second), "new")
	cli.WantEmptyPlan()
}

func TestKeepingTheImageOfAnAbsentArchiveIsAnOptIn(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	path, image := filepath.Join(t.TempDir(), "image.tar"), acctest.Image(t, "first")
	keeps := imageWith("archive = %q\nkeep_if_archive_missing = true", path)
	tf.MustFail(keeps, "no such file")
	acctest.WriteArchive(t, path, image)
	tf.Must(imageWith("archive = %q", path) + deploysTheImage)

	env.Must(os.Remove(path))
	tf.WantWarning(keeps+deploysANewConfig, "the plan keeps the image")
	tf.Must(keeps + deploysANewConfig)
	machine := env.OnlyMachine()
	acctest.WantEqual(t, "digest and config", []string{machine.ImageDigest, machine.Env["CONFIG"]}, []string{acctest.DigestOf(t, image), "new"})

	env.Fly.PruneImage(env.App, acctest.DigestOf(t, image))
	tf.MustFail(keeps+deploysANewConfig, "no such file")
}
