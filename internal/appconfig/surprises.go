package appconfig

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// warnOfSurprises warns where flyctl differs from its documentation in a way that affects this file, and of settings that have no effect.
func (l *loader) warnOfSurprises() {
	for _, entry := range l.allServices() {
		if entry.InternalPort == 0 {
			l.warn("internal_port", "A service has no internal_port. Fly's documentation gives 8080 as the default, but flyctl sends none. Write internal_port = 8080.")
		}
		if entry.stopsWhenIdle() && entry.AutoStart == nil {
			l.warn("auto_start_machines", "A service has auto_stop_machines without auto_start_machines. Fly's documentation gives true as the default, but flyctl sends nothing, "+
				"so a stopped machine may stay stopped. Write auto_start_machines = true.")
		}
	}
	if len(l.Processes) > 1 && slices.ContainsFunc(l.Restarts, func(entry restart) bool { return len(entry.Processes) == 0 }) {
		l.warn("restart", "A restart table without processes applies only to the group %s, although Fly's documentation says that it applies to all. List the groups in processes.", l.defaultGroup())
	}
	if limit := l.Deploy.MaxUnavailable; limit != nil && *limit <= 0 {
		l.warn("deploy.max_unavailable", "deploy.max_unavailable must be above 0 to have an effect. Machines are updated one at a time.")
	}
	l.warnOfMemory()
	l.warnOfAutoExtend()
	l.warnOfFiles()
	l.warnOfUnitlessDurations()
	groups := l.listGroups()
	warnOfUnknownGroups(l, "mounts", l.Mounts, groups)
	warnOfUnknownGroups(l, "metrics", l.Metrics, groups)
	warnOfUnknownGroups(l, "vm", withoutConsole(l.VMs), groups)
	for _, name := range sortedKeys(l.Checks) {
		warnOfUnknownGroups(l, "checks."+name, []check{l.Checks[name]}, groups)
	}
}

// withoutConsole returns the groups that each vm names, other than the one that fly console looks for.
func withoutConsole(vms []vm) (scopes []scope) {
	for _, entry := range vms {
		names := slices.DeleteFunc(slices.Clone(entry.Processes), func(name string) bool { return name == "console" })
		scopes = append(scopes, scope{Processes: names})
	}
	return scopes
}

func (l *loader) warnOfMemory() {
	check := func(key, place string, table vm) {
		memoryMB, err := megabytes(table.Memory)
		if err == nil && table.MemoryMB != 0 && table.MemoryMB != memoryMB {
			l.warn(key+".memory_mb", "memory and memory_mb differ in %s, and memory_mb wins, as it does under flyctl. Remove one of them.", place)
		}
	}
	for i, entry := range l.VMs {
		check("vm", entryOf("vm", i), entry)
	}
	if entry := l.Deploy.ReleaseCommandVM; entry != nil {
		check("deploy.release_command_vm", "deploy.release_command_vm", *entry)
	}
}

func (l *loader) warnOfAutoExtend() {
	for i, entry := range l.Mounts {
		if entry.ExtendThreshold != 0 && entry.ExtendLimit == "" {
			l.warn("mounts.auto_extend_size_limit", "Fly never extends the volume in %s, because it has no auto_extend_size_limit. "+
				`Write the largest size that it may reach, such as "50gb".`, entryOf("mounts", i))
		}
	}
}

// warnIfNothingWakes is for one group's part of the file, because any service of a group can wake its machines.
func (l *loader) warnIfNothingWakes(config fly.Config) {
	onlyStops := func(entry service) bool { return entry.stopsWhenIdle() && entry.AutoStart != nil && !*entry.AutoStart }
	if slices.ContainsFunc(l.allServices(), onlyStops) && !config.WakesOnRequest() {
		l.warn("auto_start_machines", "A service has auto_stop_machines with auto_start_machines = false, so nothing wakes a machine "+
			"that Fly has stopped for being idle. Write auto_start_machines = true, unless you start the machines yourself.")
	}
}

func (s scaling) stopsWhenIdle() bool { return s.AutoStop != nil && *s.AutoStop != "off" }

func (l *loader) warnOfFiles() {
	groups, defaultGroup := len(l.groups()), l.defaultGroup()
	for i, entry := range l.Files {
		if len(entry.Processes) > 0 && len(l.groupsOf(entry, defaultGroup)) < groups {
			l.warn("files.processes", "The file in %s goes to every group, because flyctl ignores its processes.", entryOf("files", i))
		}
		if decoded, err := base64.StdEncoding.DecodeString(entry.RawValue); err == nil && len(decoded) > 0 && utf8.Valid(decoded) {
			l.warn("files.raw_value", "The raw_value in %s looks like base64. flyctl encodes it again, although Fly's documentation says to encode it, "+
				"so the file will hold the base64 text. Write the content itself.", entryOf("files", i))
		}
	}
}

func isUnitless(value *duration) bool {
	return value != nil && *value > 0 && time.Duration(*value) < time.Millisecond
}

func (l *loader) warnOfUnitlessDurations() {
	check := func(key string, value *duration, notes ...string) {
		if isUnitless(value) {
			l.warn(key, `%s is %s, because flyctl reads a bare number there as nanoseconds. Write it with a unit, such as "30s".%s`, key, time.Duration(*value), strings.Join(notes, ""))
		}
	}
	const usesDefault = " Until then, the provider uses the default of 5m."
	check("deploy.wait_timeout", l.Deploy.WaitTimeout, usesDefault)
	check("deploy.release_command_timeout", l.Deploy.ReleaseCommandTimeout, usesDefault)
	if l.HTTPService != nil {
		for _, entry := range l.HTTPService.Checks {
			check("http_service.checks.interval", entry.Interval)
			check("http_service.checks.timeout", entry.Timeout)
			check("http_service.checks.grace_period", entry.GracePeriod)
		}
	}
}

func warnOfUnknownGroups[T scoped](l *loader, key string, tables []T, groups string) {
	if slices.ContainsFunc(tables, func(table T) bool { return l.namesUnknownGroup(table) }) {
		l.warn(key+".processes", "%s.processes names a group that the file does not have, which has no effect. The groups are %s.", key, groups)
	}
}
