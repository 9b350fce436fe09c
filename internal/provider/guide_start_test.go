package provider_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestAccGettingStarted(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	acctest.WantText(t, r.apply(), "Creates 2 machines", "3 added", `url = "https://example-shop.fly.dev"`)
	first := r.machinesOf("app")[0].ImageDigest

	r.write("index.html", "<h1>Now with free shipping</h1>")
	acctest.WantText(t, r.apply(), "Restarts 2 machines, 1 at a time")
	acctest.WantEqual(t, "the image is new", r.machinesOf("app")[0].ImageDigest != first, true)
	r.wantServing("app")

	r.cli.Must("destroy", "-auto-approve")
	r.WantNothingLeft()
}

func TestReadmeBeginsWithTheQuickstart(t *testing.T) {
	shown := terraformFence.FindStringSubmatch(readFile(t, filepath.Join(checkout, "README.md")))[1]
	if !strings.HasPrefix(example(t, "quickstart", "main.tf"), shown) {
		t.Errorf("the README shows another configuration:\n%s", shown)
	}
}

func TestAccModuleIsTestedOfflineAsTheGuideSays(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.cli.Needs("1.6.0", "1.6.0").Must("init")
	acctest.WantText(t, r.cli.Must("test"), "Success! 1 passed, 0 failed.")
	r.WantNothingLeft()
}

func TestAccRollbackIsTestedAsTheGuideSays(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("The script needs a POSIX shell.")
	}
	r, bin := newReader(t), t.TempDir()
	r.Must(os.Symlink(r.cli.CLI, filepath.Join(bin, "terraform")))
	// The script must leave this state alone.
	r.write("backend.tf", "terraform {\nbackend \"local\" {\npath = \""+filepath.Join(bin, "real.tfstate")+"\"\n}\n}\n")
	run := func(variables ...string) (string, error) {
		script := exec.CommandContext(t.Context(), "sh", "test-rollback.sh")
		script.Dir = r.cli.Dir
		script.Env = append(append(r.cli.Env, "PATH="+bin+":"+os.Getenv("PATH")), variables...)
		output, err := script.CombinedOutput()
		return string(output), err
	}

	if output, err := run("FLY_HTTP_ENDPOINT=http://localhost:1"); err == nil || !strings.Contains(output, "under fly-emulator") {
		t.Fatalf("without the emulator's address, got the error %v and:\n%s", err, output)
	}
	output, err := run()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	acctest.WantText(t, output, "was rolled back", "the former image runs")
	acctest.WantEqual(t, "the app serves", r.Fly.CanServe(shop, "app"), true)
	if _, err := os.Stat(filepath.Join(bin, "real.tfstate")); err == nil {
		t.Error("the script has used the configuration's own backend")
	}
}
