package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

type strategy string

const (
	rolling   strategy = "rolling"
	canary    strategy = "canary"
	blueGreen strategy = "bluegreen"
	immediate strategy = "immediate"
)

// The emulator ends these commands with 0 and 1.
const passes, fails = "true", "false"

// counts holds a number of machines for each region.
type counts map[string]int

func (c counts) total() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// mount is a group's [[mounts]] and its entry in volumes. A zero value is omitted.
type mount struct {
	Source                           string
	InitialGB, SizeGB, RetentionDays int
	IDs                              []string
}

// group is one group of a configuration. It is absent if it has no name.
type group struct {
	Role    role
	Name    string
	Regions counts
	// IsUnscaled leaves the group out of scale.
	IsUnscaled bool
	// Argument ends its command. A machine group without one omits cmd.
	Argument string
	// MemoryMB is omitted if it is 0.
	MemoryMB int
	Mount    mount
}

// config is what the user has written.
type config struct {
	Image, Secret, Env, PrimaryRegion string
	// Label is metadata, which a deployment cannot set.
	Label       string
	Web, Worker group
	Strategy    strategy
	// MaxUnavailable is a share if it is below 1, and omitted if it is 0.
	MaxUnavailable          float64
	Release, MachineCheck   string
	RollsBack, SkipsRelease bool
	// StaysAwake turns autostop and autostart off, in a fleet whose shape has them.
	StaysAwake bool
}

func (c config) String() string {
	type plain config
	return strings.NewReplacer(" Mount:{Source: InitialGB:0 SizeGB:0 RetentionDays:0 IDs:[]}", "", " IsUnscaled:false", "", " MemoryMB:0", "", " StaysAwake:false", "").
		Replace(fmt.Sprintf("%+v", plain(c)))
}

func (c config) clone() config {
	c.Web.Regions, c.Worker.Regions = maps.Clone(c.Web.Regions), maps.Clone(c.Worker.Regions)
	return c
}

func (c *config) group(r role) *group {
	if r == worker {
		return &c.Worker
	}
	return &c.Web
}

func (c *config) groups() []group {
	return slices.DeleteFunc([]group{c.Web, c.Worker}, func(g group) bool { return g.Name == "" })
}

func (c *config) groupNamed(name string) (group, bool) {
	for _, g := range c.groups() {
		if g.Name == name {
			return g, true
		}
	}
	return group{}, false
}

func (c *config) isAtZero() bool {
	return !slices.ContainsFunc(c.groups(), func(g group) bool { return g.IsUnscaled || g.Regions.total() > 0 })
}

// budget returns how many members of a group of some size may be unable to serve.
func (c *config) budget(size int) int {
	const flyctlsShare = 0.33
	limit := cmp.Or(c.MaxUnavailable, flyctlsShare)
	if limit >= 1 {
		return int(limit)
	}
	return max(1, int(math.Ceil(limit*float64(size))))
}

// isBad reports whether an image or a secret is one with which the emulator's machines misbehave.
func isBad(value string) bool { return strings.HasPrefix(value, "emulator/") }

func (s shape) commandOf(g group) []string {
	if s.Subject != deployment && g.Argument == "" {
		return nil
	}
	return strings.Fields("run-" + string(g.Role) + " " + g.Argument)
}

// wakes reports whether a request may start a group's machines.
func (s shape) wakes(c config, g group) bool { return g.Role == web && s.sleeps() && !c.StaysAwake }

func (s shape) autostop(c config) string {
	if c.StaysAwake {
		return "off"
	}
	return s.Autostop
}

// address returns the address of the resource that holds the fleet. A rollout has several.
func (s shape) address() string { return string(s.Subject) + ".shop" }

// hcl returns a whole Terraform configuration.
func (s shape) hcl(c config) string {
	text := fmt.Sprintf("resource \"fly_secrets\" \"all\" {\napp = %q\nvalues = { S = %q }\n}\n", app, c.Secret)
	switch s.Subject {
	case deployment:
		return text + s.deploymentBlock(c)
	case machineGroup:
		return text + s.groupBlock(c)
	default:
		return text + s.machineBlocks(c)
	}
}

// lines builds a text.
type lines struct{ strings.Builder }

