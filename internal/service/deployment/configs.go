package deployment

import (
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// configs gives a deploy the values of the file. Its zero value can describe machines.
type configs struct {
	app    appconfig.App
	groups map[string]appconfig.Group
	// env is the argument, for a group that runs and that the file lacks.
	env map[string]string
}

func newConfigs(app appconfig.App, planned model) configs {
	c := configs{app: app, groups: map[string]appconfig.Group{}, env: framework.ToStringMap(planned.Env)}
	for _, group := range app.Groups {
		c.groups[group.Name] = group
	}
	return c
}

func (configs) Fingerprint(live fly.Config) fly.Fingerprint { return appconfig.FingerprintOf(live) }

func (configs) Omitted(live fly.Config) fly.Config { return appconfig.Omitted(live) }

func (c configs) New(group string, omitted fly.Config, image string) fly.Config {
	return c.groups[group].NewConfig(omitted, image)
}

func (c configs) Write(name string, config fly.Config, fields []fly.Field, image string) {
	group, isInFile := c.groups[name]
	if !isInFile {
		group.Config = fly.Config{}
		for variable, value := range c.env {
			group.Config.SetEnv(variable, value)
		}
	}
	group.Apply(config, fields, image)
}

func (c configs) ReleaseCommand(image string, largest fly.Config) fly.Config {
	return c.app.ReleaseConfig(image, largest.Guest())
}

func (c configs) MachineChecks(group string) []fly.Config { return c.groups[group].MachineChecks }

// wanted returns the config that the file gives a group.
func (c configs) wanted(group string) fly.Config { return c.New(group, nil, notKnownYet) }
