package appconfig

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// This file makes a file's tables from machines.

// typedConfig is the part of a machine's config that a file can describe.
type typedConfig struct {
	sections
	Init  commands `json:"init"`
	Guest guest    `json:"guest"`
}

func readTyped(config fly.Config) (t typedConfig) {
	text, _ := json.Marshal(config) // It came from JSON.
	_ = json.Unmarshal(text, &t)    // A value of another type counts as absent.
	return t
}

// model returns the machine that gives the values which a file has only once.
func (r *recovery) model() fly.Config {
	// Only a machine has the contents of files, so one that is ahead of the release is better than none.
	for _, machines := range []map[string][]fly.Config{r.Groups, r.allGroups} {
		for _, name := range slices.Concat([]string{r.defaultGroup()}, sortedKeys(machines)) {
			if configs := machines[name]; configs != nil {
				return configs[0]
			}
		}
	}
	return fly.Config{}
}

// fieldsOfGroups holds the fields that a file can set for each group by itself.
var fieldsOfGroups = []fly.Field{"init.cmd", fly.ServicesField, "checks", MountsField, "restart", "metrics", fly.GuestField}

// take gives the file the machines' value for a field.
func (r *recovery) take(field fly.Field) {
	model := readTyped(r.model())
	switch field {
	case fly.EnvironmentField:
		r.PrimaryRegion, r.Env = model.Env["PRIMARY_REGION"], model.Env
		maps.DeleteFunc(r.Env, func(name, _ string) bool { return fly.IsFlyctlsVariable(name) })
	case "init.cmd":
		r.takeCommands()
	case "init.entrypoint", "init.exec", "init.swap_size_mb":
		r.Experimental.Entrypoint, r.Experimental.Exec, r.SwapSizeMB = model.Init.Entrypoint, model.Init.Exec, model.Init.SwapSizeMB
	case "stop_config":
		stop := cmp.Or(model.StopConfig, &stopConfig{})
		r.KillSignal, r.KillTimeout = stop.Signal, stop.Timeout
	case "statics":
		r.Statics = model.Statics
	case "files":
		r.Files = nil
		r.takeFiles()
	case fly.ServicesField:
		r.takeServices()
	case "checks":
		r.takeChecks()
	case MountsField:
		r.Mounts = retake(r, r.Mounts, r.mountsOf)
	case "restart":
		r.Restarts = retake(r, r.Restarts, restartsOf)
	case "metrics":
		r.Metrics = retake(r, r.Metrics, metricsOf)
	case fly.GuestField:
		r.takeSizes()
	default:
		r.takeMachineConfig()
	}
}

// scopeOf returns the list of processes for one group. A file with one group needs none.
func (r *recovery) scopeOf(group string) scope {
	if len(r.Processes) == 0 {
		return scope{}
	}
	return scope{Processes: []string{group}}
}

// retake returns the tables that each group's machines call for. A group that has no machine keeps those that it has.
func retake[T scoped, P interface {
	*T
	setScope(scope)
}](r *recovery, former []T, tablesOf func(group string, config typedConfig) []T) (tables []T) {
	for _, group := range r.groups() {
		own := tablesFor(&r.file, group, former)
		if configs := r.Groups[group]; configs != nil {
			own = tablesOf(group, readTyped(configs[0]))
		}
		for _, table := range own {
			P(&table).setScope(r.scopeOf(group))
			tables = append(tables, table)
		}
	}
	return tables
}

func (s *scope) setScope(to scope) { *s = to }

func (r *recovery) takeCommands() {
	processes := maps.Clone(r.Processes)
	if processes == nil {
		processes = map[string]string{}
	}
	for group, configs := range r.Groups {
		processes[group] = quoteCommand(configs[0].Command("cmd"))
	}
	if command, isImplicit := processes[fly.ImplicitGroup]; isImplicit && command == "" && len(processes) == 1 {
		processes = nil
	}
	r.Processes, r.Experimental.Cmd = processes, nil
}

func (r *recovery) takeServices() {
	former := r.allServices()
	r.HTTPService = nil
	r.Services = retake(r, former, func(group string, config typedConfig) (services []service) {
		for _, each := range config.Services {
			entry := service{Protocol: each.Protocol, Ports: each.Ports, scaling: scaling{
				InternalPort: each.InternalPort, AutoStop: each.Autostop, AutoStart: each.Autostart,
				MinMachinesRunning: each.MinMachinesRunning, Concurrency: each.Concurrency,
			}}
			for _, check := range each.Checks {
				if check.Type == "tcp" {
					entry.TCPChecks = append(entry.TCPChecks, check.timing)
				} else {
					entry.HTTPChecks = append(entry.HTTPChecks, check.asInFile())
				}
			}
			services = append(services, entry)
		}
		// No machine shows the machine checks.
		for _, was := range tablesFor(&r.file, group, former) {
			if len(services) > 0 {
				services[0].MachineChecks = append(services[0].MachineChecks, was.MachineChecks...)
			}
		}
		return services
	})
	// A check without a port had that of http_service.
	r.takeChecks()
}

func (c healthCheck) asInFile() httpCheck {
	converted := c.httpCheck
	converted.Headers = map[string]string{}
	for _, each := range c.Headers {
		converted.Headers[each.Name] = strings.Join(each.Values, ", ")
	}
	return converted
}

