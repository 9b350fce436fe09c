package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Rollout names the machines of an app that are separate resources, and share one budget.
type Rollout struct {
	Group          string
	MaxUnavailable int
}

// rolloutState is what the resources of one rollout share in this process.
type rolloutState struct {
	budget budget

	mu sync.Mutex
	// known holds the machines whose update has been asked for. Those that an older release created lack RolloutKey.
	known []string
	// failed names the first machine whose update failed. halted ends then.
	failed string
	halted context.Context
	halt   context.CancelFunc
	// proved holds the configs that a machine has been seen healthy with.
	proved []fly.Config
}

// join adds a machine to the rollout, and returns the context that ends when the rollout fails.
func (s *rolloutState) join(ctx context.Context, id string) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.halted == nil {
		s.halted, s.halt = context.WithCancel(context.WithoutCancel(ctx))
	}
	if !slices.Contains(s.known, id) {
		s.known = append(s.known, id)
	}
	return s.halted
}

func (s *rolloutState) fail(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed == "" {
		s.failed = name
		s.halt()
	}
}

// haltError returns nil unless a machine of the rollout has failed.
func (s *rolloutState) haltError(rollout Rollout) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failed == "" {
		return nil
	}
	return fmt.Errorf("it was left untouched, because the rollout %s stopped when machine %s failed", rollout.Group, s.failed)
}

func (s *rolloutState) recordProof(config fly.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.proved = append(s.proved, withoutMount(config))
}

func (s *rolloutState) isProved(config fly.Config) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.proved, withoutMount(config).EqualExceptMetadata)
}

// withoutMount lets machines that differ only in their volumes share a proof.
func withoutMount(config fly.Config) fly.Config {
	config = config.Clone()
	config.RemoveMount()
	return config
}

// awaitTurn waits until the budget admits a machine. The caller must release it.
func (d *Deployer) awaitTurn(ctx context.Context, app, id string, rollout Rollout) (admission, error) {
	state := d.rollouts.Get(app, rollout.Group)
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	defer context.AfterFunc(state.join(ctx, id), stopWaiting)()
	admitted, err := state.budget.admit(waiting, d.policy, budgetRequest{
		candidates: []candidate{{id: id}}, limit: rollout.MaxUnavailable, patience: d.policy.Windows.DownSibling,
		read: func(ctx context.Context) ([]fly.Machine, error) {
			// The wait for a turn has no deadline, but a read must.
			ctx, cancel := context.WithTimeout(ctx, d.policy.Windows.Prepare)
			defer cancel()
			machines, err := d.machines.List(ctx, app, fly.MachineFilter{})
			state.mu.Lock()
			machines = slices.DeleteFunc(machines, func(live fly.Machine) bool {
				return live.Metadata(machine.RolloutKey) != rollout.Group && !slices.Contains(state.known, live.ID)
			})
			state.mu.Unlock()
			// No lease keeps others from updating these machines.
			for i := 0; i < len(machines) && err == nil; i++ {
				machines[i], err = d.machines.Disambiguate(ctx, app, machines[i])
			}
			return machines, err
		},
	})
	if haltErr := state.haltError(rollout); haltErr != nil {
		if err == nil {
			state.budget.release(id)
		}
		return admitted, haltErr
	}
	return admitted, err
}
