package task_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func lastConfig(t *testing.T, env *acctest.Env) (machine emulator.Machine, config fly.Config) {
	runs, machines := runsOf(env), env.Fly.AllMachines(env.App)
	machine = machines[slices.IndexFunc(machines, func(m emulator.Machine) bool { return m.ID == runs[len(runs)-1].MachineID })]
	if err := json.Unmarshal(machine.Config, &config); err != nil {
		t.Fatal(err)
	}
	return machine, config
}

func TestATaskHasWhatItsGroupHas(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(deployment("shop:1"))
		deployed := env.Fly.ImageDigest("shop:1")
		env.Fly.PushImage("shop:1")
		tf.Must(withTask(backfill, `env = { MODE = "task" }`))
		machine, config := lastConfig(t, env)
		acctest.WantEqual(t, "the machine", []string{machine.ImageDigest, machine.Region, machine.Env["MODE"], machine.Env["KEPT"], machine.Secrets["KEY"]},
			[]string{deployed, "iad", "task", "kept", "secret-value"})
		acctest.WantEqual(t, "files, services, checks and a volume",
			[]bool{len(config.FileContents()) > 0, config.HasServices(), config.CheckCount() > 0, config.HasMount()}, []bool{true, false, false, false})
		acctest.WantEqual(t, "state", []string{tf.Attr(address, "machine_id"), tf.Attr(address, "image_digest")}, []string{machine.ID, deployed})

		tf.Must(withTask(backfill, `process_group = "worker"`))
		_, config = lastConfig(t, env)
		acctest.WantEqual(t, "the worker's memory", config.Guest().MemoryMB, 1024)

		tf.Must(withTask(backfill, `image = "tools:1"`, `region = "ams"`, `size = "performance-2x"`))
		machine, config = lastConfig(t, env)
		acctest.WantEqual(t, "the machine", fmt.Sprint(machine.ImageDigest, machine.Region, config.Guest().CPUs), fmt.Sprint(env.Fly.ImageDigest("tools:1"), "ams", 2))
		wantRuns(t, env, true, true, true)
	})
}

func TestWhatRunsATaskAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		for i, step := range []struct {
			config string
			runs   int
		}{
			{withTask(backfill), 1},
			{deployment("shop:2") + task(backfill), 1},
			{withTask(backfill, `timeouts { update = "5m" }`, "env = {}"), 1},
			{withTask(backfill, `triggers = { a = "1" }`), 2},
			{withTask(backfill), 3},
			{withTask(backfill, `triggers = { a = "1" }`), 4},
			{deployment("shop:1"), 4},
			{withTask(backfill, `triggers = { a = "1" }`), 5},
		} {
			tf.Must(step.config)
			acctest.WantEqual(t, fmt.Sprint("the runs after step ", i), len(runsOf(env)), step.runs)
			acctest.WantEqual(t, "machines of the task", len(taskMachines(env)), 0)
		}
	})
}

func TestAccMainATaskThatIsReplacedRunsAgain(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(withTask(backfill)).Apply()
	cli.WantEmptyPlan()
	cli.Apply("-replace=" + address)
	wantRuns(t, env, true, true)
	cli.Configure(withTask(backfill, "lifecycle { create_before_destroy = true }")).Apply("-replace=" + address)
	wantRuns(t, env, true, true, true)
	cli.Apply("-replace=" + address)
	wantRuns(t, env, true, true, true, true)
	cli.Must("destroy", "-auto-approve", "-target=fly_deployment.d")
	acctest.WantEqual(t, "machines", len(env.Fly.Machines(env.App)), 0)
}

func TestATaskThatFailsIsRunAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		const failing = `command = ["false"]`
		tf.MustFail(withTask(failing), "exit code 1", "fly logs")
		tf.MustFail(withTask(failing), "exit code 1")
		tf.Must(withTask(backfill))
		tf.MustFail(withTask(failing), "exit code 1")
		tf.WantPlan(withTask(failing), acctest.Actions{address: driver.Update})
		tf.MustFail(withTask(endless, `timeouts { update = "1s" }`), "raise its timeout")
		wantRuns(t, env, false, false, true, false, false)
	})
}

// Fly must keep the record of a destroyed machine for a while, since that is all that a kill after the last request leaves.
func TestAKillAtAnyRequestRunsTheCommandOnce(t *testing.T) {
	t.Parallel()
	otherAnswers := emulator.OtherAnswers()
	otherAnswers.PruneDestroyed = false
	for name, quirks := range map[string]emulator.Quirks{"default": {}, "other": otherAnswers} {
		for _, isKilled := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "/killed=", isKilled), func(t *testing.T) {
				t.Parallel()
				env := acctest.Emulated(t, emulator.Options{Quirks: quirks})
				tf := env.InProcess()
				tf.Must(deployment("shop:1"))
				var want []bool
				for nth, isReached := 1, true; isReached; nth += sample.Stride() {
					config, saved := withTask(backfill, fmt.Sprintf("triggers = { n = %d }", nth)), tf.State[address]
					isReached = tf.ApplyUntil(config, acctest.Interruption{Killed: isKilled, At: acctest.NthRequest(nth)})
					if !isReached && isKilled && len(want) > 0 {
						tf.State[address] = saved // The kill comes after the last request, and before state is written.
					}
					env.ExpireLeases()
					tf.Must(config)
					want = append(want, true)
					wantRuns(t, env, want...)
				}
			})
		}
	}
}

