package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// trial runs a temporary machine through judge, and removes it whatever happens.
func (r *groupDeploy) trial(ctx context.Context, role string, adapt func(fly.Config), judge func(fly.Machine) error) error {
	regions := sortedRegions(r.group.Regions)
	if len(regions) == 0 {
		return errors.New("the group has no region to run it in")
	}
	region := regions[max(0, slices.IndexFunc(regions, func(region string) bool { return r.group.Regions[region] > 0 }))]
	machine, err := r.launch(ctx, region, role, adapt)
	if err != nil {
		return err
	}
	err = judge(machine)

	tidying, cancel := fly.Linger(r.root, tidyGrace)
	defer cancel()
	tidying, cancelTimeout := context.WithTimeout(tidying, r.group.HealthTimeout+r.timing.Patience)
	defer cancelTimeout()
	// It serves nobody, so it needs no lease and no gentle stop.
	if removeErr := r.watch(r.group.App, machine).destroy(tidying); removeErr != nil {
		r.locked(func() { r.strayed = true })
		err = errors.Join(err, fmt.Errorf("removing the temporary machine %s: %w", machine.ID, removeErr))
	}
	return err
}

// canary proves the new config on one more machine, which takes no traffic.
func (r *groupDeploy) canary(ctx context.Context) error {
	return r.trial(ctx, roleCanary, func(config fly.Config) { config.Set(true, "dns", "skip_registration") },
		func(machine fly.Machine) error { return r.awaitHealthy(ctx, machine) })
}

// release runs the release command to its end, once.
func (r *groupDeploy) release(ctx context.Context) error {
	return r.trial(ctx, roleRelease, func(config fly.Config) {
		for _, key := range []string{"services", "checks", "schedule", "auto_destroy", "containers", "processes", "metrics", "statics"} {
			delete(config, key)
		}
		command := make([]any, len(r.group.ReleaseCommand))
		for i, word := range r.group.ReleaseCommand {
			command[i] = word
		}
		config.Set(command, "init", "cmd")
		config.Set(nil, "init", "exec")
		config.Set(map[string]any{"policy": "no"}, "restart")
		config.Set(true, "dns", "skip_registration")
		config.Set("1", "env", "RELEASE_COMMAND")
	}, func(machine fly.Machine) error {
		w := r.watch(r.group.App, machine)
		w.newUntil = time.Now().Add(r.timing.Patience)
		return w.awaitExit(ctx)
	})
}

// awaitExit succeeds only on an exit with code 0 that nobody asked for.
func (w *watch) awaitExit(ctx context.Context) error {
	if err := w.awaitBoot(ctx, WaitStarted); err != nil || w.hasExited() {
		return err
	}
	return w.until(ctx, "to finish its command", fly.StateStopped, func() (bool, error) {
		if err := w.bootFailure(); err != nil || w.hasExited() || !IsStopped(w.machine.State) {
			return w.hasExited(), err
		}
		return false, w.failure("was stopped before its command had finished")
	})
}
