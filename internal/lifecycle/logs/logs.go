// Package logs quotes the last lines of a machine that has failed.
package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

const (
	// DefaultLines is how many lines of a machine an error quotes.
	DefaultLines = 20
	// maxMachines is small because one cause tends to fail many machines in the same way.
	maxMachines = 3
	// maxPages bounds the search for lines that newer ones have pushed off the newest page.
	maxPages = 5
	// lastLine is what Fly's init writes once the process has ended.
	lastLine = "Main child exited"
	// pageSize is how many lines Fly returns at once.
	pageSize = 100
	// pauseWindows is for how many times Windows.Logs no lines are read after a wait that brought none.
	// Otherwise an apply with many failed resources would wait in vain for each.
	pauseWindows = 20
)

// API is the part of the client that this package uses.
type API interface {
	ListLogs(ctx context.Context, app, id string, after time.Time) ([]fly.LogLine, error)
	GetMachine(ctx context.Context, app, id string) (fly.Machine, error)
	ListSecrets(ctx context.Context, app string, minVersion int64) (fly.Secrets, error)
	NewMasker(values, names []string) fly.Masker
}

// Quoter is safe for concurrent use.
type Quoter struct {
	api    API
	policy retry.Policy
	lines  int
	// waitedInVain is when a wait last ran out with no line.
	waitedInVain atomic.Pointer[time.Time]
}

// New returns a Quoter that quotes up to a number of lines of each machine.
func New(api API, policy retry.Policy, lines int) *Quoter {
	return &Quoter{api: api, policy: policy, lines: lines}
}

// Quote returns a paragraph for each of the first few machines whose failure is in err, and none for lines that
// it cannot get within Windows.Logs. Call it after any rollback. It works after ctx's deadline, and ends on Ctrl-C.
// A context that has passed its deadline no longer shows Ctrl-C, so pass the one from before the operation's timeout.
func (q *Quoter) Quote(ctx context.Context, err error) (paragraphs []string) {
	failures := machine.FailuresOf(err)
	if q.lines == 0 || len(failures) == 0 || errors.Is(ctx.Err(), context.Canceled) || q.isPaused() {
		return nil
	}
	failures = failures[:min(len(failures), maxMachines)]
	ctx, cancel := q.window(ctx)
	defer cancel()
	defer func() {
		if len(paragraphs) == 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			q.waitedInVain.Store(new(time.Now()))
		}
	}()

	var secrets fly.Secrets
	var secretsErr error
	found := make([][]fly.LogLine, len(failures))
	var reads sync.WaitGroup
	reads.Go(func() { secrets, secretsErr = q.api.ListSecrets(ctx, failures[0].App, 0) })
	for i, failure := range failures {
		reads.Go(func() { found[i] = q.read(ctx, failure) })
	}
	reads.Wait()
	if secretsErr != nil && !fly.IsDenied(secretsErr) {
		return nil // Less would be masked than on another day.
	}

	var quoted [][]string
	for i, failure := range failures {
		lines := q.mask(found[i], failure.Machine.Config, secrets)
		if len(lines) > 0 && !slices.ContainsFunc(quoted, func(earlier []string) bool { return slices.Equal(earlier, lines) }) {
			quoted = append(quoted, lines)
			// Terraform does not wrap a line that begins with a space.
			paragraphs = append(paragraphs, fmt.Sprintf("The last lines of machine %s:\n\n  %s", failure.Machine.ID, strings.Join(lines, "\n  ")))
		}
	}
	return paragraphs
}

func (q *Quoter) isPaused() bool {
	since := q.waitedInVain.Load()
	return since != nil && time.Since(*since) < pauseWindows*q.policy.Windows.Logs
}

// window returns a context that lasts for Windows.Logs whatever the deadline of ctx, unless ctx is cancelled.
func (q *Quoter) window(ctx context.Context) (context.Context, context.CancelFunc) {
	window, cancel := context.WithTimeout(context.WithoutCancel(ctx), q.policy.Windows.Logs)
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return window, func() {
		stop()
		cancel()
	}
}