func TestAccMainAfterCtrlCTheNextApplyTakesTheResult(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(withTask(endless))
	acctest.WantText(t, cli.CtrlC(whileItRuns(env), "apply", "-auto-approve"), "may still be running")
	running := acctest.Only(t, taskMachines(env))

	// A deploy neither destroys it nor waits for it.
	cli.Configure(deployment("shop:2")).Apply()
	acctest.WantEqual(t, "its state", acctest.Only(t, taskMachines(env)).State, "started")

	env.Must(env.Succeed(running.ID))
	cli.Configure(deployment("shop:2") + task(endless)).Apply()
	wantRuns(t, env, true)
}

func interrupted(t *testing.T) (*acctest.Env, *acctest.InProcess, emulator.Machine) {
	env, tf := acctest.StartInProcess(t)
	tf.ApplyUntil(withTask(endless), acctest.Interruption{At: whileItRuns(env)})
	env.ExpireLeases()
	return env, tf, acctest.Only(t, taskMachines(env))
}

func TestAFailureThatNobodySawIsReported(t *testing.T) {
	env, tf, running := interrupted(t)
	env.Must(env.Fly.ExitMachine(env.App, running.ID, 3))
	tf.MustFail(withTask(endless), "exit code 3")
	wantRuns(t, env, false)
}

func TestOtherArgumentsStopARunThatWasLeft(t *testing.T) {
	env, tf, _ := interrupted(t)
	acctest.WantText(t, strings.Join(tf.Must(withTask(backfill)).Warnings, "\n"), "An earlier run of the task was stopped")
	wantRuns(t, env, false, true)
}

func TestARevertEndsAnInterruptedRun(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(withTask(backfill))
	succeededIn := tf.Attr(address, "machine_id")
	tf.ApplyUntil(withTask(endless), acctest.Interruption{At: whileItRuns(env)})
	env.ExpireLeases()
	tf.MustDo(withTask(backfill), acctest.Actions{address: driver.Update})
	wantRuns(t, env, true, false)
	acctest.WantEqual(t, "machine_id", tf.Attr(address, "machine_id"), succeededIn)
	tf.WantPlan(withTask(backfill), nil)
}

func TestAnotherAddressDoesNotRunATaskAgain(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	tf.Must(withTask(backfill))
	tf.MustRefuse(strings.Replace(withTask(backfill), `"t"`, `"renamed"`, 1), "moved block")
}

func TestATaskThatNobodyReturnsForIsRemoved(t *testing.T) {
	env, tf, running := interrupted(t)
	acctest.WantText(t, strings.Join(tf.WantPlan(deployment("shop:1"), nil).Warnings, "\n"), "A task is still running", running.ID)
	env.Change(http.MethodPost, "/apps/$APP/machines/"+running.ID+"/metadata/terraform_task_deadline", `{"value": "1000"}`)
	result := tf.Must(deployment("shop:1"))
	acctest.WantText(t, result.PlannedAttr("fly_deployment.d", "change_summary"), "1 leftover machine")
	wantRuns(t, env, false)
}

func TestADestroyLeavesNoTaskBehind(t *testing.T) {
	env, tf, _ := interrupted(t)
	tf.Must(acctest.AppWithArguments("assign_shared_ip_address = true"))
	acctest.WantEqual(t, "machines", len(env.Fly.Machines(env.App)), 0)
}

func TestWhatAPlanRefuses(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	for arguments, want := range map[string]string{
		`process_group = "workr"`: `Did you mean "worker"? Its groups with machines are web, worker`,
		`size = "large"`:          "shared-cpu-2x",
		`image = "Not An Image"`:  "must be a reference",
		`region = "a,b"`:          "one region's code",
	} {
		tf.MustRefuse(withTask(backfill, arguments), want)
	}
	tf.MustRefuse(withTask(backfill)+strings.Replace(task(endless), `"t"`, `"twin"`, 1), "Two tasks have one name")
	acctest.WantEqual(t, "writes", env.Writes(), nil)

	// A workspace that does not have the deployment asks Fly.
	tf.Must(deployment("shop:1"))
	apart := strings.Replace(task(backfill, `process_group = "mailer"`), "fly_deployment.d.app", `"$APP"`, 1)
	env.InProcess().MustRefuse(apart, "web, worker")
}
