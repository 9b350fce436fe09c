package logs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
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

// readAll returns for each failure the lines that it can get within Windows.Logs.
func (q *Quoter) readAll(ctx context.Context, failures []*machine.Failure) [][]fly.LogLine {
	found := make([][]fly.LogLine, len(failures))
	if q.isPaused() {
		return found
	}
	ctx, cancel := q.window(ctx)
	defer cancel()
	var reads sync.WaitGroup
	for i, failure := range failures {
		reads.Go(func() { found[i] = q.read(ctx, failure) })
	}
	reads.Wait()
	if len(slices.Concat(found...)) == 0 && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		q.waitedInVain.Store(new(time.Now()))
	}
	return found
}

func (q *Quoter) isPaused() bool {
	since := q.waitedInVain.Load()
	return since != nil && time.Since(*since) < pauseWindows*q.policy.Windows.Logs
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
		if failure.HasExited {
			lines = untilLastCrash(lines)
		}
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

// untilLastCrash drops what a process wrote that Fly had started again, and that a rollback then stopped.
func untilLastCrash(lines []fly.LogLine) []fly.LogLine {
	isCleanExit := func(line fly.LogLine) bool { return isExit(line) && strings.HasSuffix(line.Message, "code: 0") }
	if len(lines) == 0 || !isCleanExit(lines[len(lines)-1]) {
		return lines
	}
	// A crash in the first line has none of its output here.
	for i := len(lines) - 1; i > 0; i-- {
		if isExit(lines[i]) && !isCleanExit(lines[i]) {
			return lines[:i+1]
		}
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
	if isCrowded := firstLater == 0 || firstLater > 0 && firstLater < q.options.Lines && len(lines) >= pageSize; isCrowded && !failure.Since.IsZero() {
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
