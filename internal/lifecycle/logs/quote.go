// Package logs decides whether a program's output may be shown, and quotes it: the log
// lines and check results of a machine that has failed, and the output of a command.
package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	howToQuote  = "To show it all the same, set failure_log_lines in the provider block. Only the secrets that this run knows are then masked."
)

// API is the part of the client that this package uses.
type API interface {
	ListLogs(ctx context.Context, app, id string, after time.Time) ([]fly.LogLine, error)
	GetMachine(ctx context.Context, app, id string) (fly.Machine, error)
	HasSecrets(ctx context.Context, app string) (bool, error)
	NewMasker(values []string) fly.Masker
}

// Options say what a Quoter shows.
type Options struct {
	// Lines is how many log lines of each machine are quoted. With 0, no output of any kind is.
	Lines int
	// DespiteSecrets also quotes the output of an app that has secrets. Fly does not give their values back, so not all can be masked.
	DespiteSecrets bool
}

// Quoter is safe for concurrent use.
type Quoter struct {
	api     API
	policy  retry.Policy
	options Options
	// waitedInVain is when a wait last ran out with no line.
	waitedInVain atomic.Pointer[time.Time]
}

// New returns a Quoter.
func New(api API, policy retry.Policy, options Options) *Quoter {
	return &Quoter{api: api, policy: policy, options: options}
}

// Quote returns paragraphs with the output of the first few machines whose failure is in err, or with the
// commands that show it. Call it after any rollback. It works after ctx's deadline, and ends on Ctrl-C.
// A context that has passed its deadline no longer shows Ctrl-C, so pass the one from before the operation's timeout.
func (q *Quoter) Quote(ctx context.Context, err error) (paragraphs []string) {
	failures := machine.FailuresOf(err)
	if len(failures) == 0 || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	failures = failures[:min(len(failures), maxMachines)]
	if reason := q.reasonToWithhold(ctx, failures[0].App); reason != "" {
		return []string{reason, paragraph("To see it, run", commandsFor(failures))}
	}

	var quoted [][]string
	quoteOnce := func(title string, lines []string) {
		isRepeated := slices.ContainsFunc(quoted, func(earlier []string) bool { return slices.Equal(earlier, lines) })
		if len(lines) > 0 && !isRepeated {
			quoted = append(quoted, lines)
			paragraphs = append(paragraphs, paragraph(title, lines))
		}
	}
	for i, logged := range q.readAll(ctx, failures) {
		failed := failures[i].Machine
		masker := q.maskerFor(failed.Config)
		quoteOnce("The output of the failing checks of machine "+failed.ID, checkOutputs(failed, masker))
		var lines []string
		for _, line := range logged {
			lines = append(lines, masker.Lines(line.Message)...)
		}
		quoteOnce("The last lines of machine "+failed.ID, lines[max(0, len(lines)-q.options.Lines):])
	}
	return paragraphs
}

// CommandOutput returns what may be shown of the output of a command that ran in a machine: the masked text, or the reason for none.
func (q *Quoter) CommandOutput(ctx context.Context, app, id, output string) string {
	if output == "" {
		return ""
	}
	if reason := q.reasonToWithhold(ctx, app); reason != "" {
		return reason
	}
	ctx, cancel := q.window(ctx)
	defer cancel()
	live, err := q.api.GetMachine(ctx, app, id)
	if err != nil || !live.IsReachable() {
		return "The program's output is not shown, because the machine's variables could not be read in order to mask them."
	}
	return q.maskerFor(live.Config).Text(output)
}

// reasonToWithhold returns why the output of an app's programs must not be shown, or "" if it may be.
func (q *Quoter) reasonToWithhold(ctx context.Context, app string) string {
	const notShown = "The program's output is not shown, because "
	if q.options.Lines == 0 {
		return notShown + "failure_log_lines is 0."
	}
	if q.options.DespiteSecrets {
		return ""
	}
	ctx, cancel := q.window(ctx)
	defer cancel()
	hasSecrets, err := q.api.HasSecrets(ctx, app)
	switch {
	case err != nil:
		return notShown + "the app may have secrets, which Fly did not list. " + howToQuote
	case hasSecrets:
		return notShown + "the app has secrets, and the program may have printed one. " + howToQuote
	}
	return ""
}

// maskerFor also hides a machine's files and variables, because Terraform does not tell a provider which values are sensitive.
func (q *Quoter) maskerFor(config fly.Config) fly.Masker {
	values := config.FileContents()
	for name, value := range config.AllEnv() {
		if !fly.IsFlyctlsVariable(name) {
			values = append(values, value)
		}
	}
	return q.api.NewMasker(values)
}

func failingChecks(failed fly.Machine) []fly.Check {
	return slices.DeleteFunc(failed.CheckResults(), fly.Check.Passing)
}

func checkOutputs(failed fly.Machine, masker fly.Masker) (lines []string) {
	for _, check := range failingChecks(failed) {
		if output := fly.Printable(masker.Text(check.Output), nil); output != "" {
			lines = append(lines, check.Name+": "+output)
		}
	}
	return lines
}

// commandsFor returns the commands that show what Quote would have quoted.
func commandsFor(failures []*machine.Failure) (commands []string) {
	hasFailingCheck := false
	for _, failure := range failures {
		commands = append(commands, fmt.Sprintf("fly logs -a %s -i %s", failure.App, failure.Machine.ID))
		hasFailingCheck = hasFailingCheck || len(failingChecks(failure.Machine)) > 0
	}
	if hasFailingCheck {
		commands = append(commands, "fly checks list -a "+failures[0].App)
	}
	return slices.Compact(commands)
}

// paragraph indents the lines, because Terraform does not wrap one that begins with a space.
func paragraph(title string, lines []string) string {
	return title + ":\n\n  " + strings.Join(lines, "\n  ")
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
