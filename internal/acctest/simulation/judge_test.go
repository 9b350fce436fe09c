package simulation

import (
	"fmt"
)

// violation is a rule that a run has broken.
type violation struct{ rule, how string }

func (v *violation) String() string { return fmt.Sprintf("the rule %q: %s", v.rule, v.how) }

// rule is one thing that a user relies on.
type rule struct {
	name string
	// appliesTo picks the runs that it judges.
	appliesTo func(*run) bool
	check     func(*run) error
}

func anyRun(*run) bool { return true }

// deployed reports whether an apply succeeded, and nobody has meddled since its plan. What they change is left for the next plan.
func deployed(r *run) bool { return applied(r) && !r.isStale }

func applied(r *run) bool { return r.err == nil && r.step.Command != destroy && isUndisturbed(r) }

func deployedCalmly(r *run) bool { return deployed(r) && r.isCalm() }

func deployedFleetCalmly(r *run) bool { return deployedCalmly(r) && isFleet(r.world.Shape) }

func isUndisturbed(r *run) bool { return !r.isDisturbed.Load() }

func ofFleet(r *run) bool { return isFleet(r.world.Shape) }

func hasFailed(r *run) bool { return r.err != nil }

var rules = []rule{
	{"protocol", hasFailed, checkProtocol},
	{"volumes", anyRun, checkVolumesSurvive},
	{"release", ofFleet, checkRelease},
	{"release", ofFleet, checkFailedReleaseBlocks},
	{"budget", anyRun, checkBudget},
	{"outage", isUndisturbed, checkOutageIsAnnounced},
	{"drain", ofFleet, checkDrain},
	{"leases", anyRun, checkLeases},
	{"leases", ofFleet, checkRunsTakeTurns},
	{"leases", ofFleet, checkLockIsHeld},
	{"strategy", ofFleet, checkOldOnesWait},
	{"strategy", ofFleet, checkStrategy},
	{"strategy", func(r *run) bool { return ofFleet(r) && isUndisturbed(r) }, checkNewSetWaits},
	{"strategy", func(r *run) bool { return !ofFleet(r) }, checkRolloutHalts},
	{"machine checks", ofFleet, checkMachineChecks},
	{"needless change", isUndisturbed, checkNothingNeedless},
	{"liveness", hasFailed, checkFailureHasReason},
	{"rollback", hasFailed, checkRollback},

	{"proof", func(r *run) bool { return r.err == nil }, checkBootsWereProved},
	{"destroy", func(r *run) bool { return r.err == nil && r.step.Command == destroy && isUndisturbed(r) }, checkNothingIsLeft},
	{"counts", deployed, checkCounts},
	{"config", deployed, checkConfig},
	{"serving", deployed, checkServing},
	{"sleep", deployedCalmly, checkSleepers},
	{"standbys", deployed, checkStandbys},
	{"data", applied, checkData},
	{"volume settings", deployed, checkVolumeSettings},
	{"summary", deployedFleetCalmly, checkSummaryIsExact},
	{"summary", ofFleet, checkSummaryIsALimit},
	{"empty plan", deployed, checkPlanIsEmpty},
}

func (r *run) judge() *violation {
	for _, each := range rules {
		if !each.appliesTo(r) {
			continue
		}
		if err := each.check(r); err != nil {
			return &violation{each.name, fmt.Sprintf("%s %s, and %v", r, r.ending(), err)}
		}
	}
	return nil
}
