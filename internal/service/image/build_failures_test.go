package image_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
)

const runsMake = "FROM scratch\nRUN make\n"

// hang makes each RUN step go on until it is cancelled. It returns how many are running.
func hang(env *acctest.Env) *atomic.Int32 {
	var running atomic.Int32
	env.Fly.Builder().SetRunner(func(ctx context.Context, _ string, _ map[string]string) (string, int) {
		running.Add(1)
		defer running.Add(-1)
		<-ctx.Done()
		return "", 0
	})
	return &running
}

func applyError(t *testing.T, env *acctest.Env, tf *acctest.InProcess, config string) string {
	t.Helper()
	_, err := tf.Apply(t.Context(), env.Config(config))
	if err == nil {
		t.Fatal("the apply succeeded")
	}
	return err.Error()
}

func TestAFailedStepIsNamedAndQuoted(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, runsMake)
	tf.Must(buildOf(dir))
	former := tf.Attr(buildAddress, "ref")

	env.Fly.Builder().SetRunner(func(context.Context, string, map[string]string) (string, int) {
		return "the first line\n" + strings.Repeat("compiling\n", 30) + "main.c:3: \x1b[31merror\x1b[0m: no such function\n", 2
	})
	acctest.WriteFiles(t, dir, acctest.Files{"page": "second"})
	text := applyError(t, env, tf, buildOf(dir))
	acctest.WantText(t, text, "RUN make", "line 2 of", "exit code: 2", "main.c:3:", "no such function")
	acctest.WantNoText(t, text, "the first line", "\x1b")
	acctest.WantEqual(t, "ref", tf.Attr(buildAddress, "ref"), former)
	acctest.WantEqual(t, "the builds", resultsOf(env), []builder.Result{builder.Succeeded, builder.Failed})
	tf.WantPlan(buildOf(dir), updatesTheBuild)
}

func TestADockerfileThatCannotBeBuilt(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.MustFail(buildOf(withDockerfile(t, "FROM scratch\n\nCOPPY . .\n")), "line 3 of", "unknown instruction: COPPY")
	tf.MustFail(buildOf(withDockerfile(t, "FROM scratch\nCOPY main.tf .\n")), "line 2 of", "not found", "Terraform's own files are left out")
	tf.MustFail(buildOf(withDockerfile(t, runsMake), `target = "web"`), `target stage "web" could not be found`)
	tf.MustFail(buildOf(withDockerfile(t, "FROM scratch\nRUN --mount=type=secret,id=npm,required make\n")), "line 2 of", "secret npm")
	acctest.WantEqual(t, "solves, none of which was repeated", len(env.Fly.Builder().Solves()), 4)
}

func TestAccASecretReachesItsStepAndNothingElse(t *testing.T) {
	const secret = "s3cr3t-t0ken-value"
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.11.0", "1.11.0")
	log := filepath.Join(t.TempDir(), "log")
	cli.Env = append(cli.Env, "TF_VAR_npm="+secret, "TF_LOG_PROVIDER=TRACE", "TF_LOG_PATH="+log)
	var exitCode atomic.Int32
	env.Fly.Builder().SetRunner(func(_ context.Context, _ string, secrets map[string]string) (string, int) {
		return fmt.Sprintln("token", secrets["npm"], "or", base64.StdEncoding.EncodeToString([]byte("user:"+secrets["npm"]))), int(exitCode.Load())
	})
	config := func(version, settings string) string {
		return buildOf(".", "secrets_wo = { npm = var.npm }", "triggers = { v = "+version+" }") +
			"variable \"npm\" { ephemeral = true }\nprovider \"fly\" {\n" + settings + "\n}"
	}
	env.Must(cli.Write("Dockerfile", "FROM scratch\nRUN --mount=type=secret,id=npm npm ci\n"))
	output := cli.Configure(config("1", "")).Apply()
	acctest.WantEqual(t, "the secrets of the step", lastSolve(t, env).Secrets, map[string]string{"npm": secret})

	exitCode.Store(1)
	withheld := cli.Configure(config("2", "")).MustFail("apply", "-auto-approve")
	acctest.WantText(t, withheld, "is not shown, because it mounts a secret")
	acctest.WantNoText(t, withheld, "token ")
	masked := cli.Configure(config("2", "failure_log_lines = 5")).MustFail("apply", "-auto-approve")
	acctest.WantText(t, masked, "Its last lines: token ")

	logged, err := os.ReadFile(log)
	env.Must(err)
	acctest.WantText(t, string(logged), "RUN --mount=type=secret,id=npm npm ci: done in")
	var sent strings.Builder
	for _, request := range env.Fly.Requests() {
		sent.Write(request.Body)
	}
	acctest.WantNoText(t, output+withheld+masked+string(logged)+cli.Read("terraform.tfstate")+sent.String(), secret)
	acctest.WantNoText(t, string(logged), "PRIVATE KEY", "depot_build_", "fm2_")
}

