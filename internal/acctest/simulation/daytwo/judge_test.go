package daytwo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// unnoticed is how old a scheduled run can be that began between a read and an update. Fly has no way to hold a schedule back.
const unnoticed = time.Second

func (w *world) judge(o outcome) error {
	return cmp.Or(w.checkTasks(o), w.checkScheduledRuns(), w.checkBudget(), w.checkRestartsSpareTheIdle(), w.checkFailureHasReason(o), w.checkSuccess(o))
}

func (w *world) isCrashing(digest string) bool { return digest == w.fly.ImageDigest(crashing) }

func (w *world) checkTasks(o outcome) error {
	successes := map[string]int{}
	var last emulator.Command
	for _, c := range w.fly.Commands(app) {
		marker := c.Env["TASK"]
		switch {
		case !c.IsTask:
			continue
		case marker == "other" && !c.Succeeded && !w.isCrashing(c.ImageDigest):
			return fmt.Errorf("the task that began at %s was not left to finish", w.stamp(c.Started))
		case marker == "other" && c.Started.After(o.began.Add(-lead)) && c.Succeeded && o.ended.After(c.Ended):
			return errors.New("the apply waited for another workspace's task")
		case marker == "other":
			continue
		case !last.Started.IsZero() && (last.Ended.IsZero() || last.Ended.After(c.Started)):
			return fmt.Errorf("the task ran twice at %s", w.stamp(c.Started))
		case c.Succeeded:
			successes[marker]++
		}
		if last = c; successes[marker] > 1 {
			return fmt.Errorf("the task %s succeeded twice", marker)
		}
	}
	if o.err == nil && successes[fmt.Sprint(o.Task)] != 1 {
		return fmt.Errorf("the apply succeeded, and the task %d has not", o.Task)
	}
	return nil
}

func hasSchedule(e emulator.MachineEvent) bool {
	return strings.Contains(string(e.Config), `"schedule"`)
}

// checkScheduledRuns follows each scheduled machine. Its first run is a deploy's, which may repeat or end it until it has seen that work.
func (w *world) checkScheduledRuns() error {
	last, isProved, startedAt := map[string]emulator.MachineEvent{}, map[string]bool{}, map[string]time.Time{}
	for _, e := range w.fly.History(app) {
		id, was := e.MachineID, last[e.MachineID]
		last[id] = e
		isRunning := was.State == "started" || was.State == "starting"
		isEnded := e.State != was.State && slices.Contains([]string{"replacing", "stopping", "destroying"}, e.State)
		switch {
		case isProved[id] && isRunning && isEnded && e.Time.Sub(startedAt[id]) > unnoticed:
			return fmt.Errorf("the run of %s was interrupted at %s", e.Name, w.stamp(e.Time))
		case !hasSchedule(e):
			isProved[id] = false
		case !isProved[id]:
			isProved[id] = e.Metadata["terraform_group_role"] == "" && e.State != "replacing"
		case e.State == "starting" && !isRunning:
			if startedAt[id] = e.Time; !slices.ContainsFunc(w.dueAt, e.Time.Equal) {
				return fmt.Errorf("%s got a run of its own at %s", e.Name, w.stamp(e.Time))
			}
		}
	}
	return nil
}

// checkBudget looks at each update that takes a machine of the web out of service, once all have served.
func (w *world) checkBudget() error {
	able, hasServed := map[string]bool{}, false
	for _, e := range w.fly.History(app) {
		if e.Metadata["fly_process_group"] != "web" {
			continue
		}
		wasAble := able[e.MachineID]
		// One that the proxy is putting to sleep can be woken in a moment.
		if delete(able, e.MachineID); e.CanServe || e.State == "stopping" && e.Cause == emulator.CauseProxy {
			able[e.MachineID] = true
		}
		hasServed = hasServed || len(able) == webMachines
		if hasServed && wasAble && e.State == "replacing" && len(able) < webMachines-1 {
			return fmt.Errorf("only %d could serve at %s", len(able), w.stamp(e.Time))
		}
	}
	return nil
}

func (w *world) checkRestartsSpareTheIdle() error {
	last := map[string]emulator.MachineEvent{}
	for _, e := range w.fly.History(app) {
		was := last[e.MachineID]
		last[e.MachineID] = e
		isRestarted := strings.Contains(e.Authorization, "restart-") && e.State == "replacing" && was.State != e.State
		isAsleep := was.State == "stopped" && was.Metadata["fly_process_group"] == "web" && was.Metadata["terraform_group_role"] == "" && !w.isCrashing(was.ImageDigest)
		if isRestarted && (was.Standby || hasSchedule(was) || isAsleep || was.Env["TASK"] != "") {
			return fmt.Errorf("a restart touched %s at %s", e.Name, w.stamp(e.Time))
		}
	}
	return nil
}

// checkFailureHasReason lets a run fail for a cut, a fault, or the image that crashes.
func (w *world) checkFailureHasReason(o outcome) error {
	metBadImage := o.Image == crashing || slices.ContainsFunc(w.fly.History(app), func(e emulator.MachineEvent) bool {
		return w.isCrashing(e.ImageDigest) && e.Time.After(o.began.Add(-lead))
	})
	// A task that an earlier apply began in that image reports its failure now.
	tookFailure := metBadImage && strings.Contains(fmt.Sprint(o.err), "Cannot run the task")
	switch {
	case o.FaultRate > 0:
	case o.err != nil && o.CutAfter == 0 && o.Image != crashing && !tookFailure:
		return fmt.Errorf("nothing is wrong, and the apply failed: %w", o.err)
	case o.besideErr != nil && !metBadImage && o.CutAfter == 0:
		return fmt.Errorf("nothing is wrong, and what ran beside the apply failed: %w", o.besideErr)
	}
	return nil
}

func (w *world) checkSuccess(o outcome) error {
	if hasFailed := o.err != nil || o.besideErr != nil; hasFailed {
		return nil
	}
	w.fly.Settle()
	for _, m := range w.fly.Machines(app) {
		if m.Env["TASK"] != "" {
			return fmt.Errorf("%s is left", m.Name)
		}
		if m.ImageDigest != w.fly.ImageDigest(o.Image) {
			return fmt.Errorf("%s has the image %s", m.Name, m.Image)
		}
	}
	reports := w.machinesOf("report")
	able := slices.DeleteFunc(w.machinesOf("web"), func(m emulator.Machine) bool { return !m.CanServe })
	switch {
	case len(able) != webMachines:
		return fmt.Errorf("%d machines of the web can serve", len(able))
	case o.Schedule == "" && !w.fly.CanServe(app, "report"):
		return errors.New("the report has no schedule, and is not running")
	case o.Schedule == "":
	case len(reports) != 1 || reports[0].Boots == 0 || !strings.Contains(string(reports[0].Config), `"schedule":"`+o.Schedule+`"`):
		return fmt.Errorf("the report has %d machines, or Fly will not run it %s", len(reports), o.Schedule)
	}
	return nil
}
