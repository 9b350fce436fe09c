// Package deploy updates fleets of machines: machine groups, and the machines of a rollout.
package deploy

import (
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Deployer is safe for concurrent use.
type Deployer struct {
	machines *machine.Manager
	timing   fly.Timing

	// deploying lets one deploy of a group run at a time.
	deploying lifecycle.PerKey[lifecycle.Lock]
	rollouts  lifecycle.PerKey[rolloutSemaphore]
}

// New returns a Deployer.
func New(machines *machine.Manager, timing fly.Timing) *Deployer {
	return &Deployer{machines: machines, timing: timing}
}
