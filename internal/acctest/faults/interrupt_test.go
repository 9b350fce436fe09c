//go:build unix

package faults_test

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// signalApply starts an apply, waits until moment is closed, and signals the CLI and the provider as a
// terminal does. It returns the output, and how long they took to exit.
func signalApply(t *testing.T, env *acctest.Env, cli *acctest.CLI, moment <-chan struct{}, signal syscall.Signal) (string, time.Duration) {
	t.Helper()
	var output bytes.Buffer
	command := cli.Command(t.Context(), "apply", "-auto-approve")
	command.Stdout, command.Stderr, command.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	env.Must(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		t.Fatalf("the apply ended by itself (%v):\n%s", err, &output)
	case <-moment:
	}
	signalled := time.Now()
	env.Must(syscall.Kill(-command.Process.Pid, signal))
	if err := <-ended; err == nil {
		t.Fatalf("the apply succeeded:\n%s", &output)
	}
	return output.String(), time.Since(signalled)
}

// leaveUnanswered leaves a route's requests unanswered, and returns a channel that is closed at the
// second one. With skipOne, the first request has no effect.
func leaveUnanswered(env *acctest.Env, route string, skipOne bool) <-chan struct{} {
	var mu sync.Mutex
	second, seen := make(chan struct{}), 0
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		mu.Lock()
		defer mu.Unlock()
		if request.Route != route {
			return nil
		}
		if seen++; seen == 2 {
			close(second)
		}
		return &emulator.Fault{Kind: emulator.FaultNoAnswer, AfterEffect: seen > 1 || !skipOne}
	})
	return second
}

func TestAccCtrlCDuringACreateLeavesTheMachineInState(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{BootTime: time.Hour})
	cli := env.CLI().Configure(scenario.Machine("web", ""))
	waiting := injectFault(env, target{awaitMachine, 1}, emulator.Fault{Kind: emulator.FaultNoAnswer})
	output, took := signalApply(t, env, cli, waiting, syscall.SIGINT)

	t.Logf("ended %s after Ctrl-C", took.Round(time.Millisecond))
	if took > 25*time.Second {
		t.Errorf("took %s, as if it sat out a long poll", took)
	}
	acctest.WantText(t, output, "Interrupted while waiting for machine", "last seen: state created", "terraform untaint")
	acctest.WantText(t, cli.Read("terraform.tfstate"), env.Fly.Machines(env.App)[0].ID, `"status": "tainted"`)
}

func TestAccAfterAKilledUpdateTheNextApplyWaitsOutTheLease(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	config := func(version string) string {
		return settings + scenario.Machine("a", `env = { V = "`+version+`" }`) + scenario.Machine("b", `env = { V = "`+version+`" }`)
	}
	cli := env.CLI().Configure(config("1"))
	cli.Apply()
	// One update is lost with the run, and the other gets through.
	signalApply(t, env, cli.Configure(config("2")), leaveUnanswered(env, updateMachine, true), syscall.SIGKILL)
	env.Fly.SetFaults(nil)
	left := env.Fly.Leases()
	if len(left) != 2 {
		t.Fatalf("the killed run left the leases %v, want two", left)
	}

	env.Fly.ResetRequests()
	cli.Apply()
	for _, request := range env.Fly.Requests() {
		for _, lease := range left {
			if request.Route == updateMachine && strings.HasSuffix(request.Path, lease.MachineID) && request.Time.Before(lease.ExpiresAt) {
				t.Errorf("machine %s was updated under the killed run's lease", lease.MachineID)
			}
		}
	}
	env.Fly.Settle()
	for _, m := range env.Fly.Machines(env.App) {
		if m.Env["V"] != "2" || m.Boots != 2 {
			t.Errorf("machine %s has the env %v after %d boots, want one update", m.ID, m.Env, m.Boots)
		}
	}
	cli.WantEmptyPlan()
}

func TestAccAfterAKilledCreate(t *testing.T) {
	t.Parallel()
	env := withApp(t, emulator.Options{})
	config := settings + scenario.Machine("named", `name = "web"`) + scenario.Machine("unnamed", "")
	cli := env.CLI().Configure(config)
	signalApply(t, env, cli, leaveUnanswered(env, createMachine, false), syscall.SIGKILL)
	env.Fly.SetFaults(nil)
	eventually(t, "both machines", func() bool { return len(env.Fly.Machines(env.App)) == 2 })
	killed := env.Fly.Machines(env.App)

	importBlock := regexp.MustCompile(`(?s)import \{.*?\}`).FindString(cli.MustFail("apply", "-auto-approve"))
	cli.Configure(config + strings.Replace(importBlock, ".NAME", ".named", 1) + "\n").Apply()
	cli.WantEmptyPlan()

	// The unnamed machine is left over, which is a documented limit. It can be found as the guide describes.
	state := cli.Read("terraform.tfstate")
	for _, m := range killed {
		named, tag := m.Name == "web", m.Metadata[lifecycle.CreateIDKey]
		if strings.Contains(state, m.ID) != named || !named && m.Name != "tf-"+tag {
			t.Errorf("machine %s (%s) with the tag %q does not fit the state:\n%s", m.ID, m.Name, tag, state)
		}
	}
	if machines := env.Fly.Machines(env.App); len(machines) != 3 {
		t.Errorf("Fly holds %d machines, want the two in state and the one left over", len(machines))
	}
}
