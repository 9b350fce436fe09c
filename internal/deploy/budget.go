package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// ErrOverBudget marks a deploy that could not go on without taking down more members than it may.
var ErrOverBudget = errors.New("taking another machine down would exceed max_unavailable")

// budget decides when a member may be taken down. It counts the members that are being
// updated and those that Fly reports as down. Its zero value is ready, and is safe for concurrent use.
type budget struct {
	// deciding is held from a read of the members until the decision that rests on it.
	deciding lifecycle.Lock

	mu sync.Mutex
	// updating holds the limit of each machine that has been admitted and not released, by ID.
	updating map[string]int
	// changed is closed, and replaced, when a machine is released or is about to be.
	changed chan struct{}
	// members is the latest read, and readAt is when it began. readAt is zero once a release has outdated it.
	members []fly.Machine
	readAt  time.Time
	// outdatings counts the releases after which the members must be read again.
	outdatings int
	// finished holds the machines whose update has worked since the latest read began, each as its update left it.
	finished map[string]fly.Machine
	// releaseIsNear is set from expectRelease until the next decision.
	releaseIsNear bool
}

// budgetRequest asks for one of some machines to be admitted.
type budgetRequest struct {
	// candidates holds the machines that wait for their update, in order of preference.
	candidates []candidate
	limit      int
	// read returns the members that count. One that is missing is returned with the state destroyed.
	read func(context.Context) ([]fly.Machine, error)
	// patience is how long to wait while only machines that nobody is updating use up the budget.
	patience time.Duration
}

type candidate struct {
	id string
	// staysIdle is set if the update boots the machine only if it is running by then.
	staysIdle bool
}

// admission is permission to take one machine down. The holder must release it.
type admission struct {
	// index is the machine's place among the candidates.
	index int
	// reserved is false if the machine was let through because it was not serving.
	// If it turns out to be serving after all, it must ask again.
	reserved bool
	budget   *budget
}

// mustAskAgain reports whether a machine that was admitted may not be taken down after all.
func (a admission) mustAskAgain(live fly.Machine) bool {
	condition := availabilityOf(live, time.Now())
	return !a.reserved && (condition == machine.Serving || condition == machine.Unverified)
}

// availabilityOf is a machine's condition as a user sees it. One that sleeps can serve until it is leased, and one that a run began to remove should.
func availabilityOf(live fly.Machine, now time.Time) machine.Condition {
	condition := machine.ConditionOf(live, now)
	switch {
	case machine.IsAsleep(live, now):
		return machine.Serving
	case condition == machine.Idle && machine.RoleOf(live) == machine.RoleLeaving:
		return machine.Down
	}
	return condition
}

// admit waits until one of the candidates may be updated.
func (b *budget) admit(ctx context.Context, policy retry.Policy, request budgetRequest) (admission, error) {
	var blockedSince time.Time
	for {
		admitted, blockers, changed, err := b.tryAdmit(ctx, policy, request)
		if admitted != nil {
			admitted.budget = b
			return *admitted, nil
		}
		var again <-chan time.Time
		switch {
		case err != nil && !fly.IsTransient(err) && ctx.Err() == nil:
			return admission{}, err
		case err != nil:
			blockers, again = err.Error(), time.After(policy.Poll)
		case blockers == "":
			blockedSince = time.Time{}
		case blockedSince.IsZero():
			blockedSince, again = time.Now(), time.After(policy.Poll)
		case time.Since(blockedSince) >= request.patience:
			return admission{}, fmt.Errorf("%w (%d), because %s", ErrOverBudget, request.limit, blockers)
		default:
			again = time.After(policy.Poll)
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
			return admission{}, &retry.WaitError{For: "room under max_unavailable", LastSeen: blockers, Cause: ctx.Err()}
		}
	}
}

