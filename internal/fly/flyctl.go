package fly

import (
	"cmp"
	"slices"
	"strings"
)

// The metadata by which flyctl knows its machines.
const (
	// PlatformKey has the value PlatformVersion on every machine that flyctl manages.
	PlatformKey     = "fly_platform_version"
	PlatformVersion = "v2"
	// ProcessGroupKey holds a machine's process group.
	ProcessGroupKey = "fly_process_group"
	// ReleaseIDKey and ReleaseVersionKey name the release that made a machine's present version.
	ReleaseIDKey      = "fly_release_id"
	ReleaseVersionKey = "fly_release_version"
	// CanaryKey marks a canary of flyctl's. One that fails is left behind, and flyctl counts it as a member from then on.
	CanaryKey = "fly_canary"
)

// ImplicitGroup is the only process group of a file without processes.
const ImplicitGroup = "app"

// The process groups of machines that run one command, and are no part of the app.
const (
	ReleaseCommandGroup = "fly_app_release_command"
	MachineCheckGroup   = "fly_app_test_machine_command"
	ConsoleGroup        = "fly_app_console"
)

// ProcessGroup returns the machine's process group as flyctl reads it, or "".
func (m Machine) ProcessGroup() string {
	return cmp.Or(m.Metadata(ProcessGroupKey), m.Metadata("process_group"))
}

// IsOneOffGroup reports whether a process group is one of those that flyctl keeps for single commands.
func IsOneOffGroup(name string) bool {
	return name == ReleaseCommandGroup || name == MachineCheckGroup || name == ConsoleGroup
}

// IsBuilderApp reports whether an app is one that flyctl makes, and deletes, for its remote builds.
func IsBuilderApp(name string) bool { return strings.HasPrefix(name, "fly-builder-") }

// IsPostgresApp reports whether an app's machines are those of `fly postgres create`, which have no fly.toml.
func IsPostgresApp(machines []Machine) bool {
	return slices.ContainsFunc(machines, func(m Machine) bool { return m.Metadata("fly-managed-postgres") == "true" })
}
