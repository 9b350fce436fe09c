package appconfig

import (
	"path"
	"slices"
	"time"
)

// validate refuses what flyctl refuses, and what it does that the provider cannot.
// What only shows while a config is built is refused there.
func (l *loader) validate() {
	l.split("console_command", l.ConsoleCommand)
	l.validateBuild()
	l.validateChecks()
	l.validateGroups()
	if strategy := l.Deploy.Strategy; !slices.Contains([]string{"", "rolling", "immediate", "canary", "bluegreen"}, strategy) {
		l.refuse(`deploy.strategy must be "rolling", "immediate", "canary" or "bluegreen"`)
	} else if (strategy == "canary" || strategy == "bluegreen") && len(l.Mounts) > 0 {
		l.refuse(`deploy.strategy cannot be "canary" or "bluegreen" beside mounts, ` +
			`because a second machine cannot have the same volume; use "rolling"`)
	}
	for i, entry := range l.Restarts {
		if restartPolicies[entry.Policy] == "" {
			l.refuse(`policy in %s must be "always", "never" or "on-failure"`, entryOf("restart", i))
		}
	}
	for _, entry := range l.Mounts {
		l.validateMount(entry)
	}
	for i, entry := range l.Statics {
		if !path.IsAbs(entry.GuestPath) && entry.TigrisBucket == "" {
			l.refuse("guest_path in %s is a relative path, which flyctl uploads to a new bucket, and the provider does not; "+
				"give the folder's absolute path in the image, or a tigris_bucket", entryOf("statics", i))
		}
	}
}

func (l *loader) validateBuild() {
	if l.Build == nil {
		return
	}
	if len(l.Build.Image) > maxImageBytes {
		l.refuse(`build.image must be a reference such as "nginx:1.27", of at most %d bytes`, maxImageBytes)
	}
	if l.Build.Compose != nil {
		l.refuse("build.compose is not supported, because flyctl builds one of its images and converts the rest only in part; describe the containers in machine_config")
	}
	if !slices.Contains([]string{"", "gzip", "zstd"}, l.Build.Compression) {
		l.refuse(`build.compression must be "gzip" or "zstd"`)
	}
	if level := l.Build.CompressionLevel; level != nil {
		l.requireBetween("build.compression_level", *level, 0, 9, "")
	}
}

func (l *loader) validateChecks() {
	for _, name := range sortedKeys(l.Checks) {
		entry := l.Checks[name]
		if entry.Type != "tcp" && entry.Type != "http" {
			l.refuse(`checks.%s.type must be "tcp" or "http"`, name)
		}
		if entry.Interval != nil && time.Duration(*entry.Interval) < 2*time.Second {
			l.refuse(`checks.%s.interval must be at least "2s"`, name)
		}
		if entry.Timeout != nil && time.Duration(*entry.Timeout) > time.Minute {
			l.refuse(`checks.%s.timeout must be at most "60s"`, name)
		}
	}
}

func (l *loader) validateGroups() {
	groups := l.listGroups()
	requireKnown := func(place string, table scoped) {
		if l.namesUnknownGroup(table) {
			l.refuse("processes in %s names a group that the file does not have; the groups are %s", place, groups)
		}
	}
	validateService := func(place string, table scoped) {
		if len(table.groupNames()) == 0 && len(l.Processes) > 0 {
			l.refuse("%s needs processes, because the file has process groups; list one or more of %s", place, groups)
		}
		requireKnown(place, table)
	}
	if l.HTTPService != nil {
		validateService("http_service", l.HTTPService)
	}
	for i, entry := range l.Services {
		validateService(entryOf("services", i), entry)
	}
	for i, entry := range l.Restarts {
		requireKnown(entryOf("restart", i), entry)
	}
}

func (l *loader) validateMount(entry mount) {
	size := func(key, text string, highest int64) {
		if number, err := gigabytes(text); err != nil {
			l.refuse(`mounts.%s must be a size such as "10gb"`, key)
		} else {
			l.requireBetween("mounts."+key, number, 1, highest, " GB")
		}
	}
	if entry.InitialSize != "" {
		size("initial_size", entry.InitialSize, 500)
	}
	if entry.SnapshotRetention != nil {
		l.requireBetween("mounts.snapshot_retention", *entry.SnapshotRetention, 1, 60, " days")
	}
	if entry.ExtendThreshold != 0 || entry.ExtendIncrement != "" || entry.ExtendLimit != "" {
		l.requireBetween("mounts.auto_extend_size_threshold", entry.ExtendThreshold, 50, 99, " percent")
		size("auto_extend_size_increment", entry.ExtendIncrement, 100)
	}
	if entry.ExtendLimit != "" {
		size("auto_extend_size_limit", entry.ExtendLimit, 500)
	}
}

func (l *loader) requireBetween(key string, value, lowest, highest int64, unit string) {
	if value < lowest || value > highest {
		l.refuse("%s must be from %d to %d%s", key, lowest, highest, unit)
	}
}
