// Package deploy updates fleets of machines. Deploy locks a fleet, asks the package plan for the steps,
// takes them, and rolls them back if one fails. MachineRun updates one machine, alone or in a rollout.
// RunTask runs one command beside a deployment, and Restart restarts one.
package deploy

import (
	"context"
	"fmt"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Deployer is safe for concurrent use.
type Deployer struct {
	machines *machine.Manager
	volumes  *volume.Manager
	secrets  *secrets.Manager
	policy   retry.Policy
	log      func(ctx context.Context, message string)

	// fleets lets one resource of this process lock a fleet at a time. Of two that create one fleet, the second then finds the first's.
	fleets   lifecycle.PerKey[lifecycle.Lock]
	rollouts lifecycle.PerKey[rolloutState]
}

// New returns a Deployer that passes each step that it takes to log.
func New(machines *machine.Manager, volumes *volume.Manager, secrets *secrets.Manager, policy retry.Policy, log func(ctx context.Context, message string)) *Deployer {
	return &Deployer{machines: machines, volumes: volumes, secrets: secrets, policy: policy, log: log}
}

func (d *Deployer) logf(ctx context.Context, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	d.log(ctx, message)
	if report, isSet := ctx.Value(progressKey{}).(func(string)); isSet {
		report(message)
	}
}

type progressKey struct{}

// WithProgress returns a context under which each step is also passed to report, one at a time.
func WithProgress(ctx context.Context, report func(message string)) context.Context {
	var mu sync.Mutex
	return context.WithValue(ctx, progressKey{}, func(message string) {
		mu.Lock()
		defer mu.Unlock()
		report(message)
	})
}
