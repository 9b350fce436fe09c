package appconfig

import (
	"cmp"
	"encoding/base64"
	"maps"
	"reflect"
	"slices"

	"github.com/google/shlex"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// sections holds the parts of a machine's config that a deploy rebuilds from the file, and so clears if the file lacks them.
type sections struct {
	Env        map[string]string      `json:"env,omitempty"`
	Services   []machineService       `json:"services,omitempty"`
	Checks     map[string]healthCheck `json:"checks,omitempty"`
	Mounts     []machineMount         `json:"mounts,omitempty"`
	Metrics    *metrics               `json:"metrics,omitempty"`
	Statics    []static               `json:"statics,omitempty"`
	Files      []machineFile          `json:"files,omitempty"`
	Restart    *restartPolicy         `json:"restart,omitempty"`
	StopConfig *stopConfig            `json:"stop_config,omitempty"`
}

// commands is the part of a machine's init that a deploy rebuilds.
type commands struct {
	Cmd        []string `json:"cmd,omitempty"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Exec       []string `json:"exec,omitempty"`
	SwapSizeMB *int64   `json:"swap_size_mb,omitempty"`
}

type machineMount struct {
	Name            string `json:"name,omitempty"`
	Path            string `json:"path,omitempty"`
	ExtendThreshold int64  `json:"extend_threshold_percent,omitempty"`
	AddSizeGB       int64  `json:"add_size_gb,omitempty"`
	SizeGBLimit     int64  `json:"size_gb_limit,omitempty"`
}

type machineFile struct {
	GuestPath  string  `json:"guest_path"`
	RawValue   *string `json:"raw_value,omitempty"`
	SecretName string  `json:"secret_name,omitempty"`
}

type restartPolicy struct {
	Policy     string `json:"policy"`
	MaxRetries int64  `json:"max_retries,omitempty"`
}

type stopConfig struct {
	Signal  string    `json:"signal,omitempty"`
	Timeout *duration `json:"timeout,omitempty"`
}

// overwrite sets each key of a struct in the object at a path, and removes those for which the struct has no value.
func overwrite[T any](config fly.Config, value T, path ...string) {
	values := toObject(value)
	for key := range keysOf(reflect.TypeFor[T]()) {
		config.JSON().Set(values[key], append(slices.Clip(path), key)...)
	}
}

// sharedConfig returns what the configs of all groups have in common.
func (l *loader) sharedConfig(files []machineFile) fly.Config {
	config := l.baseConfig()
	if l.isTooLarge {
		return fly.Config{}
	}
	experimental := l.Experimental
	overwrite(config, commands{Cmd: experimental.Cmd, Entrypoint: experimental.Entrypoint, Exec: experimental.Exec, SwapSizeMB: l.SwapSizeMB}, "init")
	overwrite(config, sections{Env: l.Env, Statics: l.Statics, Files: files, StopConfig: l.stopConfig()})
	return config
}

// groupConfig adds a group's own tables to a copy of the shared config. The loader holds that group's part of the file.
func (l *loader) groupConfig(group string, shared fly.Config) fly.Config {
	config := shared.Clone()
	if words := l.split("processes."+group, l.Processes[group]); len(words) > 0 {
		config.JSON().Set(toObject(commands{Cmd: words})["cmd"], "init", "cmd")
	}
	own := sections{Services: l.services(), Checks: l.checksOf(group), Mounts: l.mountsOf(group)}
	if len(l.Metrics) > 0 {
		own.Metrics = &l.Metrics[0]
	}
	for _, entry := range l.Restarts {
		own.Restart = &restartPolicy{Policy: restartPolicies[entry.Policy], MaxRetries: entry.Retries}
	}
	maps.Copy(config, toObject(own))
	if len(l.VMs) > 0 {
		l.setGuest(config, "vm", &l.VMs[0])
	}
	l.setGroup(config, group)
	return config
}

// restartPolicies maps the file's policies to those of the Machines API.
var restartPolicies = map[string]string{"always": "always", "never": "no", "on-failure": "on-failure"}

// releaseConfig returns nil if the file has no release command.
func (l *loader) releaseConfig(files []machineFile) fly.Config {
	if l.Deploy.ReleaseCommand == "" || l.isTooLarge {
		return nil
	}
	config := fly.Config{"auto_destroy": true}
	overwrite(config, commands{Cmd: l.split("deploy.release_command", l.Deploy.ReleaseCommand), Entrypoint: l.Experimental.Entrypoint, SwapSizeMB: l.SwapSizeMB}, "init")
	overwrite(config, sections{Env: l.Env, Files: files, StopConfig: l.stopConfig(), Restart: &restartPolicy{Policy: "no"}})
	config.SkipDNSRegistration()
	config.SetEnv("RELEASE_COMMAND", "1")
	l.setGuest(config, "deploy.release_command_vm", l.Deploy.ReleaseCommandVM)
	l.setGroup(config, fly.ReleaseCommandGroup)
	l.spend(&l.made, sizeOf(table(config)))
	return config
}

func (l *loader) setGroup(config fly.Config, group string) {
	config.SetMetadata(fly.PlatformKey, fly.PlatformVersion)
	config.SetMetadata(fly.ProcessGroupKey, group)
	config.SetEnv("FLY_PROCESS_GROUP", group)
	if l.PrimaryRegion != "" {
		config.SetEnv("PRIMARY_REGION", l.PrimaryRegion)
	}
}

// split splits the command at a key into words. No shell is involved.
func (l *loader) split(key, command string) []string {
	words, err := shlex.Split(command)
	if err != nil {
		l.refuse("%s has a quote that is not closed, or ends in a backslash", key)
	}
	if !l.spend(&l.read, size{values: len(words)}) {
		return nil
	}
	return words
}

func (l *loader) stopConfig() *stopConfig {
	if l.KillSignal == "" && l.KillTimeout == nil {
		return nil
	}
	return &stopConfig{Signal: l.KillSignal, Timeout: l.KillTimeout}
}

func (l *loader) mountsOf(group string) (mounts []machineMount) {
	for _, entry := range l.Mounts {
		increment, _ := gigabytes(entry.ExtendIncrement) // validate has checked both.
		limit, _ := gigabytes(entry.ExtendLimit)
		mounts = append(mounts, machineMount{Name: entry.Source, Path: entry.Destination, ExtendThreshold: entry.ExtendThreshold, AddSizeGB: increment, SizeGBLimit: limit})
	}
	if len(mounts) > 1 {
		l.refuse("the group %s has %d mounts, and Fly allows a machine one volume; keep one, and use folders within it", group, len(mounts))
	}
	return mounts
}

// files returns the same for every group, because flyctl ignores the processes of a file.
// A later entry for a path takes the place of the earlier one, or removes it if it has no content.
func (l *loader) files() (files []machineFile) {
	var ordered []*machineFile
	byPath := map[string]*machineFile{}
	for i, entry := range l.Files {
		next := machineFile{GuestPath: entry.GuestPath}
		switch {
		case entry.LocalPath != "":
			next.RawValue = new(l.readBase64("local_path in "+entryOf("files", i), entry.LocalPath))
		case entry.SecretName != "":
			next.SecretName = entry.SecretName
		case entry.RawValue != "":
			next.RawValue = new(base64.StdEncoding.EncodeToString([]byte(entry.RawValue)))
		}
		earlier := byPath[entry.GuestPath]
		switch {
		case earlier == nil:
			byPath[entry.GuestPath] = &next
			ordered = append(ordered, &next)
		case cmp.Or(entry.LocalPath, entry.SecretName, entry.RawValue) == "":
			delete(byPath, entry.GuestPath)
		default:
			*earlier = next
		}
	}
	for _, entry := range ordered {
		if byPath[entry.GuestPath] == entry {
			files = append(files, *entry)
		}
	}
	return files
}

// readReferred returns the content of the file at a path, or false. place is where the configuration names it.
func (l *loader) readReferred(place, path string) ([]byte, bool) {
	content, err := l.readFile(path)
	if err != nil {
		l.refuse("%s names a file that cannot be read: %v", place, err)
	}
	return content, err == nil
}

// readBase64 counts a file each time that it is named.
func (l *loader) readBase64(place, path string) string {
	if l.isTooLarge {
		return ""
	}
	content, _ := l.readReferred(place, path)
	if !l.spend(&l.read, size{bytes: base64.StdEncoding.EncodedLen(len(content))}) {
		return ""
	}
	return base64.StdEncoding.EncodeToString(content)
}

func sortedKeys[V any](byKey map[string]V) []string { return slices.Sorted(maps.Keys(byKey)) }
