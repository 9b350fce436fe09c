package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// retreat undoes a failed deploy, as far as the group asks for. Its error says how that went.
func (r *groupDeploy) retreat() error {
	if r.root.Err() != nil {
		return &UnfinishedError{errors.New("the deploy was interrupted, and the next apply completes it")}
	}
	ctx, cancel := context.WithTimeout(r.root, r.group.Timeout)
	defer cancel()

	var err error
	if r.group.RollBack {
		// The members come back first, while the added machines may still be serving.
		err = forAll(r.updated, r.width(), func(former fly.Machine) error { return r.restore(ctx, former) })
	}
	kept, removeErr := r.removeAdded(ctx)
	switch err = errors.Join(err, removeErr); {
	case err != nil:
		return &UnfinishedError{fmt.Errorf("the rollback failed too, and the next apply takes up from here: %w", err)}
	case !r.group.RollBack && len(r.updated)+kept > 0:
		return &UnfinishedError{errors.New("rollback is off, so the machines stay as they are")}
	case len(r.updated)+len(r.added) > 0:
		return errors.New("the group is back as it was")
	}
	return nil
}

func (r *groupDeploy) restore(ctx context.Context, former fly.Machine) error {
	_, err := r.machines.Update(ctx, r.group.App, former.ID, machine.Change{
		Edit: func(config fly.Config) {
			clear(config)
			maps.Copy(config, former.PinnedConfig())
		},
		MinSecretsVersion: r.group.MinSecretsVersion,
		Goal:              machine.Goal{WaitFor: machine.WaitHealthy},
		AwaitingHealth:    former.State == fly.StateStarted,
		Timeout:           r.group.HealthTimeout,
	})
	if err != nil {
		return fmt.Errorf("restoring %s: %w", former.Name, err)
	}
	return nil
}

// removeAdded destroys the machines that the deploy made. Without rollback it
// keeps those that are members, and tells how many.
func (r *groupDeploy) removeAdded(ctx context.Context) (kept int, err error) {
	added := slices.Clone(r.added)
	if r.strayed {
		var fleet Fleet
		fleet, err = r.FindFleet(ctx, r.group.App, r.group.Name, nil)
		known := slices.Concat(r.plan.untouched, r.plan.rebooted, r.plan.quiet, r.plan.leaving, r.added)
		for _, live := range slices.Concat(fleet.Members, fleet.Temporary) {
			if indexOf(known, live.ID) < 0 {
				added = append(added, live)
			}
		}
	}
	doomed := added
	if !r.group.RollBack {
		doomed = slices.DeleteFunc(slices.Clone(added), isMember)
	}
	return len(added) - len(doomed), errors.Join(err, r.destroyAll(ctx, r.group.App, doomed))
}