// read returns the lines of the boot that failed. They arrive late, so it waits for the last one while ctx lasts.
func (q *Quoter) read(ctx context.Context, failure *machine.Failure) (lines []fly.LogLine) {
	until, err := q.endOf(ctx, failure)
	if err != nil {
		return nil // The newest lines may be those of a rollback.
	}
	for {
		now, err := q.between(ctx, failure, until)
		if err != nil {
			return lines
		}
		lines = withoutFormerProcess(now, failure.Started)
		isComplete := !failure.HasExited && len(lines) > 0 || slices.ContainsFunc(lines, isExit)
		if isComplete || fly.Sleep(ctx, q.policy.Poll) != nil {
			return lines
		}
	}
}

func isExit(line fly.LogLine) bool { return strings.Contains(line.Message, lastLine) }

// withoutFormerProcess drops what the process that an update or a restart stopped wrote until its exit.
// It does not cut at the start itself, because Fly may date that after the new process's first lines.
func withoutFormerProcess(lines []fly.LogLine, started time.Time) []fly.LogLine {
	if i := slices.IndexFunc(lines, isExit); i >= 0 && lines[i].Time.Before(started) {
		return lines[i+1:]
	}
	return lines
}

// endOf returns when a rollback gave the machine another version, by Fly's clock, or zero if none did.
func (q *Quoter) endOf(ctx context.Context, failure *machine.Failure) (end time.Time, err error) {
	now, err := q.api.GetMachine(ctx, failure.App, failure.Machine.ID)
	if fly.IsNotFound(err) {
		return end, nil
	}
	if err != nil || now.InstanceID == failure.Machine.InstanceID {
		return end, err
	}
	for _, event := range now.Events {
		if end = event.Time(); event.Type == fly.EventLaunch {
			break
		}
	}
	return end, nil
}

func (q *Quoter) between(ctx context.Context, failure *machine.Failure, until time.Time) ([]fly.LogLine, error) {
	id := failure.Machine.ID
	isLater := func(line fly.LogLine) bool { return !until.IsZero() && !line.Time.Before(until) }
	lines, err := q.api.ListLogs(ctx, failure.App, id, time.Time{})
	firstLater := slices.IndexFunc(lines, isLater)
	if isCrowded := firstLater == 0 || firstLater > 0 && firstLater < q.lines && len(lines) >= pageSize; isCrowded && !failure.Since.IsZero() {
		// The version that was put back has pushed wanted lines off the newest page. Fly pages only forwards.
		newest := lines
		lines = nil
		for pages, after := 0, failure.Since.Add(-time.Nanosecond); len(lines) == 0 || !isLater(lines[len(lines)-1]); pages++ {
			page, err := q.api.ListLogs(ctx, failure.App, id, after)
			if err != nil || len(page) == 0 || pages == maxPages {
				lines = newest // What was read so far does not reach the end of the boot.
				break
			}
			lines, after = append(lines, page...), page[len(page)-1].Time
		}
	}
	return slices.DeleteFunc(lines, func(line fly.LogLine) bool {
		return line.MachineID != id || line.Time.Before(failure.Since) || isLater(line)
	}), err
}

// mask returns the last lines, without the secrets that are known, or that the machine's config or the names of the app's secrets point to.
func (q *Quoter) mask(lines []fly.LogLine, config fly.Config, secrets fly.Secrets) (masked []string) {
	values, names := config.FileContents(), []string{}
	for name, value := range config.AllEnv() {
		if mayBeSensitive(name, value) {
			values = append(values, value)
		}
	}
	for _, secret := range secrets.Secrets {
		names = append(names, secret.Name)
	}
	masker := q.api.NewMasker(values, names)
	for _, line := range lines {
		masked = append(masked, masker.Lines(line.Message)...)
	}
	return masked[max(0, len(masked)-q.lines):]
}
