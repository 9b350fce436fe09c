package machine

import (
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// recentExit is how long after its process ended a machine without checks counts as unverified.
	recentExit = 10 * time.Second
	// staleChecksAfterBoot is how long after a boot a machine whose results are from before it counts as unverified.
	staleChecksAfterBoot = 30 * time.Second
)

// Condition is what one read of a machine says about its availability.
type Condition int

// The conditions.
const (
	// Serving is a started machine that passes its checks, if it has any.
	Serving Condition = iota
	// Unverified looks like Serving, but it is awaiting health, or has only just crashed or booted.
	Unverified
	// Idle is out of service on purpose: it is asleep, a finished job, or was stopped or cordoned by somebody.
	Idle
	// Down should be serving, and is not.
	Down
)

// ConditionOf classifies a machine that was read at the time now.
func ConditionOf(machine fly.Machine, now time.Time) Condition {
	awaitingHealth := RoleOf(machine) == RoleAwaitingHealth
	if !machine.IsReachable() {
		return Down
	}
	switch machine.State {
	case fly.StateStarted:
		start, _ := latestStart(machine.Events)
		switch {
		case machine.Cordoned:
			return Idle
		case !ChecksPass(machine):
			return Down
		case awaitingHealth, hasStaleChecks(machine) && now.Sub(start.Time()) < staleChecksAfterBoot:
			return Unverified
		case HasJustExited(machine, now):
			return Unverified
		}
		return Serving
	case fly.StateStopped, fly.StateStopping, fly.StateSuspended, fly.StateSuspending, fly.StateCreated:
		if awaitingHealth || hasDied(machine) {
			return Down
		}
		return Idle
	default:
		return Down
	}
}

// HasJustExited reports whether a started machine without checks has been up for only a moment since its process ended.
func HasJustExited(machine fly.Machine, now time.Time) bool {
	exit, exited := lastExit(machine)
	return machine.State == fly.StateStarted && machine.Config.CheckCount() == 0 && exited && exit.IsOwnExit() && now.Sub(exit.Time()) < recentExit
}

// ShouldRun reports whether a machine is running, or would be if nothing had gone wrong.
func ShouldRun(machine fly.Machine, now time.Time) bool {
	return machine.State == fly.StateStarted || ConditionOf(machine, now) != Idle
}

// IsAsleep reports whether a machine is stopped, and Fly's proxy would start it for a request unless it is leased.
func IsAsleep(machine fly.Machine, now time.Time) bool {
	// One that was created without a launch may stay in the state created, from which the proxy is not known to start it.
	isAtRest := ConditionOf(machine, now) == Idle && machine.State != fly.StateCreated
	return isAtRest && !machine.Cordoned && machine.Config.WakesOnRequest()
}

// IsDead reports whether a machine should be running, and nothing is going to start it.
func IsDead(machine fly.Machine) bool {
	return machine.State == fly.StateFailed || machine.State == fly.StateStopped && hasDied(machine)
}

// HasEnded reports whether the process of a machine that runs one command has ended, and whether it did so cleanly and by itself.
func HasEnded(machine fly.Machine) (ended, succeeded bool) {
	exit, exited := lastExit(machine)
	return exited || machine.State == fly.StateFailed, exited && exit.IsOwnExit() && !exit.Exit().IsCrash()
}

// hasDied reports whether a stopped machine's process ended when it should have gone on.
func hasDied(machine fly.Machine) bool {
	exit, exited := lastExit(machine)
	if !exited || !exit.IsOwnExit() || IsJob(machine.Config, true) {
		return false
	}
	if exit.Exit().IsCrash() {
		return true
	}
	// A server may exit with 0 when it is idle, and leave it to the proxy to start it again.
	return !IsJob(machine.Config, isInFleet(machine)) && !machine.Config.WakesOnRequest()
}

// lastExit returns the latest exit of the machine's present version.
func lastExit(machine fly.Machine) (fly.Event, bool) {
	for _, event := range machine.Events {
		if event.Type == fly.EventLaunch {
			break
		}
		if event.Exit() != nil {
			return event, true
		}
	}
	return fly.Event{}, false
}

// IsJob reports whether a machine's process may end with code 0. Any other machine is
// a server. A fleet's member is a job only if its config shows that it is meant to end.
func IsJob(config fly.Config, inFleet bool) bool {
	if config.HasServices() || config.CheckCount() > 0 || config.AlwaysRestarts() {
		return false
	}
	return !inFleet || config.IsScheduled() || config.AutoDestroy() || config.NeverRestarts()
}

// ChecksPass reports whether every check in a machine's config has a passing result.
func ChecksPass(machine fly.Machine) bool {
	count, results := machine.Config.CheckCount(), machine.CheckResults()
	return count == 0 || len(results) >= count && !slices.ContainsFunc(results, func(check fly.Check) bool { return !check.Passing() })
}

// hasStaleChecks reports whether any result is dated before the machine's latest start.
func hasStaleChecks(machine fly.Machine) bool {
	start, started := latestStart(machine.Events)
	return started && slices.ContainsFunc(machine.CheckResults(), func(check fly.Check) bool {
		updated, err := time.Parse(time.RFC3339, check.UpdatedAt)
		if updated.Nanosecond() == 0 {
			return err == nil && updated.Before(start.Time().Truncate(time.Second))
		}
		return updated.Before(start.Time())
	})
}
