package appconfig

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Problem is something that flyctl accepts in a file, and that Fly refuses in a machine. Its text quotes no value of the file.
type Problem struct {
	// Field is the part of a member's config that has the problem. It is empty for one in a temporary machine.
	Field fly.Field
	Text  string
}

type problems []Problem

func (p *problems) add(field fly.Field, format string, args ...any) {
	*p = appendOnce(*p, Problem{field, fmt.Sprintf(format, args...)})
}

// oneOf adds a problem unless a value is empty or one of the choices.
func (p *problems) oneOf(field fly.Field, key, value string, choices ...string) {
	if value != "" && !slices.Contains(choices, value) {
		p.add(field, "%s must be one of %s", key, strings.Join(choices, ", "))
	}
}

var volumeName = regexp.MustCompile(`^[a-z0-9_]{1,30}$`)

// Problems returns what would make a deploy of the group fail.
func (g Group) Problems() []Problem {
	var p problems
	config := g.Config.JSON()
	if fly.IsOneOffGroup(g.Name) || g.Name == "" {
		p.add("", "a process group cannot have the name %q; choose another", g.Name)
	}
	p.checkSize(fly.GuestField, "vm", g.Config)
	p.checkStop("stop_config", g.Config)
	for _, entry := range config.Objects("services") {
		p.checkService(entry)
	}
	if g.Volume != nil && !volumeName.MatchString(g.Volume.Name) {
		p.add(MountsField, "mounts.source must be 1 to 30 lower-case letters, digits and underscores")
	}
	for _, entry := range config.Objects("mounts") {
		if at := entry.String("path"); !path.IsAbs(at) || at == "/" {
			p.add(MountsField, `mounts.destination must be an absolute path other than "/", such as "/data"`)
		}
	}
	for _, entry := range config.Objects("files") {
		if at := entry.String("guest_path"); !path.IsAbs(at) {
			p.add("files", "files.guest_path must be an absolute path")
		} else if entry["raw_value"] == nil && entry["secret_name"] == nil {
			p.add("files", "each of files needs one of local_path, secret_name and raw_value")
		}
	}
	for _, entry := range config.Objects("statics") {
		if entry.String("guest_path") == "" || entry.String("url_prefix") == "" {
			p.add("statics", "each of statics needs guest_path and url_prefix")
		}
	}
	for key, advice := range map[string]string{"size": "write it in a vm table", "standbys": "a deploy sets those"} {
		if config[key] != nil {
			p.add("", "machine_config cannot set %s; %s", key, advice)
		}
	}
	for _, check := range g.MachineChecks {
		if p.checkStop("", check); len(check.Command("cmd")) == 0 {
			p.add("", `each of machine_checks needs a command, such as ["bin/smoke-test"]`)
		}
	}
	return p
}

// ReleaseProblems returns what would keep the release command from running.
func (a App) ReleaseProblems() []Problem {
	var p problems
	p.checkSize("", "deploy.release_command_vm", a.ReleaseCommand)
	return p
}

func (p *problems) checkSize(field fly.Field, key string, config fly.Config) {
	size := config.Guest()
	kind, cpus, memory := cmp.Or(size.CPUKind, defaultSize.CPUKind), cmp.Or(size.CPUs, defaultSize.CPUs), cmp.Or(size.MemoryMB, defaultSize.MemoryMB)
	switch limits, known := fly.LimitsOf(kind); {
	case size.HasGPU():
		p.add(field, `Fly no longer offers GPUs; remove gpu_kind and gpus from %s, and give it a size such as "performance-8x"`, key)
	case !known:
		p.add(field, `%s.cpu_kind must be "shared" or "performance"`, key)
	case !slices.Contains(limits.Counts, cpus):
		p.add(field, "%s.cpus must be one of %s for its kind of CPU", key, limits.ListCounts())
	case limits.Fit(cpus, memory) != memory:
		p.add(field, `with its CPUs, the memory of %s must be a multiple of %d from %d to %d MB; write memory = "%dmb"`,
			key, limits.Step, cpus*limits.MinPerCPU, cpus*limits.MaxPerCPU, limits.Fit(cpus, memory))
	}
}

func (p *problems) checkStop(field fly.Field, config fly.Config) {
	p.oneOf(field, "kill_signal", config.JSON().String("stop_config", "signal"), "SIGHUP", "SIGINT", "SIGQUIT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGTERM")
	if timeout := config.StopTimeout(); timeout < 0 || timeout > 5*time.Minute {
		p.add(field, `kill_timeout must be from "0s" to "5m"`)
	}
}

func (p *problems) checkService(service fly.Object) {
	const highestPort = 65535
	p.oneOf(fly.ServicesField, "services.protocol", service.String("protocol"), "tcp", "udp")
	p.oneOf(fly.ServicesField, "a service's concurrency.type", service.String("concurrency", "type"), "connections", "requests")
	numbers := []int64{service.Int64("internal_port")}
	for _, entry := range service.Objects("ports") {
		for _, handler := range entry.Strings("handlers") {
			p.oneOf(fly.ServicesField, "each of services.ports.handlers", handler, "tls", "http", "pg_tls", "proxy_proto", "edge_http", "tcp")
		}
		numbers = append(numbers, entry.Int64("port"), entry.Int64("start_port"), entry.Int64("end_port"))
		if start, end := entry["start_port"], entry["end_port"]; (start == nil) != (end == nil) || start != nil && (entry["port"] != nil || entry.Int64("start_port") > entry.Int64("end_port")) {
			p.add(fly.ServicesField, "each of services.ports needs either port, or a range from start_port to end_port")
		}
	}
	for _, number := range numbers {
		if number < 0 || number > highestPort {
			p.add(fly.ServicesField, "a service's port must be from 1 to %d", highestPort)
		}
	}
	for _, check := range service.Objects("checks") {
		p.oneOf(fly.ServicesField, "the protocol of a service's check", check.String("protocol"), "http", "https")
	}
}