func (r *recovery) takeChecks() {
	r.Checks = map[string]check{}
	for _, group := range sortedKeys(r.Groups) {
		for name, each := range readTyped(r.Groups[group][0]).Checks {
			entry, exists := r.Checks[name]
			if !exists {
				entry = check{httpCheck: each.asInFile(), Type: each.Type, Port: each.Port}
			}
			entry.Processes = append(entry.Processes, r.scopeOf(group).Processes...)
			r.Checks[name] = entry
		}
	}
}

func (r *recovery) mountsOf(group string, config typedConfig) (mounts []mount) {
	inGB := func(size int64) string {
		if size == 0 {
			return ""
		}
		return fmt.Sprint(size, "gb")
	}
	for _, each := range config.Mounts {
		// No machine shows the settings for new volumes.
		var entry mount
		if former := tablesFor(&r.file, group, r.Mounts); len(former) > 0 {
			entry = former[0]
		}
		entry.Source, entry.Destination = each.Name, each.Path
		entry.ExtendThreshold, entry.ExtendIncrement, entry.ExtendLimit = each.ExtendThreshold, inGB(each.AddSizeGB), inGB(each.SizeGBLimit)
		mounts = append(mounts, entry)
	}
	return mounts
}

// leaveBackupsAlone removes each backup setting that a volume no longer has, since a deploy would enforce it.
func (r *recovery) leaveBackupsAlone() {
	for i := range r.Mounts {
		entry := &r.Mounts[i]
		for _, volume := range r.Volumes {
			if volume.Name != entry.Source || volume.IsGone() {
				continue
			}
			if entry.SnapshotRetention != nil && *entry.SnapshotRetention != volume.SnapshotRetention {
				entry.SnapshotRetention = nil
			}
			if entry.ScheduledSnapshots != nil && *entry.ScheduledSnapshots != volume.AutoBackupEnabled {
				entry.ScheduledSnapshots = nil
			}
		}
	}
}

func restartsOf(_ string, config typedConfig) []restart {
	for policy, atFly := range restartPolicies {
		if config.Restart != nil && config.Restart.Policy == atFly {
			return []restart{{Policy: policy, Retries: config.Restart.MaxRetries}}
		}
	}
	return nil
}

func metricsOf(_ string, config typedConfig) []metrics {
	if config.Metrics == nil {
		return nil
	}
	return []metrics{*config.Metrics}
}

// takeSizes gives no vm to a group whose machines differ in size, so that a deploy leaves their sizes alone.
func (r *recovery) takeSizes() {
	parts := r.splitByGroup()
	r.VMs = nil
	for _, group := range r.groups() {
		own, configs := parts[group].VMs, r.Groups[group]
		if configs != nil {
			own = []vm{{guest: readTyped(configs[0]).Guest}}
		}
		if len(own) > 0 && !slices.ContainsFunc(configs, func(other fly.Config) bool { return other.Guest() != configs[0].Guest() }) {
			own[0].scope = scope{Processes: []string{group}}
			r.VMs = append(r.VMs, own[0])
		}
	}
}

// takeFiles finds the content of each file on a machine. None goes into the text, which a plan shows.
func (r *recovery) takeFiles() {
	named := map[string]guestFile{}
	for _, entry := range r.Files {
		named[entry.GuestPath] = entry
	}
	r.Files = nil
	clear(r.contents)
	for _, each := range readTyped(r.model()).Files {
		entry := guestFile{GuestPath: each.GuestPath, SecretName: each.SecretName}
		if each.RawValue != nil {
			entry.LocalPath = r.keepContent(named[each.GuestPath].LocalPath, each.GuestPath, *each.RawValue)
		}
		r.Files = append(r.Files, entry)
	}

	text := strings.TrimSpace(cmp.Or(r.Experimental.MachineConfig, r.MachineConfig))
	namesFiles := text != "" && !strings.HasPrefix(text, "{") || strings.Contains(text, "local_path")
	if namesFiles || strings.Contains(text, "raw_value") {
		r.takeMachineConfig()
	}
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// keepContent stores a file's content, and returns its path. That is the former one unless there is a folder for all.
func (r *recovery) keepContent(former, guestPath, encoded string) string {
	const maxNameLength = 100
	content, _ := base64.StdEncoding.DecodeString(encoded) // One that Fly has taken is valid.
	local := former
	if r.FilesFolder != "" || former == "" {
		name := unsafeInName.ReplaceAllString(path.Base(guestPath), "_")
		// The hash keeps two files of one name apart, and no name leaves the folder.
		local = path.Join(cmp.Or(r.FilesFolder, "files"), fly.Hash(guestPath)[:6]+"-"+name[:min(len(name), maxNameLength)])
	}
	r.contents[local] = content
	return local
}

// takeMachineConfig keeps only the containers. A deploy leaves alone whatever else the file ceases to set.
func (r *recovery) takeMachineConfig() {
	r.MachineConfig, r.Experimental.MachineConfig, r.Container = "", "", ""
	model := r.model().Clone()
	if !model.HasContainers() {
		return
	}
	replaceContainerImages(model, func(named string) bool { return isSameImage(named, model.Image()) }, DeployedImage)
	containers := model.JSON().Objects("containers")
	for _, container := range containers {
		if container.String("image") == DeployedImage && r.Container == "" {
			r.Container = container.String("name")
		}
		for _, entry := range container.Objects("files") {
			if encoded := entry.String("raw_value"); encoded != "" {
				entry.Set(r.keepContent("", container.String("name")+":"+entry.String("guest_path"), encoded), "local_path")
				entry.Set(nil, "raw_value")
			}
		}
	}
	text, _ := json.MarshalIndent(map[string][]fly.Object{"containers": containers}, "", "  ") // It came from JSON.
	r.MachineConfig = string(text)
}
