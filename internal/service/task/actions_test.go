package task_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func action(typeName, arguments string) string {
	return fmt.Sprintf("action %q \"it\" {\nconfig {\napp = fly_deployment.d.app\n%s\n}\n}\n", typeName, arguments)
}

func TestAccTheRunActionRunsEachTime(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	const invoke = "-invoke=action.fly_deployment_run.it"
	configure := func(arguments string) { cli.Configure(deployment("shop:1") + action("fly_deployment_run", arguments)) }
	cli.Needs("1.14.0", "")
	configure(backfill)
	cli.Apply()
	acctest.WantText(t, cli.Apply(invoke), "creating task-run-", "Exit code 0")
	cli.Apply(invoke)
	configure(`command = ["false"]`)
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", invoke), "exit code 1")
	configure(backfill + "\nprocess_group = \"mailer\"")
	acctest.WantText(t, cli.MustFail("plan", invoke), "web, worker")
	wantRuns(t, env, true, true, false)
}

func TestAccTheRestartActionKeepsTheAppServing(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	const invoke = "-invoke=action.fly_deployment_restart.it"
	scaled := strings.Replace(deployment("shop:1"), "image =", "scale = { web = { iad = 3 } }\nimage =", 1)
	cli.Needs("1.14.0", "").Configure(scaled + action("fly_deployment_restart", "")).Apply()
	before := env.Fly.Machines(env.App)
	var sleeper emulator.Machine
	for _, m := range before {
		if m.Metadata["fly_process_group"] == "web" {
			sleeper = m
		}
	}
	env.Must(env.Fly.Autostop(env.App, sleeper.ID))

	fewest := env.FewestAbleToServe("web", func() { acctest.WantText(t, cli.Apply(invoke), "restarting web-iad-", "is healthy") })
	acctest.WantEqual(t, "the fewest that could serve", fewest, 2)
	for i, m := range env.Fly.Machines(env.App) {
		ran := before[i].State == "started" && m.ID != sleeper.ID
		acctest.WantEqual(t, m.Name+" has restarted, and is healthy", []bool{m.InstanceID != before[i].InstanceID, m.Healthy}, []bool{ran, ran})
	}
	cli.WantEmptyPlan()

	env.Fly.BreakImage("shop@"+sleeper.ImageDigest, "emulator/crash")
	cli.Configure(scaled + action("fly_deployment_restart", `process_group = "web"`))
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve", invoke), "exit code 1")
	healthy := 0
	for _, m := range env.Fly.Machines(env.App) {
		if m.Healthy {
			healthy++
		}
	}
	acctest.WantEqual(t, "the healthy machines, of the web and the worker", healthy, 2)
}

func TestADeployThatWasCutOffCanBeRevertedAfterARestart(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	blueGreen := func(image string) string {
		return acctest.AppOnly + acctest.InApp("fly_deployment", "d", fmt.Sprintf("image = %q\nconfig = %q", image,
			"primary_region = 'iad'\nstrategy = 'bluegreen'\nhttp_service = { internal_port = 80, checks = [{ path = '/' }] }"))
	}
	tf.Must(blueGreen("shop:1"))
	tf.ApplyUntil(blueGreen("shop:2"), acctest.Interruption{At: func(request emulator.Request) bool { return strings.HasSuffix(request.Path, "/cordon") }})
	env.ExpireLeases()
	env.Must(tf.Invoke(t.Context(), "fly_deployment_restart", map[string]string{"app": env.App}))
	tf.Must(blueGreen("shop:1"))
	for _, m := range env.Fly.Machines(env.App) {
		acctest.WantEqual(t, m.Name+" can serve", m.CanServe, true)
	}
}

func TestARestartThatIsTriedAgainSparesTheLastMachine(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(strings.Replace(deployment("shop:1"), "image =", "scale = { web = { iad = 2 } }\nimage =", 1))
	env.Change(http.MethodPost, "/apps/$APP/secrets", `{"values": {"KEY": "emulator/crash"}}`)
	for range 2 {
		err := tf.Invoke(t.Context(), "fly_deployment_restart", map[string]string{"app": env.App, "process_group": "web"})
		acctest.WantText(t, fmt.Sprint(err), "put the old one back")
		env.Fly.Settle()
		acctest.WantEqual(t, "a machine of the web is healthy", slices.ContainsFunc(env.Fly.Machines(env.App), func(m emulator.Machine) bool {
			return m.Healthy && m.Metadata["fly_process_group"] == "web"
		}), true)
	}
}

func TestARestartSparesAMachineThatGotAScheduleWhileItWaited(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(deployment("shop:1"))
	scheduled := strings.Replace(deployment("shop:1"), "image =", "schedules = { worker = \"daily\" }\nimage =", 1)
	var hasDeployed atomic.Bool
	var version string
	worker := func() emulator.Machine {
		return acctest.Only(t, slices.DeleteFunc(env.Fly.Machines(env.App), func(m emulator.Machine) bool { return m.Metadata["fly_process_group"] != "worker" }))
	}
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.HasSuffix(request.Path, "/lease") && !hasDeployed.Swap(true) {
			tf.Must(scheduled)
			// This is how a deploy leaves it that is killed during the first run.
			env.Change(http.MethodPost, "/apps/$APP/machines/"+worker().ID+"/metadata/terraform_group_role", `{"value": "unproven"}`)
			version = worker().InstanceID
		}
		return nil
	})
	env.Must(env.InProcess().Invoke(t.Context(), "fly_deployment_restart", map[string]string{"app": env.App}))
	acctest.WantEqual(t, "the version of the scheduled machine", worker().InstanceID, version)
}
