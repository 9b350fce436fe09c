package task_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestMain(m *testing.M) { os.Exit(acctest.Main(m)) }

const (
	address = "fly_task.t"
	flyToml = `primary_region = "iad"
env = { MODE = "file", KEPT = "kept" }
processes = { web = "bin/web", worker = "bin/worker" }
http_service = { processes = ["web"], internal_port = 80, auto_start_machines = true, auto_stop_machines = "stop", checks = [{ path = "/" }] }
files = [{ guest_path = "/etc/app.conf", raw_value = "YQ==" }]
mounts = [{ processes = ["web"], source = "data", destination = "/data" }]
vm = [{ processes = ["worker"], memory = "1gb" }]
deploy = { wait_timeout = "3s", max_unavailable = 1 }
`
	backfill = `command = ["bin/backfill"]`
	// endless goes on until the test ends it.
	endless = `command = ["sleep", "3600"]`
)

func deployment(image string) string {
	return acctest.AppWithArguments("assign_shared_ip_address = true") + acctest.InApp("fly_secrets", "s", `values = { KEY = "secret-value" }`) +
		acctest.InApp("fly_deployment", "d", fmt.Sprintf("config = %q\nimage = %q\nmin_secrets_version = fly_secrets.s.version", flyToml, image))
}

func task(arguments ...string) string {
	return "resource \"fly_task\" \"t\" {\napp = fly_deployment.d.app\nname = \"backfill\"\n" + strings.Join(arguments, "\n") + "\n}\n"
}

func withTask(arguments ...string) string { return deployment("shop:1") + task(arguments...) }

func runsOf(env *acctest.Env) []emulator.Command {
	return slices.DeleteFunc(env.Fly.Commands(env.App), func(c emulator.Command) bool { return !c.IsTask })
}

func taskMachines(env *acctest.Env) []emulator.Machine {
	env.Fly.Settle()
	return slices.DeleteFunc(env.Fly.Machines(env.App), func(m emulator.Machine) bool { return m.Metadata["terraform_task"] == "" })
}

// wantRuns fails the test unless the task's runs have ended so, and no machine of it is left.
func wantRuns(t *testing.T, env *acctest.Env, succeeded ...bool) {
	t.Helper()
	acctest.WantEqual(t, "machines of the task", len(taskMachines(env)), 0)
	var got []bool
	for _, run := range runsOf(env) {
		got = append(got, run.Succeeded)
	}
	acctest.WantEqual(t, "which runs succeeded", got, succeeded)
}

// whileItRuns picks a request that waits for a task's command.
func whileItRuns(env *acctest.Env) func(emulator.Request) bool {
	return func(request emulator.Request) bool {
		return strings.HasSuffix(request.Path, "/wait") && slices.ContainsFunc(runsOf(env), func(run emulator.Command) bool {
			return run.Ended.IsZero() && strings.Contains(request.Path, run.MachineID)
		})
	}
}
