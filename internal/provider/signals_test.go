//go:build unix

package provider_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccMainSIGTERMDuringACreateLeavesTheBucketAndItsKeysInState(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppOnly + acctest.InApp("fly_secrets", "keys", "values = fly_tigris_bucket.files.environment") + `
resource "fly_tigris_bucket" "files" {
  name         = "shop-files"
  accept_terms = true
}
`)
	isCreate := func(request emulator.Request) bool { return bytes.Contains(request.Body, []byte("createAddOn")) }
	acctest.WantNoText(t, cli.Terminate(isCreate, "apply", "-auto-approve", "-target=fly_tigris_bucket.files"), "Plugin did not respond")

	buckets := env.Fly.AddOns()
	acctest.WantEqual(t, "buckets", len(buckets), 1)
	acctest.WantText(t, cli.Read("terraform.tfstate"), buckets[0].ID, `"tsec_`)
	// As after Ctrl-C, a create that has not seen the bucket become ready leaves it tainted.
	if strings.Contains(cli.Read("terraform.tfstate"), `"tainted"`) {
		cli.Must("untaint", "fly_tigris_bucket.files")
	}
	acctest.WantText(t, cli.Apply(), "2 added, 0 changed, 0 destroyed")
}

func TestAccMainProviderEndsOnceTerraformIsGone(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	// The provisioner's parent is the CLI, and the provider is idle while it runs.
	cli.Configure(`
resource "fly_app" "a" {
  name = "$APP"
  provisioner "local-exec" { command = "kill -9 $PPID" }
}
`)
	// A provider inherits the CLI's input, so that pipe breaks when the last of them has ended.
	input, writer, err := os.Pipe()
	env.Must(err)
	defer writer.Close()
	command := cli.Command(t.Context(), "apply", "-auto-approve")
	command.Stdin, command.SysProcAttr = input, &syscall.SysProcAttr{Setpgid: true}
	env.Must(command.Start())
	env.Must(input.Close())
	defer func() {
		if t.Failed() {
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		}
	}()

	if err := command.Wait(); command.ProcessState.Exited() {
		t.Fatalf("the CLI ended by itself: %v", err)
	}
	env.Await("the provider to end", func() bool {
		_, err := writer.WriteString(" ")
		return errors.Is(err, syscall.EPIPE)
	})
}
