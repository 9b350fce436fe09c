package simulation

import (
	"slices"
)

// editKind is one way to change the configuration.
type editKind struct {
	name   string
	weight int
	// isCommon puts it into every sequence that it suits. mayFail makes the user likely to revert it.
	isCommon, mayFail bool
	// changesNoMachine is set if it only changes how a deploy goes.
	changesNoMachine bool
	suits            func(shape) bool
	change           func(w *world, c *config, choice int)
}

func anyShape(shape) bool          { return true }
func isFleet(s shape) bool         { return s.Subject != rollout }
func isDeployment(s shape) bool    { return s.Subject == deployment }
func ownsImage(s shape) bool       { return !s.IgnoresImage }
func ownsFile(s shape) bool        { return !s.IgnoresFile }
func isFleetWithFile(s shape) bool { return isFleet(s) && ownsFile(s) }
func hasFile(s shape) bool         { return isDeployment(s) && ownsFile(s) }
func hasStore(s shape) bool        { return isDeployment(s) && s.Store != "" }
func hasStoreInFile(s shape) bool  { return hasStore(s) && ownsFile(s) }

var (
	regions         = []string{"ams", "iad"}
	maxUnavailables = []float64{1, 1, 2, 0.5, 0}
)

var editKinds = []*editKind{
	{name: "image", weight: 5, isCommon: true, suits: ownsImage, change: func(_ *world, c *config, choice int) {
		c.Image = other(c.Image, choice, "app:1", "app:2", "app:3")
	}},
	{name: "bad image", weight: 4, isCommon: true, mayFail: true, suits: ownsImage, change: func(w *world, c *config, choice int) {
		c.Image = other(c.Image, choice, append(w.Shape.badValues(), "emulator/unpullable")...)
	}},
	{name: "secret", weight: 2, suits: anyShape, change: func(_ *world, c *config, choice int) {
		c.Secret = other(c.Secret, choice, "one", "two", "three")
	}},
	{name: "bad secret", weight: 1, mayFail: true, suits: anyShape, change: func(w *world, c *config, choice int) {
		c.Secret = other(c.Secret, choice, w.Shape.badValues()...)
	}},
	{name: "env", weight: 2, isCommon: true, suits: ownsFile, change: func(_ *world, c *config, choice int) {
		c.Env = other(c.Env, choice, "1", "2", "3")
	}},
	{name: "label", weight: 2, suits: func(s shape) bool { return !isDeployment(s) }, change: func(_ *world, c *config, choice int) {
		c.Label = other(c.Label, choice, "1", "2", "3")
	}},
	{name: "command", weight: 2, suits: ownsFile, change: onGroup(func(g *group, choice int) {
		g.Argument = other(g.Argument, choice, "", "a", "b")
	})},
	{name: "memory", weight: 3, suits: isFleetWithFile, change: onGroup(func(g *group, choice int) {
		g.MemoryMB = other(g.MemoryMB, choice, 0, 512, 1024)
	})},
	{name: "autostop", weight: 2, suits: func(s shape) bool { return s.sleeps() && isFleetWithFile(s) }, change: func(_ *world, c *config, _ int) {
		c.StaysAwake = !c.StaysAwake
	}},
	{name: "scale", weight: 5, isCommon: true, suits: isFleet, change: onGroup(rescale)},
	{name: "scale to none", weight: 1, suits: isFleet, change: onGroup(func(g *group, _ int) { g.Regions = counts{"ams": 0} })},
	{name: "region", weight: 1, mayFail: true, suits: isFleet, change: onGroup(func(g *group, _ int) {
		g.Regions = counts{"ams": g.Regions["iad"], "iad": g.Regions["ams"]}
	})},
	{name: "primary region", weight: 1, suits: hasFile, change: func(_ *world, c *config, choice int) {
		c.PrimaryRegion = other(c.PrimaryRegion, choice, regions...)
	}},
	{name: "name", weight: 1, mayFail: true, suits: isFleetWithFile, change: onGroup(func(g *group, choice int) {
		g.Name = other(g.Name, choice, string(g.Role), string(g.Role)+"2")
	})},
	{name: "worker", weight: 1, suits: func(s shape) bool { return hasFile(s) && s.HasWorker }, change: func(_ *world, c *config, _ int) {
		c.Worker.Name = other(c.Worker.Name, 0, "", "worker")
	}},
	{name: "strategy", weight: 2, changesNoMachine: true, suits: isFleetWithFile, change: func(w *world, c *config, choice int) {
		c.Strategy = other(c.Strategy, choice, strategiesFor(w.Shape)...)
	}},
	{name: "max_unavailable", weight: 1, changesNoMachine: true, suits: ownsFile, change: func(w *world, c *config, choice int) {
		if isDeployment(w.Shape) {
			c.MaxUnavailable = other(c.MaxUnavailable, choice, maxUnavailables...)
		} else {
			c.MaxUnavailable = other(c.MaxUnavailable, choice, 1, 2, 3)
		}
	}},
	{name: "rollback", weight: 1, changesNoMachine: true, suits: isFleet, change: func(_ *world, c *config, _ int) { c.RollsBack = !c.RollsBack }},
	{name: "release command", weight: 1, suits: isFleetWithFile, change: func(_ *world, c *config, choice int) {
		c.Release = other(c.Release, choice, "", "migrate", "seed")
	}},
	{name: "bad release", weight: 1, mayFail: true, suits: isFleetWithFile, change: func(w *world, c *config, choice int) {
		c.Release = fails
		w.shipSomething(c, choice)
	}},
	{name: "skip_release_command", weight: 1, changesNoMachine: true, suits: isDeployment, change: func(_ *world, c *config, _ int) {
		c.SkipsRelease = !c.SkipsRelease
	}},
	{name: "bad machine check", weight: 2, mayFail: true, suits: hasFile, change: func(w *world, c *config, choice int) {
		c.MachineCheck = fails
		w.shipSomething(c, choice)
	}},

	{name: "scale of the store", weight: 8, isCommon: true, suits: hasStore, change: onStore(rescale)},
	{name: "mount", weight: 1, suits: hasStoreInFile, change: onStore(func(g *group, _ int) {
		g.Mount = mount{Source: other(g.Mount.Source, 0, "", "data"), InitialGB: 1}
	})},
	{name: "source", weight: 1, mayFail: true, suits: hasStoreInFile, change: onStore(func(g *group, choice int) {
		g.Mount = mount{Source: other(g.Mount.Source, choice, "data", "files"), InitialGB: 1}
	})},
	{name: "volume size", weight: 3, suits: hasStore, change: onStore(func(g *group, choice int) {
		g.Mount.SizeGB = other(g.Mount.SizeGB, choice, 0, 3, 5, 8)
	})},
	{name: "retention", weight: 2, suits: hasStoreInFile, change: onStore(func(g *group, choice int) {
		g.Mount.RetentionDays = other(g.Mount.RetentionDays, choice, 7, 30)
	})},
	{name: "volume IDs", weight: 3, suits: hasStore, change: (*world).chooseVolumes},
}

