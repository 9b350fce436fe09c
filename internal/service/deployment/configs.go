package deployment

import (
	"cmp"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// configs gives a deploy the values of the file. Its zero value can describe machines.
type configs struct {
	app    appconfig.App
	groups map[string]appconfig.Group
	// env and schedules are the arguments.
	env, schedules map[string]string
	// applied is set unless the file is being enforced. A config that differs from it is then kept whole, as no file could rebuild it.
	applied *plan.Applied
}

func newConfigs(app appconfig.App, planned model) configs {
	c := configs{app: app, groups: map[string]appconfig.Group{}, env: framework.ToStringMap(planned.Env)}
	c.schedules = framework.ToStringMap(planned.Schedules)
	for _, group := range app.Groups {
		group.Config = group.Config.Clone()
		c.setSchedule(group.Name, group.Config)
		c.groups[group.Name] = group
	}
	return c
}

func (c configs) setSchedule(group string, config fly.Config) {
	if schedule := c.schedules[group]; schedule != "" {
		config.SetSchedule(schedule)
	}
}

func (configs) Fingerprint(live fly.Config) fly.Fingerprint { return appconfig.FingerprintOf(live) }

func (c configs) Omitted(live fly.Config) fly.Config {
	if c.applied != nil {
		enforced, wasApplied := c.applied.Groups[cmp.Or(live.MetadataValue(fly.ProcessGroupKey), c.applied.DefaultGroup)]
		if !wasApplied || len(enforced.Differing(c.Fingerprint(live))) > 0 {
			return live
		}
	}
	return appconfig.Omitted(live)
}

// isWhole reports whether a result of Omitted is a whole config.
func isWhole(omitted fly.Config) bool { return omitted.Image() != "" }

func (c configs) New(group string, omitted fly.Config, image string) fly.Config {
	if c.applied == nil || !isWhole(omitted) {
		return c.groups[group].NewConfig(appconfig.Omitted(omitted), image)
	}
	config := omitted.Clone()
	c.Write(group, config, nil, image)
	c.setEnv(config)
	c.setSchedule(group, config)
	return config
}

func (c configs) setEnv(config fly.Config) {
	for name, value := range c.env {
		config.SetEnv(name, value)
	}
}

func (c configs) Write(name string, config fly.Config, fields []fly.Field, image string) {
	group, isInFile := c.groups[name]
	if !isInFile {
		group.Config = fly.Config{}
		c.setEnv(group.Config)
		c.setSchedule(name, group.Config)
	}
	group.Apply(config, fields, image)
}

func (c configs) ReleaseCommand(image string, largest fly.Config) fly.Config {
	config := c.app.ReleaseConfig(image, largest.Guest())
	if c.applied == nil {
		return config
	}
	// The file is ignored, so the files and variables that count are a member's.
	if largest != nil {
		config.JSON().Set(largest.JSON().Get("files"), "files")
	}
	for name, value := range largest.Env() {
		if name != fly.ProcessGroupVariable && name != fly.StandbyVariable {
			config.SetEnv(name, value)
		}
	}
	c.setEnv(config)
	return config
}

func (c configs) MachineChecks(group string) []fly.Config { return c.groups[group].MachineChecks }

// wanted returns the config that the file gives a group.
func (c configs) wanted(group string) fly.Config { return c.New(group, nil, notKnownYet) }
