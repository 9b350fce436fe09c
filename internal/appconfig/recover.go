package appconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// RecoveredHeader is the first line of a file that Recover has written.
const RecoveredHeader = "# Recovered from the running app.\n"

// Running is an app as Fly has it.
type Running struct {
	App string
	// Definition is the configuration of its release, as JSON. It is empty if there is none.
	Definition string
	// Groups holds the configs of each process group's machines, the most recently deployed first. None may be empty.
	Groups map[string][]fly.Config
	// Volumes holds the app's volumes.
	Volumes []fly.Volume
	// FilesFolder, if set, takes the content of every file out of the text. It is a path with slashes.
	FilesFolder string
}

// Recovered is a fly.toml for a running app.
type Recovered struct {
	Text string
	// Files holds the content of each file that the text names, by its path there.
	Files map[string][]byte
	// IsRebuilt is set if there was no usable release, so that the text lacks what machines do not show, such as a release command.
	IsRebuilt bool
	// EmptyGroups holds the groups that have no machine.
	EmptyGroups []string
	// Differences says what a deploy of the text would still change, as in "env in the group web". It is sorted.
	Differences []string
}

// Recover returns the file of an app's release, with the machines' own values wherever they differ from it.
func Recover(running Running) (Recovered, error) {
	if len(running.Groups) == 0 && running.Definition == "" {
		return Recovered{}, errors.New("the app has neither machines nor a release")
	}
	released, isUsable := decodeDefinition(running.Definition)
	if isUsable {
		if recovered, err := recoverFrom(released, running); err == nil {
			return recovered, nil
		}
	}
	// What a release says of deploys holds even if the rest cannot be used.
	recovered, err := recoverFrom(file{Deploy: released.Deploy, ConsoleCommand: released.ConsoleCommand}, running)
	recovered.IsRebuilt = !isUsable
	return recovered, err
}

func decodeDefinition(definition string) (file, bool) {
	l := &loader{findings: &findings{}, limits: limitsOf(Source{IsDeployed: true})}
	tree, err := parse(definition, JSON, l.limits.file)
	if err != nil || len(tree) == 0 {
		return file{}, false
	}
	l.rewrite(tree)
	decoded, err := decode(tree)
	return decoded, err == nil && l.problems == nil
}

// recovery is a file that is being brought into line with the machines.
type recovery struct {
	file
	Running
	contents map[string][]byte
}

func recoverFrom(start file, running Running) (Recovered, error) {
	r := &recovery{file: start, Running: running, contents: map[string][]byte{}}
	r.file.App = running.App
	r.takeGroups()
	r.takeFiles()
	_, app, err := r.render()
	if err != nil {
		return Recovered{}, err
	}
	if running.Definition != "" {
		r.putClosestFirst(app)
	}
	for field := range r.differences(app) {
		r.take(field)
	}
	r.leaveBackupsAlone()
	text, app, err := r.render()
	if err != nil {
		return Recovered{}, err
	}

	recovered := Recovered{Text: text, Files: r.contents}
	for field, groups := range r.differences(app) {
		for _, group := range groups {
			recovered.Differences = append(recovered.Differences, fmt.Sprintf("%s in the group %s", field, group))
		}
	}
	slices.Sort(recovered.Differences)
	recovered.EmptyGroups = slices.DeleteFunc(r.groups(), func(name string) bool { return running.Groups[name] != nil })
	return recovered, nil
}

// render writes the file as TOML, and loads that.
func (r *recovery) render() (string, App, error) {
	encoded, err := toml.Marshal(forTOML(map[string]any(toObject(r.file))))
	if err != nil {
		return "", App{}, err
	}
	// Terraform normalises every string, so a value that is not normal is one that a deploy would change.
	text := RecoveredHeader + norm.NFC.String(string(encoded))
	app, err := Load(Source{Text: text, App: r.Running.App, ReadFile: func(path string) ([]byte, error) {
		if content, exists := r.contents[path]; exists {
			return content, nil
		}
		return nil, fs.ErrNotExist
	}})
	return text, app, err
}

// forTOML returns raw JSON with numbers that the encoder knows, and without the nulls that TOML lacks.
func forTOML(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, child any) bool { return child == nil })
		for key, child := range value {
			value[key] = forTOML(child)
		}
	case []any:
		for i, child := range value {
			value[i] = forTOML(child)
		}
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		fraction, _ := value.Float64() // It came from JSON.
		return fraction
	}
	return value
}

// differences returns, for each field that a deploy would write, the groups in which it would.
func (r *recovery) differences(app App) map[fly.Field][]string {
	differing := map[fly.Field][]string{}
	for _, group := range app.Groups {
		for _, config := range r.Groups[group.Name] {
			for _, field := range group.Fingerprint(config.Image()).Differing(FingerprintOf(config)) {
				if !slices.Contains(differing[field], group.Name) {
					differing[field] = append(differing[field], group.Name)
				}
			}
		}
	}
	return differing
}

// putClosestFirst orders each group's machines by how far they are from the file, so that one edited machine does not outrank its release.
func (r *recovery) putClosestFirst(app App) {
	r.Groups = maps.Clone(r.Groups)
	for _, group := range app.Groups {
		byDistance := map[int][]fly.Config{}
		for _, config := range r.Groups[group.Name] {
			distance := len(group.Fingerprint(config.Image()).Differing(FingerprintOf(config)))
			byDistance[distance] = append(byDistance[distance], config)
		}
		var ordered []fly.Config
		for _, distance := range slices.Sorted(maps.Keys(byDistance)) {
			ordered = append(ordered, byDistance[distance]...)
		}
		if ordered != nil {
			r.Groups[group.Name] = ordered
		}
	}
}

// takeGroups adds the groups that have machines, and that the file lacks.
func (r *recovery) takeGroups() {
	missing := slices.DeleteFunc(sortedKeys(r.Groups), r.hasGroup)
	if len(missing) == 0 {
		return
	}
	// The default group may change, and with it what the tables without a list of processes are for.
	r.HTTPService, r.Services, r.Checks, r.Mounts, r.Restarts, r.Metrics = nil, nil, nil, nil, nil, nil
	r.takeCommands()
}

// quoteCommand is the reverse of split.
func quoteCommand(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsAny(word, " \t\r\n'\"\\#") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