func (l *lines) add(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

func (l *lines) addIf(holds bool, format string, args ...any) {
	if holds {
		l.add(format, args...)
	}
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	must(err)
	return encoded
}

func (s shape) flyToml(c config) string {
	var text lines
	text.add("primary_region = %q\nenv = { V = %q }\n[processes]", c.PrimaryRegion, c.Env)
	for _, g := range c.groups() {
		text.add("%s = %q", g.Name, strings.Join(s.commandOf(g), " "))
	}
	text.add("[deploy]\nstrategy = %q\nwait_timeout = %q", c.Strategy, healthTimeout)
	text.addIf(c.MaxUnavailable > 0, "max_unavailable = %v", c.MaxUnavailable)
	text.addIf(c.Release != "", "release_command = %q", c.Release)
	text.add("[http_service]\nprocesses = [%q]\ninternal_port = 80", c.Web.Name)
	text.add("auto_start_machines = %t\nauto_stop_machines = %q", s.wakes(c, c.Web), s.autostop(c))
	text.addIf(c.MachineCheck != "", "[[http_service.machine_checks]]\ncommand = [%q]", c.MachineCheck)

	var names []string
	for _, g := range c.groups() {
		names = append(names, g.Name)
		text.addIf(g.MemoryMB > 0, "[[vm]]\nprocesses = [%q]\nmemory_mb = %d", g.Name, g.MemoryMB)
		if m := g.Mount; m.Source != "" {
			text.add("[[mounts]]\nprocesses = [%q]\nsource = %q\ndestination = \"/data\"", g.Name, m.Source)
			text.add("initial_size = \"%dgb\"", m.InitialGB)
			text.addIf(m.RetentionDays > 0, "snapshot_retention = %d", m.RetentionDays)
		}
	}
	text.addIf(s.HasChecks, "[checks.a]\ntype = \"tcp\"\nport = 80\nprocesses = %s", encode(names))
	text.addIf(s.HasChecks, "[checks.b]\ntype = \"tcp\"\nport = 81\nprocesses = %s", encode(names))
	return text.String()
}

func (s shape) deploymentBlock(c config) string {
	type volumes struct {
		IDs    []string `json:"ids,omitempty"`
		SizeGB int      `json:"size,omitempty"`
	}
	scale, byGroup := map[string]counts{}, map[string]volumes{}
	for _, g := range c.groups() {
		if !g.IsUnscaled {
			scale[g.Name] = g.Regions
		}
		if m := g.Mount; m.Source != "" && (m.SizeGB > 0 || len(m.IDs) > 0) {
			byGroup[g.Name] = volumes{m.IDs, m.SizeGB}
		}
	}
	var text lines
	text.add("resource \"fly_deployment\" \"shop\" {\nconfig = %q", s.flyToml(c))
	text.addIf(len(scale) > 0, "scale = %s", encode(scale))
	text.addIf(len(byGroup) > 0, "volumes = %s", encode(byGroup))
	text.addIf(s.NoHA, "ha = false")
	text.addIf(c.SkipsRelease, "skip_release_command = true")
	return text.String() + s.fleetArguments(c) + "}\n"
}

func (s shape) groupBlock(c config) string {
	var text lines
	text.add("resource \"fly_machine_group\" \"shop\" {\nname = %q\nregions = %s", c.Web.Name, encode(c.Web.Regions))
	text.add("strategy = %q\nmax_unavailable = %v\nhealth_timeout = %q", c.Strategy, c.MaxUnavailable, healthTimeout)
	text.addIf(c.Release != "", "release_command = [%q]", c.Release)
	return text.String() + s.machineArguments(c) + s.fleetArguments(c) + "}\n"
}

func (s shape) machineBlocks(c config) string {
	var text lines
	for i := range c.Web.Regions["ams"] {
		text.add("resource \"fly_machine\" \"m%d\" {\napp = %q\nimage = %q\nregion = \"ams\"", i, app, c.Image)
		text.addIf(s.Store != "", `mounts = [{ volume = "data%d", path = "/data" }]`, i)
		text.add("rollout = { group = %q, max_unavailable = %v }", c.Web.Name, c.MaxUnavailable)
		text.add("min_secrets_version = fly_secrets.all.version\ntimeouts { update = \"3m\" }\n%s}", s.machineArguments(c))
	}
	return text.String()
}

// fleetArguments returns what a deployment and a machine group have in common.
func (s shape) fleetArguments(c config) string {
	var text lines
	text.add("app = %q\nimage = %q\nrollback = %t", app, c.Image, c.RollsBack)
	text.add("min_secrets_version = fly_secrets.all.version")
	text.add("timeouts {\ncreate = %[1]q\nupdate = %[1]q\ndelete = %[1]q\n}", deployTimeout)
	text.add("lifecycle {\ncreate_before_destroy = %t", s.CreatesBeforeDestroy)
	text.addIf(s.IgnoresFile, "ignore_changes = [image, config]")
	text.addIf(s.IgnoresImage && !s.IgnoresFile, "ignore_changes = [image]")
	text.add("}")
	return text.String()
}

// machineArguments returns what a machine group and a fly_machine have in common.
func (s shape) machineArguments(c config) string {
	var text lines
	text.add("env = { V = %q }\nmetadata = { label = %q }", c.Env, c.Label)
	text.add("services = [{ internal_port = 80, ports = [{ port = 80 }], autostart = %t, autostop = %q }]", s.wakes(c, c.Web), s.autostop(c))
	text.addIf(s.HasChecks, `checks = { a = { type = "tcp", port = 80 }, b = { type = "tcp", port = 81 } }`)
	text.addIf(c.Web.Argument != "", "cmd = %s", encode(s.commandOf(c.Web)))
	text.addIf(c.Web.MemoryMB > 0, "memory = %d", c.Web.MemoryMB)
	return text.String()
}
