// Package appconfig turns the text of a fly.toml, or of its JSON or YAML form, into the machine
// configs that flyctl makes of it. Where flyctl and its documentation differ, it follows flyctl.
// It is pure: it makes no request, and reads other files only through Source.ReadFile.
package appconfig

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Source is an app's configuration file, and what overrides it.
type Source struct {
	Text   string
	Format Format
	// ReadFile returns a file that the text refers to. Its error is shown, and so must not quote the path.
	ReadFile func(path string) ([]byte, error)
	// App, PrimaryRegion and Env override the file, as flyctl's flags do.
	App, PrimaryRegion string
	Env                map[string]string
	// IsDeployed is set for a text that is in state already. It is not refused for what it expands to.
	IsDeployed bool
}

// App is what a configuration file asks for.
type App struct {
	// Definition is the file in the form that a release stores.
	Definition    fly.Object
	PrimaryRegion string
	// Image is that of the build table, or empty.
	Image string
	// Groups holds the process groups, by name.
	Groups       []Group
	DefaultGroup string
	// ReleaseCommand is the config of the machine that runs it, without an image. It is nil if there is no such command.
	ReleaseCommand fly.Config
	Warnings       []Warning
	Settings

	hostDedicationID string
	isEmpty          bool
}

// IsEmpty reports whether the file sets nothing, as after a template that failed. Unknown keys and Source's overrides do not count.
func (a App) IsEmpty() bool { return a.isEmpty }

// Warning is something in a file that is unlikely to do what its author meant.
type Warning struct {
	// Key is the path of the key that it is about.
	Key  string
	Text string
}

// Group is one process group.
type Group struct {
	Name string
	// Config is that of a new machine, without an image or a volume's ID. A container's image of "." stands for the deployed one.
	Config fly.Config
	// Volume is the volume of a new member that finds no free one, without a region. It is nil if the group has no mount.
	Volume *fly.VolumeRequest
	// MachineChecks holds the configs of the machines that test a member. Each lacks what it takes from that member.
	MachineChecks []fly.Config

	hostDedicationID string
}

// loader holds a file, or one group's part of it, while it is checked and converted.
type loader struct {
	file
	*findings
	limits   limits
	readFile func(path string) ([]byte, error)
}

// Load reads a configuration. Its error lists what would keep the app from deploying, and quotes no value of the file.
func Load(source Source) (App, error) {
	l := &loader{findings: &findings{}, limits: limitsOf(source), readFile: source.ReadFile}
	tree, err := parse(source.Text, source.Format, l.limits.file)
	if err != nil {
		return App{}, err
	}
	if len(tree) == 0 {
		l.warn("the text", "The file sets nothing, so the app gets one process group named app, with no services.")
	}
	l.rewrite(tree)
	if l.problems != nil {
		return App{}, l.err()
	}
	l.file, err = decode(tree)
	if err != nil && source.Format == YAML {
		err = withYAMLLookalike(source.Text, err)
	}
	if err != nil {
		return App{}, err
	}
	if len(l.Processes) > l.limits.groups {
		return App{}, fmt.Errorf("the file has %d process groups, and the provider's limit is %d", len(l.Processes), l.limits.groups)
	}
	isEmpty := len(toObject(l.file)) == 0
	l.warnOfUnknownKeys(tree)
	l.override(source)
	l.validate()
	l.warnOfSurprises()

	files := l.files()
	app := App{
		PrimaryRegion: l.PrimaryRegion, DefaultGroup: l.defaultGroup(), Definition: toObject(l.file), isEmpty: isEmpty,
		ReleaseCommand: l.releaseConfig(files), Groups: l.buildGroups(files), Settings: l.settings(), hostDedicationID: l.HostDedicationID,
	}
	if l.Build != nil {
		app.Image = l.Build.Image
	}
	if l.problems != nil {
		return App{}, l.err()
	}
	app.Warnings = l.warnings
	return app, nil
}

// buildGroups stops at the group with which the app becomes too large.
func (l *loader) buildGroups(files []machineFile) (groups []Group) {
	shared := l.sharedConfig(files)
	parts := l.splitByGroup()
	for _, name := range l.groups() {
		part := *l
		part.file = *parts[name]
		if !l.spend(&l.read, part.sizeOfOwnTables()) {
			return nil
		}
		config := part.groupConfig(name, shared)
		part.warnIfNothingWakes(config)
		group := Group{
			Name: name, Config: config, Volume: part.volumeOf(name, config), MachineChecks: part.machineChecksOf(name),
			hostDedicationID: l.HostDedicationID,
		}
		for _, made := range append([]fly.Config{config}, group.MachineChecks...) {
			l.spend(&l.made, sizeOf(table(made)))
		}
		groups = append(groups, group)
	}
	return groups
}

func (f *file) override(source Source) {
	if source.App != "" {
		f.App = source.App
	}
	if source.PrimaryRegion != "" {
		f.PrimaryRegion = source.PrimaryRegion
	}
	if f.Env == nil {
		f.Env = map[string]string{}
	}
	maps.Copy(f.Env, source.Env)
}

// toObject returns a struct as raw JSON.
func toObject[T any](value T) (object fly.Object) {
	text, _ := json.Marshal(value)    // This package's types hold only what came from JSON.
	_ = json.Unmarshal(text, &object) // The text is a JSON object.
	return object
}
