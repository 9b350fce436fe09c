package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// subject is what deploys the fleet.
type subject string

const (
	deployment   subject = "fly_deployment"
	machineGroup subject = "fly_machine_group"
	// rollout is a set of fly_machine resources that take turns.
	rollout subject = "rollout"
)

// role is what a group is for. Its name can change.
type role string

const (
	// web has a service, and worker has none.
	web    role = "web"
	worker role = "worker"
)

// shape is what stays the same throughout a sequence.
type shape struct {
	Subject subject
	// Autostop is "off", "stop" or "suspend". Unless it is off, a request wakes a machine of the web.
	Autostop string
	// Store is the group that may mount volumes, and Unscaled the one that scale may omit.
	Store, Unscaled role

	HasWorker, HasChecks, NoHA                bool
	CreatesBeforeDestroy                      bool
	IgnoresImage, IgnoresFile                 bool
	OtherAnswers, HasSlowPulls, HasRateLimits bool
}

func (s shape) sleeps() bool { return s.Autostop != "off" }

// command is what the user asks of Terraform.
type command string

const (
	apply   command = "apply"
	replace command = "apply -replace"
	taint   command = "taint, and apply"
	// reimport takes the resource out of state first.
	reimport command = "import, and apply"
	destroy  command = "destroy"
)

// moment is a point in a run: some time after the nth request that changes something.
type moment struct {
	Write int
	Delay time.Duration
	// Phase, if set, puts it just before the run sends a request of its nth kind, such as its first uncordon.
	Phase int
}

func (m moment) String() string {
	if m.Phase > 0 {
		return fmt.Sprintf("before phase %d", m.Phase)
	}
	return fmt.Sprintf("%s after write %d", m.Delay, m.Write)
}

func (m moment) isAfterPlan() bool { return m == moment{} }

// edit is a change to the configuration. Its kind decides what Choice picks.
type edit struct {
	Kind   *editKind
	Choice int
}

// event is something that happens outside Terraform. Its kind decides what Choice picks, which is usually a machine.
type event struct {
	Kind   *eventKind
	Choice int
	// At is set for an event during the run. The zero moment is between the plan and the apply.
	At *moment
}

// step is one run of Terraform, with what leads up to it.
type step struct {
	// Repairs ends the troubles of hosts and images.
	Repairs bool
	// Reverts goes back to the configuration that was last applied. Insists keeps one that has failed, which is otherwise mended.
	Reverts, Insists bool
	Edits            []edit
	Events           []event
	Command          command
	// FaultRate is the share of requests that fail.
	FaultRate float64
	// Cut is when the user presses Ctrl-C, or kills the run if Kills is set.
	Cut   *moment
	Kills bool
}

func (s step) String() string {
	var parts []string
	note := func(holds bool, format string, args ...any) {
		if holds {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	note(s.Repairs, "repair")
	for _, e := range s.Events {
		note(e.At == nil, "%s (%d)", e.Kind.name, e.Choice)
	}
	note(s.Reverts, "revert")
	note(s.Insists, "insist")
	for _, e := range s.Edits {
		note(true, "edit %s (%d)", e.Kind.name, e.Choice)
	}
	note(true, "%s", strings.ToUpper(string(s.Command)))
	for _, e := range s.Events {
		note(e.At != nil, "%s (%d) %v", e.Kind.name, e.Choice, e.At)
	}
	note(s.FaultRate > 0, "faults in %v of the requests", s.FaultRate)
	note(s.Cut != nil && s.Kills, "kill %v", s.Cut)
	note(s.Cut != nil && !s.Kills, "Ctrl-C %v", s.Cut)
	return strings.Join(parts, "; ")
}

// sequence is a fleet and what happens to it. After the last step all troubles end, and an apply must succeed.
type sequence struct {
	Seed  uint64
	Shape shape
	First config
	Steps []step
}

func (s sequence) String() string {
	lines := []string{fmt.Sprintf("%+v", s.Shape), s.First.String()}
	for i, each := range s.Steps {
		lines = append(lines, fmt.Sprintf("%d. %s", i+1, each))
	}
	return strings.Join(lines, "\n")
}

// simpler returns the sequences that differ from s by one thing less, the largest cuts first.
func (s sequence) simpler() []sequence {
	var all []sequence
	try := func(change func(*sequence)) {
		candidate := s
		candidate.Steps = slices.Clone(s.Steps)
		change(&candidate)
		if candidate.String() != s.String() {
			all = append(all, candidate)
		}
	}
	for i := 1; i < len(s.Steps); i++ {
		try(func(c *sequence) { c.Steps = slices.Delete(c.Steps, i, i+1) })
	}
	for i, each := range s.Steps {
		for j := range each.Events {
			try(func(c *sequence) { c.Steps[i].Events = slices.Delete(slices.Clone(each.Events), j, j+1) })
		}
		for j := range each.Edits {
			try(func(c *sequence) { c.Steps[i].Edits = slices.Delete(slices.Clone(each.Edits), j, j+1) })
		}
		try(func(c *sequence) { c.Steps[i].FaultRate = 0 })
		try(func(c *sequence) { c.Steps[i].Cut = nil })
		try(func(c *sequence) { c.Steps[i].Command = apply })
	}
	try(func(c *sequence) { c.First.Release = "" })
	try(func(c *sequence) { c.First.MachineCheck = "" })
	try(func(c *sequence) { c.First.Strategy = rolling })
	try(func(c *sequence) { c.Shape.CreatesBeforeDestroy = false })
	try(func(c *sequence) { c.Shape.OtherAnswers = false })
	try(func(c *sequence) { c.Shape.HasSlowPulls = false })
	try(func(c *sequence) { c.Shape.HasRateLimits = false })
	return all
}
