// Package appconfig turns the text of a fly.toml, or of its JSON or YAML form, into the machine
// configs that flyctl makes of it. Where flyctl and its documentation differ, it follows flyctl.
// It is pure: it makes no request, and reads other files only through Source.ReadFile.
package appconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Source is an app's configuration file, and what overrides it.
type Source struct {
	Text   string
	Format Format
	// ReadFile returns a file that the text refers to.
	ReadFile func(path string) ([]byte, error)
	// App, PrimaryRegion and Env override the file, as flyctl's flags do.
	App, PrimaryRegion string
	Env                map[string]string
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
	// IsEmpty is set if the file sets nothing, as after a template that failed. Source's overrides do not count.
	IsEmpty bool
	Settings

	hostDedicationID string
}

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

// loader holds a file while it is checked and converted, and collects what is wrong with it.
type loader struct {
	file
	readFile func(path string) ([]byte, error)
	problems []string
	warnings []Warning
}

func (l *loader) refuse(format string, args ...any) {
	l.problems = appendOnce(l.problems, fmt.Sprintf(format, args...))
}

func (l *loader) warn(key, format string, args ...any) {
	l.warnings = appendOnce(l.warnings, Warning{key, fmt.Sprintf(format, args...)})
}

func appendOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (l *loader) err() error {
	var errs []error
	for _, problem := range l.problems {
		errs = append(errs, errors.New(problem))
	}
	return errors.Join(errs...)
}

// Load reads a configuration. Its error lists everything that would keep the app from deploying.
func Load(source Source) (App, error) {
	tree, err := parse(source.Text, source.Format)
	if err != nil {
		return App{}, err
	}
	l := &loader{readFile: source.ReadFile}
	isEmpty := len(tree) == 0
	if isEmpty {
		l.warn("the text", "The file sets nothing, so the app gets one process group named app, with no services.")
	}
	if l.rewrite(tree); l.problems != nil {
		return App{}, l.err()
	}
	if l.file, err = decode(tree); err != nil {
		return App{}, err
	}
	l.warnOfUnknownKeys(tree)
	l.override(source)
	l.validate()
	l.warnOfSurprises()

	app := App{
		PrimaryRegion: l.PrimaryRegion, DefaultGroup: l.defaultGroup(), Definition: toObject(l.file), ReleaseCommand: l.releaseConfig(),
		IsEmpty: isEmpty, Settings: l.settings(), hostDedicationID: l.HostDedicationID,
	}
	if l.Build != nil {
		app.Image = l.Build.Image
	}
	for _, name := range l.groups() {
		config := l.groupConfig(name)
		app.Groups = append(app.Groups, Group{
			Name: name, Config: config, Volume: l.volumeOf(name, config), MachineChecks: l.machineChecksOf(name), hostDedicationID: l.HostDedicationID,
		})
	}
	if l.problems != nil {
		return App{}, l.err()
	}
	app.Warnings = l.warnings
	return app, nil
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
