package appconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// A recovered file's first line is this text and a checksum of the rest.
const recoveredMark = "# Recovered from the running app. Checksum: "

func withRecoveredHeader(body string) string {
	const checksumLength = 8
	return recoveredMark + fly.Hash(body)[:checksumLength] + "\n" + body
}

// HasRecoveredHeader reports whether a text begins as one that Recover has written.
func HasRecoveredHeader(text string) bool { return strings.HasPrefix(text, recoveredMark) }

// WithoutRecoveredHeader returns a recovered text as a file of the user's own.
func WithoutRecoveredHeader(text string) string {
	_, body, _ := strings.Cut(text, "\n")
	return body
}

// IsAsRecovered reports whether Recover has written a text, and nobody has edited it.
func IsAsRecovered(text string) bool {
	return text == withRecoveredHeader(WithoutRecoveredHeader(text))
}

// Running is an app as Fly has it.
type Running struct {
	App string
	// Definition is that of its last complete release. It is zero if there is none.
	Definition fly.Definition
	// Groups holds the configs of each process group's machines, the most recently deployed first. None may be empty.
	Groups map[string][]fly.Config
	// Volumes holds the app's volumes.
	Volumes []fly.Volume
	// FilesFolder, if set, replaces the folders in which the release has its files. It is a path with slashes.
	FilesFolder string
}

// Recovered is a fly.toml for a running app.
type Recovered struct {
	Text string
	// Files holds the content of each file that the text names, by its path there.
	Files map[string][]byte
	// IsRebuilt is set if there was no usable release, so that the text lacks what machines do not show, such as a release command.
	IsRebuilt bool
	// HasUnfinishedDeploy is set if a machine has a later release, whose deploy has failed or is under way. The text has none of its values.
	HasUnfinishedDeploy bool
	// EmptyGroups holds the groups that have no machine.
	EmptyGroups []string
	// Differences says what a deploy of the text would still change, as in "env in the group web". It is sorted.
	Differences []string
}

// Recover returns the file of an app's release, with the machines' own values wherever they differ from it.
func Recover(running Running) (Recovered, error) {
	if len(running.Groups) == 0 && running.Definition.JSON == "" {
		return Recovered{}, errors.New("the app has neither machines nor a release")
	}
	released, isUsable := decodeDefinition(running.Definition.JSON)
	if isUsable {
		if recovered, err := newRecovery(released, running, true).run(); err == nil {
			return recovered, nil
		}
	}
	// What a release says of deploys holds even if the rest cannot be used.
	recovered, err := newRecovery(file{Deploy: released.Deploy, ConsoleCommand: released.ConsoleCommand}, running, false).run()
	recovered.IsRebuilt = !isUsable
	return recovered, err
}

// GroupsIn returns the process groups of a release. ok is false if it has no usable configuration.
func GroupsIn(definition fly.Definition) (groups []string, ok bool) {
	released, ok := decodeDefinition(definition.JSON)
	return released.groups(), ok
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
	// Running has only the machines whose values the file may take, and allGroups has all.
	Running
	allGroups map[string][]fly.Config
	// isReleased is set if the file began as that of the release.
	isReleased bool
	contents   map[string][]byte
}

func newRecovery(start file, running Running, isReleased bool) *recovery {
	r := &recovery{file: start, Running: running, allGroups: running.Groups, isReleased: isReleased, contents: map[string][]byte{}}
	r.file.App, r.Groups = running.App, map[string][]fly.Config{}
	for group, configs := range running.Groups {
		for _, config := range configs {
			if !isReleased || !r.isAhead(config) {
				r.Groups[group] = append(r.Groups[group], config)
			}
		}
	}
	return r
}

// isAhead reports whether a machine has a later release than the last complete one.
func (r *recovery) isAhead(config fly.Config) bool {
	version, _ := strconv.ParseInt(config.MetadataValue(fly.ReleaseVersionKey), 10, 64) // A machine without one is not ahead.
	return version > r.Definition.Version
}

func (r *recovery) run() (Recovered, error) {
	r.takeGroups()
	r.takeFiles()
	_, app, err := r.render()
	if err != nil {
		return Recovered{}, err
	}
	if r.isReleased {
		r.putClosestFirst(app)
	}
	for field := range differences(app, r.Groups) {
		if !r.isReleased || slices.Contains(fieldsOfGroups, field) || !r.hasMachineAsInFile(app, field) {
			r.take(field)
		}
	}
	r.leaveBackupsAlone()
	text, app, err := r.render()
	if err != nil {
		return Recovered{}, err
	}

	recovered := Recovered{Text: text, Files: r.contents}
	for field, groups := range differences(app, r.allGroups) {
		for _, group := range groups {
			recovered.Differences = append(recovered.Differences, fmt.Sprintf("%s in the group %s", field, group))
		}
	}
	slices.Sort(recovered.Differences)
	recovered.EmptyGroups = slices.DeleteFunc(r.groups(), func(name string) bool { return r.allGroups[name] != nil })
	for _, configs := range r.allGroups {
		recovered.HasUnfinishedDeploy = recovered.HasUnfinishedDeploy || r.isReleased && slices.ContainsFunc(configs, r.isAhead)
	}
	return recovered, nil
}

// render writes the file as TOML, and loads that.
func (r *recovery) render() (string, App, error) {
	encoded, err := toml.Marshal(forTOML(map[string]any(toObject(r.file))))
	if err != nil {
		return "", App{}, err
	}
	// Terraform normalises every string, so a value that is not normal is one that a deploy would change.
	text := withRecoveredHeader(norm.NFC.String(string(encoded)))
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
func differences(app App, machines map[string][]fly.Config) map[fly.Field][]string {
	differing := map[fly.Field][]string{}
	for _, group := range app.Groups {
		for _, config := range machines[group.Name] {
			for _, field := range group.fieldsToWrite(config) {
				if !slices.Contains(differing[field], group.Name) {
					differing[field] = append(differing[field], group.Name)
				}
			}
		}
	}
	return differing
}

func (g Group) fieldsToWrite(config fly.Config) []fly.Field {
	return g.Fingerprint(config.Image()).Differing(FingerprintOf(config))
}

func (r *recovery) hasMachineAsInFile(app App, field fly.Field) bool {
	return slices.ContainsFunc(app.Groups, func(group Group) bool {
		return slices.ContainsFunc(r.Groups[group.Name], func(config fly.Config) bool { return !slices.Contains(group.fieldsToWrite(config), field) })
	})
}

// putClosestFirst orders each group's machines by how far they are from the file, so that one edited machine does not outrank its release.
func (r *recovery) putClosestFirst(app App) {
	for _, group := range app.Groups {
		byDistance := map[int][]fly.Config{}
		for _, config := range r.Groups[group.Name] {
			distance := len(group.fieldsToWrite(config))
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
