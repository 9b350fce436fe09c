// Package logs quotes the last lines of a machine that has failed.
package logs

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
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
	// longValue is the length from which the value of any variable is masked. Shorter ones are mostly words that the log needs.
	longValue = 16
)

var secretName = regexp.MustCompile(`(?i)key|secret|token|pass|credential|auth|dsn`)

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
}

// New returns a Quoter that quotes up to a number of lines of each machine.
func New(api API, policy retry.Policy, lines int) *Quoter {
	return &Quoter{api: api, policy: policy, lines: lines}
}

// Quote returns a paragraph for each of the first few machines whose failure is in err, and none for lines that
// it cannot get within Windows.Logs. Call it after any rollback. It works after ctx's deadline, but not after Ctrl-C.
func (q *Quoter) Quote(ctx context.Context, err error) (paragraphs []string) {
	failures := machine.FailuresOf(err)
	if q.lines == 0 || len(failures) == 0 || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	failures = failures[:min(len(failures), maxMachines)]
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), q.policy.Windows.Logs)
	defer cancel()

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

// read returns the lines of the boot that failed. They arrive late, so it waits for the last one while ctx lasts.
func (q *Quoter) read(ctx context.Context, failure *machine.Failure) (lines []fly.LogLine) {
	until := q.endOf(ctx, failure)
	for {
		now, err := q.between(ctx, failure, until)
		if err != nil {
			return lines
		}
		lines = now
		isComplete := !failure.HasExited && len(lines) > 0 || slices.ContainsFunc(lines, func(line fly.LogLine) bool { return strings.Contains(line.Message, lastLine) })
		if isComplete || fly.Sleep(ctx, q.policy.Poll) != nil {
			return lines
		}
	}
}

// endOf returns when a rollback gave the machine another version, by Fly's clock, or zero if none did.
func (q *Quoter) endOf(ctx context.Context, failure *machine.Failure) (end time.Time) {
	now, err := q.api.GetMachine(ctx, failure.App, failure.Machine.ID)
	if err != nil || now.InstanceID == failure.Machine.InstanceID {
		return end
	}
	for _, event := range now.Events {
		if end = event.Time(); event.Type == fly.EventLaunch {
			break
		}
	}
	return end
}

func (q *Quoter) between(ctx context.Context, failure *machine.Failure, until time.Time) ([]fly.LogLine, error) {
	id := failure.Machine.ID
	isLater := func(line fly.LogLine) bool { return !until.IsZero() && !line.Time.Before(until) }
	lines, err := q.api.ListLogs(ctx, failure.App, id, time.Time{})
	if err == nil && len(lines) > 0 && isLater(lines[0]) && !failure.Since.IsZero() {
		// The version that was put back has filled the newest page. Fly pages only forwards.
		lines = nil
		for after := failure.Since.Add(-time.Nanosecond); len(lines) == 0 || !isLater(lines[len(lines)-1]); {
			page, err := q.api.ListLogs(ctx, failure.App, id, after)
			if lines = append(lines, page...); err != nil || len(page) == 0 || len(lines) >= maxPages*len(page) {
				break
			}
			after = page[len(page)-1].Time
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
		if !strings.HasPrefix(name, "FLY_") && len(value) >= longValue || secretName.MatchString(name) {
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