// other picks one of the options that differ from the present value.
func other[T comparable](present T, choice int, options ...T) T {
	options = slices.DeleteFunc(slices.Clone(options), func(option T) bool { return option == present })
	return options[choice%len(options)]
}

func onGroup(change func(g *group, choice int)) func(*world, *config, int) {
	return func(_ *world, c *config, choice int) {
		groups := c.groups()
		change(c.group(groups[choice%len(groups)].Role), choice/2)
	}
}

func onStore(change func(g *group, choice int)) func(*world, *config, int) {
	return func(w *world, c *config, choice int) { change(c.group(w.Shape.Store), choice) }
}

func rescale(g *group, choice int) {
	region := []string{"ams", "ams", "ams", "iad"}[choice%4]
	g.Regions[region] = other(g.Regions[region], choice/4, 0, 1, 1, 2, 2, 3)
	g.Mount.IDs = nil
}

// shipSomething changes the image, or else the env, so that there is something to deploy.
func (w *world) shipSomething(c *config, choice int) {
	if ownsImage(w.Shape) {
		c.Image = other(c.Image, choice, "app:1", "app:2", "app:3")
	} else {
		c.Env = other(c.Env, choice, "1", "2", "3")
	}
}

func strategiesFor(s shape) []strategy {
	if s.Store != "" {
		return []strategy{rolling, rolling, rolling, immediate}
	}
	return []strategy{rolling, rolling, canary, blueGreen, blueGreen, immediate}
}

// badValues returns the images and secrets with which a machine boots and then misbehaves in a way that can be seen.
func (s shape) badValues() []string {
	bad := []string{"emulator/crash", "emulator/exit-0", "emulator/oom"}
	if s.HasChecks {
		bad = append(bad, "emulator/unhealthy")
	}
	return bad
}

// mend replaces the values that make a deploy fail.
func (c *config) mend() {
	if isBad(c.Image) {
		c.Image = "app:4"
	}
	if isBad(c.Secret) {
		c.Secret = "four"
	}
	if c.Release == fails {
		c.Release = "migrate"
	}
	if c.MachineCheck == fails {
		c.MachineCheck = passes
	}
}