func TestACutConnectionIsRetried(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	var cuts atomic.Int32
	env.Fly.Builder().SetRunner(func(ctx context.Context, _ string, _ map[string]string) (string, int) {
		if cuts.Add(-1) >= 0 {
			env.Fly.Builder().CutConnections()
			<-ctx.Done()
		}
		return "", 0
	})
	dir := withDockerfile(t, runsMake)
	cuts.Store(2)
	tf.Must(buildOf(dir))
	cuts.Store(100)
	tf.MustFail(buildOf(dir, `args = { A = "b" }`)+`provider "fly" { max_retries = 2 }`, "was cut", "gave up after 3 attempts", "Check the network")
	acctest.WantEqual(t, "the builds", resultsOf(env), []builder.Result{builder.Succeeded, builder.Failed})
}

func TestATimeoutCancelsTheBuild(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, runsMake)
	tf.Must(buildOf(dir))
	running := hang(env)
	tf.MustFail(buildOf(dir, `args = { A = "b" }`, `timeouts { update = "3s" }`), "Timed out", "RUN make", "raise this resource's timeouts")
	env.Await("the step to end", func() bool { return running.Load() == 0 })
	last := env.Fly.Builder().Builds()[1]
	acctest.WantEqual(t, "the result", last.Result, builder.Cancelled)
	acctest.WantEqual(t, "the build has kept reporting", last.HealthReports > 1, true)
}

func TestCtrlCAtAnyRequestGivesTheBuilderBack(t *testing.T) {
	t.Parallel()
	dir := withDockerfile(t, runsMake)
	for nth, isReached := int32(1), true; isReached; nth++ {
		env := acctest.Emulated(t, emulator.Options{})
		tf := env.InProcess()
		tf.Must(acctest.AppOnly)
		ctx, interrupt := context.WithCancel(t.Context())
		var seen atomic.Int32
		env.Fly.SetFaults(func(emulator.Request) *emulator.Fault {
			if seen.Add(1) == nth {
				interrupt()
			}
			return nil
		})
		_, err := tf.Apply(ctx, env.Config(buildOf(dir)))
		isReached = ctx.Err() != nil
		interrupt()
		for _, build := range env.Fly.Builder().Builds() {
			if build.Result == "" {
				t.Fatalf("after Ctrl-C at request %d the build is not finished: %v", nth, err)
			}
		}
	}
}

func TestAccCtrlCCancelsTheBuild(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	env.Must(cli.Write("Dockerfile", runsMake))
	running := hang(env)
	output := cli.Configure(buildOf(".")).CtrlC(func(emulator.Request) bool { return running.Load() > 0 }, "apply", "-auto-approve")
	acctest.WantText(t, output, "Interrupted", "RUN make")
	env.Await("the step to end", func() bool { return running.Load() == 0 })
	acctest.WantEqual(t, "the builds", resultsOf(env), []builder.Result{builder.Cancelled})
}

func TestABuilderThatNeverComesIsGivenBack(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	env.Timing.Windows.Builder = 100 * time.Millisecond
	env.Fly.Builder().SetStarved(true)
	tf.MustFail(buildOf(withDockerfile(t, runsMake)), "No builder became ready", "set buildkit_address")
	acctest.WantEqual(t, "the builds", resultsOf(env), []builder.Result{builder.Failed})
}

func TestABuilderThatCannotBeGivenBackIsReported(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	env.WhileFailing("POST "+builder.DepotPath+"FinishBuild", func() {
		result := tf.Must(buildOf(withDockerfile(t, runsMake)))
		acctest.WantText(t, strings.Join(result.Warnings, "\n"), "Fly's builder was not given back")
	})
}

func TestADaemonOfTheUsersOwn(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, runsMake)
	address, err := env.Fly.Builder().StandInAddress()
	env.Must(err)
	env.Variables["FLY_BUILDKIT_ADDRESS"] = address
	tf.Must(buildOf(dir))
	acctest.WantEqual(t, "solves, and builds at Depot", []int{len(env.Fly.Builder().Solves()), len(env.Fly.Builder().Builds())}, []int{1, 0})

	edited := buildOf(dir, `args = { A = "b" }`)
	tf.MustFail(edited+fmt.Sprintf("provider \"fly\" { buildkit_address = %q }", "unix://"+filepath.Join(dir, "none")), "does not answer")
	for settings, want := range map[string]string{
		`buildkit_address = "tcp://builder.example.com:1234"`: "set buildkit_tls",
		`buildkit_address = "docker-container://buildkit"`:    "the provider runs none",
		`buildkit_address = "localhost:1234"`:                 "tcp://HOST:PORT",
		`buildkit_tls = { ca = "ca.pem" }`:                    `file("ca.pem")`,
		`buildkit_tls = { cert = "only" }`:                    "cert and key are no pair",
		`depot_endpoint = "http://depot.example.com"`:         "depot_endpoint",
	} {
		tf.MustRefuse(edited+"provider \"fly\" {\n"+settings+"\n}", want)
	}
}
