//go:build unix

package released_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var (
	record         = flag.String("record", "", "the folder of testdata whose main.tf to apply and record")
	fromScenario   = flag.String("scenario", "", "the scenario from which to write main.tf first")
	recordedBinary = flag.String("provider", "", "the provider binary to record with, in place of a build of this checkout")
)

func TestAccRecord(t *testing.T) {
	if *record == "" {
		t.Skip("records a fixture when given -record")
	}
	folder := fixture(*record)
	if _, err := os.Stat(folder.path(stateName)); err == nil {
		t.Fatalf("%s is recorded already, and users may hold such state; record a new folder", folder)
	}
	env := acctest.Emulated(t, scenario.Options())
	if *fromScenario != "" {
		env.Must(os.MkdirAll(folder.path(""), 0o755))
		env.Must(os.WriteFile(folder.path(configName), configOf(t, *fromScenario), 0o644))
	}
	cli := env.CLI()
	if !cli.Since("1.12.0", "") {
		t.Fatal("this CLI would leave out the resource identities; set TF_ACC_TERRAFORM_PATH to Terraform 1.12 or later")
	}
	if *recordedBinary != "" {
		binary, err := os.ReadFile(*recordedBinary)
		env.Must(err)
		env.Must(os.WriteFile(cli.Binary, binary, 0o755))
	}
	if _, err := os.Stat(folder.path(beforeName)); err == nil {
		cli.Configure(string(folder.read(t, beforeName))).Apply()
	}

	folder.configure(t, cli)
	if strings.HasPrefix(*record, "killed/") {
		killApply(t, env, cli, killedDeploys[filepath.Base(*record)].killAt)
	} else {
		cli.Apply()
		// Some private state is written only by a refresh.
		cli.Apply("-refresh-only")
	}

	held, err := json.MarshalIndent(takeSnapshot(env), "", "  ")
	env.Must(err)
	env.Must(os.WriteFile(folder.path(snapshotName), append(held, '\n'), 0o644))
	env.Must(os.WriteFile(folder.path(stateName), []byte(cli.Read(stateName)), 0o644))
}

// configOf returns a scenario's first configuration, with an app of its own.
func configOf(t *testing.T, name string) []byte {
	t.Helper()
	all := scenario.All()
	i := slices.IndexFunc(all, func(s scenario.Scenario) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("there is no scenario %s", name)
	}
	config := strings.ReplaceAll(all[i].Config(scenario.Variant{}), `"$APP"`, "fly_app.this.name")
	return hclwrite.Format([]byte(scenario.Block("fly_app", "this", `name = "released"`) + config))
}

// killApply starts an apply, and kills the CLI and the provider at a request, which does not take effect.
func killApply(t *testing.T, env *acctest.Env, cli *acctest.CLI, at moment) {
	t.Helper()
	if at == nil {
		t.Fatalf("killedDeploys has no moment for %s", *record)
	}
	env.App = killedApp
	if _, err := os.Stat(filepath.Join(cli.Dir, stateName)); err != nil {
		cli.Apply("-target=fly_app.this")
	}
	var reached atomic.Bool
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if !reached.Load() && !at(env, request) {
			return nil
		}
		reached.Store(true)
		return &emulator.Fault{Kind: emulator.FaultNoAnswer}
	})
	command := cli.Command(t.Context(), "apply", "-auto-approve")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	env.Must(command.Start())
	env.Await("the moment of the kill", reached.Load)
	env.Must(syscall.Kill(-command.Process.Pid, syscall.SIGKILL))
	if command.Wait() == nil {
		t.Fatal("the apply ended before the kill")
	}
	env.Fly.Settle()
}
