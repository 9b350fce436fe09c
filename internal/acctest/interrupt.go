package acctest

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Interruption is a way to end an apply early.
type Interruption struct {
	// Killed is kill -9, and not Ctrl-C: no more requests take effect, and state is not written.
	Killed bool
	// At picks the request at which it happens. After Ctrl-C that one still takes effect.
	At func(emulator.Request) bool
}

// NthRequest picks a run's nth request, counted from 1.
func NthRequest(n int) func(emulator.Request) bool {
	var seen atomic.Int64
	return func(emulator.Request) bool { return seen.Add(1) == int64(n) }
}

// ApplyUntil applies a configuration, and reports whether the apply got as far as the interruption.
// It replaces the emulator's faults.
func (w *InProcess) ApplyUntil(config string, interruption Interruption) bool {
	e := w.env
	e.t.Helper()
	ctx, cancel := context.WithCancel(e.t.Context())
	defer cancel()
	// Each run has a token of its own, so that the late requests of a dead one are refused.
	token := lifecycle.NewID()
	e.Variables["FLY_API_TOKEN"] = token
	var reached atomic.Bool
	e.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.Contains(request.Header.Get("Authorization"), token) && interruption.At(request) {
			reached.Store(true)
			if interruption.Killed {
				e.Fly.AddToken(token, emulator.Grant{Expired: true})
			}
			cancel()
		}
		return nil
	})
	saved := maps.Clone(w.State)
	_, err := w.Apply(ctx, e.Config(config))
	if !reached.Load() || errors.Is(err, driver.ErrProtocol) {
		e.Must(err)
	}
	e.Fly.AddToken(token, emulator.Grant{Expired: true})
	e.Variables["FLY_API_TOKEN"] = lifecycle.NewID()
	if reached.Load() && interruption.Killed {
		w.State = saved
	}
	return reached.Load()
}

// paceAfterCtrlC delays each request after Ctrl-C, so that the provider hears of it before it gets much further.
const paceAfterCtrlC = 200 * time.Millisecond

// CtrlC runs a command, sends the CLI a SIGINT at the first request that at picks, and returns the output.
// That request still takes effect. It fails the test unless the command is cut short, and it replaces the emulator's faults.
func (c *CLI) CtrlC(at func(emulator.Request) bool, args ...string) string {
	c.env.t.Helper()
	command := c.Command(c.env.t.Context(), args...)
	return c.signalAt(at, command, func() error { return command.Process.Signal(os.Interrupt) })
}

func (c *CLI) signalAt(at func(emulator.Request) bool, command *exec.Cmd, signal func() error) string {
	e := c.env
	e.t.Helper()
	pipe, err := command.StdoutPipe()
	e.Must(err)
	command.Stderr = command.Stdout

	started, stopping := make(chan struct{}), make(chan struct{})
	markStopping := sync.OnceFunc(func() { close(stopping) })
	var reached atomic.Bool
	e.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if !reached.Load() && !at(request) {
			return nil
		}
		if reached.CompareAndSwap(false, true) {
			<-started
			if err := signal(); err != nil {
				e.t.Errorf("sending the signal: %v", err)
				markStopping()
			}
		}
		<-stopping
		time.Sleep(paceAfterCtrlC)
		return nil
	})
	defer e.Fly.SetFaults(nil)
	e.Must(command.Start())
	close(started)

	var output strings.Builder
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		output.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), "Stopping operation") {
			markStopping()
		}
	}
	markStopping()
	err = command.Wait()
	if err == nil || !reached.Load() {
		e.t.Fatalf("%q ended by itself (%v):\n%s", command.Args[1:], err, &output)
	}
	return output.String()
}

// ExpireLeases ends every lease, which saves waiting for those of a dead run.
func (e *Env) ExpireLeases() { e.Fly.ExpireLeases() }

// Await waits until a condition holds, and fails the test if that takes more than a minute.
func (e *Env) Await(what string, holds func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// IsWaitForAReleaseCommand reports whether a request waits for the end of a release command that is running.
func (e *Env) IsWaitForAReleaseCommand(request emulator.Request) bool {
	return e.awaitedRelease(request) != ""
}

// awaitedRelease returns the ID of the machine whose running release command a request waits for, if any.
func (e *Env) awaitedRelease(request emulator.Request) string {
	if !strings.HasSuffix(request.Path, "/wait") {
		return ""
	}
	for _, command := range e.Fly.Commands(e.App) {
		if command.IsRelease && command.Ended.IsZero() && strings.Contains(request.Path, command.MachineID) {
			return command.MachineID
		}
	}
	return ""
}

// DuringReleaseCommands calls act once for each release command that runs on, such as "sleep 3600", when
// the provider waits for it. It does so from another goroutine, until the test ends.
func (e *Env) DuringReleaseCommands(act func(machineID string) error) {
	var watcher sync.WaitGroup
	e.t.Cleanup(watcher.Wait)
	watcher.Go(func() {
		seen := map[string]bool{"": true}
		for ; e.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			for _, request := range e.Fly.Requests() {
				isOpen := request.Status == 0
				if !isOpen {
					continue
				}
				id := e.awaitedRelease(request)
				if seen[id] {
					continue
				}
				seen[id] = true
				if err := act(id); err != nil {
					e.t.Errorf("during the release command of %s: %v", id, err)
				}
			}
		}
	})
}

// Succeed ends a machine's command with the exit code 0.
func (e *Env) Succeed(machineID string) error { return e.Fly.ExitMachine(e.App, machineID, 0) }

// FewestAbleToServe calls work, and returns the fewest machines of a group that could serve at any moment of it.
func (e *Env) FewestAbleToServe(group string, work func()) int {
	e.Fly.Settle()
	first := len(e.Fly.History(e.App))
	work()
	able := map[string]bool{}
	var counts []int
	for _, event := range e.Fly.History(e.App) {
		isInGroup := event.Metadata["fly_process_group"] == group || event.Metadata["terraform_group"] == group
		if isInGroup && event.CanServe && event.Env["RELEASE_COMMAND"] == "" {
			able[event.MachineID] = true
		} else {
			delete(able, event.MachineID)
		}
		counts = append(counts, len(able))
	}
	return slices.Min(counts[max(first-1, 0):])
}

// WantDrained fails the test unless a machine took traffic, and then ran on without any for the time of a drain.
func (e *Env) WantDrained(machineID string) {
	e.t.Helper()
	events := slices.DeleteFunc(e.Fly.History(e.App), func(event emulator.MachineEvent) bool { return event.MachineID != machineID })
	var hasServed bool
	var leftService time.Time
	for _, event := range events {
		switch {
		case event.Serving:
			hasServed, leftService = true, time.Time{}
		case hasServed && leftService.IsZero():
			leftService = event.Time
		}
		if hasServed && event.State != "started" {
			if drain := event.Time.Sub(leftService); drain < e.Timing.Drain {
				e.t.Fatalf("%s was stopped %s after its last traffic, want at least %s", event.Name, drain, e.Timing.Drain)
			}
			return
		}
	}
	e.t.Fatalf("%s never took traffic, or was never stopped", machineID)
}
