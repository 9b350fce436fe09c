package group

import (
	"cmp"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// change is what takes the members that were last seen to what a plan wants. For a create, prior is blank.
type change struct {
	fleet.Change
	prior, planned object
	edit           machineconfig.Edit
}

func newChange(prior, planned object, private privateState) change {
	c := change{prior: prior, planned: planned, edit: layout().NewEdit(prior.values, planned.values, private.PlansToManage)}
	state := private.Fleet.Respelled(c.edit.Respelled())
	command := framework.ToStrings(planned.ReleaseCommand)
	c.Change = fleet.NewChange(state, plan.Spec{
		Groups: []plan.Group{c.group(state.Record.IsImported())}, DefaultGroup: planned.Name.ValueString(), Strategy: planned.strategy(),
		Image:          fleet.WantedImage(prior.values.Image(), planned.values.Image()),
		PrimaryRegion:  c.primaryRegion(state.Snapshot),
		Release:        plan.Release{Command: fly.Hash(command), HasCommand: len(command) > 0, OnlyForNewImage: true},
		SecretsVersion: fleet.SecretsVersion(planned.values.MinSecretsVersion()),
		HasNewSecrets:  machineconfig.NeedsNewSecrets(prior.values, planned.values),
	})
	c.HasUnknownSettings = planned.Strategy.IsUnknown() || planned.MaxUnavailable.IsUnknown() || planned.ReleaseCommand.IsUnknown()
	return c
}

// group describes the group. An import puts all that the members have into state, and what the configuration then omits is left alone.
func (c change) group(isImported bool) plan.Group {
	prior, planned := c.prior.values, c.planned.values
	cleared := c.edit.Cleared()
	if isImported {
		prior, cleared = planned, nil
	}
	group := plan.Group{
		Name: c.planned.Name.ValueString(), Fields: c.edit.Enforced(), Cleared: cleared, NeedsNoNote: c.edit.Clearable(isImported),
		Counts: plan.Known(c.planned.counts()), MaxUnavailable: float64(max(1, c.planned.MaxUnavailable.ValueInt64())),
	}
	if !framework.IsWhollyKnown(c.planned.Regions) {
		group.Counts = plan.Unknown[map[string]int]()
	}
	if services := planned.Services(); framework.IsWhollyKnown(services) && (!services.IsNull() || !prior.Services().IsNull()) {
		config := layout().KnownConfig(planned)
		group.Services = &plan.Services{Exist: config.HasServices(), Wake: config.WakesOnRequest()}
	}
	if hosts := planned.HostDedicationID(); !hosts.IsNull() || !prior.HostDedicationID().IsNull() {
		group.HostDedicationID = new(fleet.Later(hosts))
	}
	return group
}

// primaryRegion returns the PRIMARY_REGION that the members will have. flyctl may have set it.
func (c change) primaryRegion(snapshot plan.Snapshot) plan.Later[string] {
	if planned := c.planned.values.PrimaryRegion(); !planned.IsNull() || !c.prior.values.PrimaryRegion().IsNull() {
		return fleet.Later(planned)
	}
	var region string
	for _, m := range snapshot.Members() {
		region = cmp.Or(region, snapshot.Shapes[m.Shape].PrimaryRegion)
	}
	return plan.Known(region)
}

func (c change) request(timeout time.Duration) deploy.Request {
	planned := c.planned
	request := c.Request(planned.fleet(), configs{Edit: c.edit, command: framework.ToStrings(planned.ReleaseCommand)}, timeout)
	request.RollBack = planned.Rollback.IsNull() || planned.Rollback.ValueBool()
	request.HealthTimeout = cmp.Or(field.DurationOf(planned.HealthTimeout), defaultHealthTimeout)
	return request
}

// configs gives a deploy the group's values.
type configs struct {
	machineconfig.Edit
	command []string
}

func (c configs) New(_ string, omitted fly.Config, image string) fly.Config {
	return c.Edit.New(omitted, image)
}

func (c configs) Write(_ string, config fly.Config, fields []fly.Field, image string) {
	c.Edit.Write(config, fields, image)
}

// ReleaseCommand returns a member's new config, made to run the command once.
func (c configs) ReleaseCommand(image string, member fly.Config) fly.Config {
	config := c.Edit.New(nil, image)
	if member != nil {
		config = member.Clone()
		c.Edit.Write(config, append(c.Enforced().Fields(), c.Cleared()...), image)
	}
	config.RunOnce(c.command)
	config.SetEnv("RELEASE_COMMAND", "1")
	return config
}

func (configs) MachineChecks(string) []fly.Config { return nil }
