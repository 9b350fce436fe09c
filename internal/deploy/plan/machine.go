package plan

import "github.com/terraformproviderfly/terraform-provider-fly/internal/fly"

// MachineSpec is what one machine that is a resource by itself should be.
type MachineSpec struct {
	// Restarts is set if it needs a new version, and Wakes if Fly's proxy could start it afterwards.
	Restarts, Wakes bool
	BecomesStandby  bool
	// State is started, stopped or suspended. If it is empty, a machine that is stopped on purpose stays so.
	State fly.State
	// NeedsProof is set unless another machine has been healthy with the config, or the user does not wait for health.
	NeedsProof bool
}

// ForMachine decides whether one machine boots, by the rules for a group's member.
// isUnproved is set if it gets a config that needs proof, and does not boot.
func ForMachine(m Machine, isSuspended bool, spec MachineSpec) (boot Boot, isUnproved bool) {
	switch {
	case spec.State == fly.StateSuspended:
		// Only a running machine can be suspended.
		return runsIf(spec.Restarts || m.AwaitsHealth || !isSuspended), false
	case spec.State != "":
		return runsIf(spec.State == fly.StateStarted), false
	case spec.BecomesStandby:
		return StaysStopped, false
	case !spec.Restarts:
		return runsIf(m.IsStarted || m.AwaitsHealth), false
	case m.AwaitsHealth, bootAfterRestart(m, spec.Wakes) == Runs:
		return Runs, false
	case spec.NeedsProof && canProve(m, spec.Wakes):
		return Proves, false
	}
	return StaysStopped, spec.NeedsProof
}

func runsIf(mustRun bool) Boot {
	if mustRun {
		return Runs
	}
	return StaysStopped
}
