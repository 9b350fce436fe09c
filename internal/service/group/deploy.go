package group

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// change is a group's config as it was and as it is planned to be.
type change struct {
	prior, planned machineconfig.Values
	// enforceAll is set if the plan showed that members differ from state. Otherwise only what the plan changes is written.
	enforceAll bool
	// counts holds how many members the plan saw in each region.
	counts map[string]int
}

// deploy locks the group's machines, and brings them to what the plan wants.
func (r *groupResource) deploy(ctx context.Context, plan model, fleet deploy.Fleet, c change, timeout time.Duration) (deploy.Result, error) {
	run, err := r.Deployer.Lock(ctx, fleet, timeout)
	if errors.Is(err, deploy.ErrFleetExists) {
		err = &fly.ExistsError{What: "a group named " + fleet.Name, ImportID: fleet.App + "," + fleet.Name}
	}
	if err != nil {
		return deploy.Result{}, err
	}
	defer run.Unlock(ctx)
	if err := deploy.CheckRemovals(c.counts, plan.counts(), run.Members()); err != nil {
		return deploy.Result{}, err
	}
	return run.Deploy(ctx, plan.spec(c, run.Members()))
}

// spec returns the deploy that takes the members through a change.
func (m model) spec(c change, members []fly.Machine) deploy.Spec {
	group := deploy.Group{
		Name: m.Name.ValueString(), Regions: m.counts(), MaxUnavailable: m.maxUnavailable(),
		Configs: map[string]fly.Config{}, Base: layout().ToAPI(c.planned), Changed: layout().Changed(c.prior, c.planned),
	}
	for _, member := range members {
		if !member.IsReachable() {
			continue
		}
		config := member.PinnedConfig()
		if c.enforceAll {
			layout().Enforce(config, c.prior, c.planned)
		} else {
			layout().EnforceChanges(config, c.prior, c.planned)
		}
		group.Configs[member.ID] = config
	}
	template, imageIsOut := group.Template(members)
	spec := deploy.Spec{
		Groups: []deploy.Group{group}, PrimaryRegion: template.PrimaryRegion(),
		Strategy: m.strategy(),
		Reboot:   machineconfig.NeedsNewSecrets(c.prior, c.planned), MinSecretsVersion: c.planned.SecretsVersion(),
		RollBack:      m.Rollback.IsNull() || m.Rollback.ValueBool(),
		HealthTimeout: cmp.Or(field.DurationOf(m.HealthTimeout), defaultHealthTimeout),
	}
	// A member that has the new image shows that the command has run for it.
	if command := framework.ToStrings(m.ReleaseCommand); len(command) > 0 && layout().ImageChanged(c.prior, c.planned) && !imageIsOut {
		template.RunOnce(command)
		template.SetEnv("RELEASE_COMMAND", "1")
		spec.Release = &deploy.Release{Config: template}
	}
	return spec
}