// tryAdmit admits a candidate if it can. Otherwise it returns a channel that closes when it is worth
// trying again and, if no update is under way that could end the wait, the machines that are in the way.
func (b *budget) tryAdmit(ctx context.Context, policy retry.Policy, request budgetRequest) (admitted *admission, blockers string, changed <-chan struct{}, err error) {
	unlock, err := b.deciding.Acquire(ctx)
	if err != nil {
		return nil, "", nil, err
	}
	defer unlock()
	b.mu.Lock()
	if b.changed == nil {
		b.updating, b.finished, b.changed = map[string]int{}, map[string]fly.Machine{}, make(chan struct{})
	}
	members, readAt, changed, outdatings := b.members, b.readAt, b.changed, b.outdatings
	// A machine that is released during the read may still show as it was before its update.
	updating := maps.Clone(b.updating)
	maxAge := policy.Poll
	if b.releaseIsNear {
		maxAge, b.releaseIsNear = maxAge/2, false // The read must still be fresh when the release comes.
	}
	isStale := time.Since(readAt) >= maxAge
	if isStale {
		clear(b.finished)
		b.readAt = time.Time{}
	}
	b.mu.Unlock()
	if isStale {
		readAt = time.Now()
		if members, err = request.read(ctx); err != nil {
			return nil, "", changed, err
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if outdatings == b.outdatings {
		b.members, b.readAt = members, readAt
	}
	members = slices.Clone(members)
	for i, listed := range members {
		if live, ok := b.finished[listed.ID]; ok {
			members[i] = live
			delete(updating, live.ID)
		}
	}
	if admitted = choose(request, members, updating, readAt); admitted == nil {
		if len(updating) == 0 {
			blockers = describeUnavailable(members, readAt)
		}
		return nil, blockers, changed, nil
	}
	// A machine that stays stopped is not down.
	chosen := request.candidates[admitted.index]
	isIdle := slices.ContainsFunc(members, func(live fly.Machine) bool {
		return live.ID == chosen.id && availabilityOf(live, readAt) == machine.Idle
	})
	if !chosen.staysIdle || admitted.reserved || !isIdle {
		b.updating[chosen.id] = request.limit
	}
	return admitted, "", nil, nil
}

// choose returns the candidate that goes next, or nil if none may.
func choose(request budgetRequest, members []fly.Machine, updating map[string]int, now time.Time) *admission {
	conditions := make(map[string]machine.Condition, len(members))
	limit, down, unverified := request.limit, len(updating), 0
	for _, other := range updating {
		limit = min(limit, other)
	}
	for _, live := range members {
		condition := availabilityOf(live, now)
		conditions[live.ID] = condition
		switch _, counted := updating[live.ID]; {
		case counted:
		case condition == machine.Down:
			down++
		case condition == machine.Unverified:
			unverified++
		}
	}
	first := func(test func(candidate) bool) int { return slices.IndexFunc(request.candidates, test) }
	if i := first(func(c candidate) bool {
		return conditions[c.id] == machine.Down || conditions[c.id] == machine.Idle && c.staysIdle
	}); i >= 0 {
		return &admission{index: i}
	}
	// A machine that may be serving needs room too, but it goes before those that surely are.
	if i := first(func(c candidate) bool { return conditions[c.id] == machine.Unverified }); i >= 0 && down < limit {
		return &admission{index: i, reserved: true}
	}
	if down+unverified < limit {
		return &admission{reserved: true}
	}
	return nil
}

func describeUnavailable(members []fly.Machine, now time.Time) string {
	var facts []string
	for _, live := range members {
		if condition := availabilityOf(live, now); condition == machine.Down || condition == machine.Unverified {
			facts = append(facts, fmt.Sprintf("%s is not healthy (%s)", nameOf(live), machine.Describe(live)))
		}
	}
	return strings.Join(facts, ", and ")
}

// release ends a machine's admission, whatever became of it. A second call does nothing.
func (b *budget) release(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, admitted := b.updating[id]; admitted {
		delete(b.updating, id)
		b.readAt = time.Time{}
		b.outdatings++
		b.notify()
	}
}

// finish is release for a machine whose update has worked. live was just read, so the others need not be read again.
func (b *budget) finish(live fly.Machine) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, admitted := b.updating[live.ID]; admitted {
		delete(b.updating, live.ID)
		b.finished[live.ID] = live
		b.notify()
	}
}

// expectRelease has the members read while an update takes its last step, so that the next one can begin at once.
func (b *budget) expectRelease() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.updating) > 0 {
		b.releaseIsNear = true
		b.notify()
	}
}

func (b *budget) notify() {
	close(b.changed)
	b.changed = make(chan struct{})
}
