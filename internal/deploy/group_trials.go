package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// trial runs a temporary machine through judge, and removes it whatever happens.
func (r *groupDeploy) trial(ctx context.Context, role machine.Role, adapt func(fly.Config), judge func(fly.Machine) error) error {
	regions := sortedRegions(r.group.Regions)
	if len(regions) == 0 {
		return errors.New("the group has no region to run it in")
	}
	region := regions[max(0, slices.IndexFunc(regions, func(region string) bool { return r.group.Regions[region] > 0 }))]
	live, err := r.launch(ctx, region, role, adapt)
	if err != nil {
		return err
	}
	err = judge(live)

	tidying, cancel := retry.WithGrace(r.root, retry.CleanupGrace)
	defer cancel()
	tidying, cancelTimeout := context.WithTimeout(tidying, r.group.HealthTimeout+r.timing.Windows.Cleanup)
	defer cancelTimeout()
	if removeErr := r.machines.DestroyTemporary(tidying, r.group.App, live); removeErr != nil {
		r.locked(func() { r.strayed = true })
		err = errors.Join(err, fmt.Errorf("removing the temporary machine %s: %w", live.ID, removeErr))
	}
	return err
}

// canary proves the new config on one more machine, which takes no traffic.
func (r *groupDeploy) canary(ctx context.Context) error {
	return r.trial(ctx, machine.RoleCanary, fly.Config.SkipDNSRegistration,
		func(live fly.Machine) error { return r.awaitHealthy(ctx, live) })
}

// release runs the release command to its end, once.
func (r *groupDeploy) release(ctx context.Context) error {
	return r.trial(ctx, machine.RoleRelease, func(config fly.Config) {
		config.RunOnce(r.group.ReleaseCommand)
		config.SetEnv("RELEASE_COMMAND", "1")
	}, func(live fly.Machine) error { return r.machines.AwaitExit(ctx, r.group.App, live) })
}
