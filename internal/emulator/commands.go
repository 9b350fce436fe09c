package emulator

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Command is one boot of a machine that is meant to end: a release command, a machine check, a task or a deployment's scheduled machine.
type Command struct {
	MachineID string
	// Words is the command line, entrypoint included.
	Words       []string
	ImageDigest string
	Env         map[string]string
	// One of these tells its kind.
	IsRelease, IsCheck, IsTask, IsScheduled bool
	// Ended is zero while the command runs.
	Started, Ended time.Time
	// Succeeded is set if the command ended by itself, with a clean exit.
	Succeeded bool
}

func (c *machineConfig) isReleaseCommand() bool {
	_, isSet := c.Env["RELEASE_COMMAND"]
	return isSet
}

func (c *machineConfig) isMachineCheck() bool {
	_, isSet := c.Env["FLY_TEST_COMMAND"]
	return isSet
}

func (c *machineConfig) isTask() bool { return c.Metadata["terraform_task"] != "" }

func (c *machineConfig) isScheduledMember() bool {
	return c.Schedule != "" && c.Metadata["fly_process_group"] != "" && len(c.Services) == 0
}

// isCommand reports whether each boot with the config is a [Command].
func (c *machineConfig) isCommand() bool {
	return c.isReleaseCommand() || c.isMachineCheck() || c.isTask() || c.isScheduledMember()
}

// beginCommand records a boot, if it is that of a command.
func (s *Server) beginCommand(m *machine) {
	if s.opts.DisableLog || !m.config.isCommand() {
		return
	}
	m.command = &Command{
		MachineID:   m.id,
		Words:       m.config.Init.line(),
		ImageDigest: m.image.Digest,
		Env:         m.config.Env,
		IsRelease:   m.config.isReleaseCommand(),
		IsCheck:     m.config.isMachineCheck(),
		IsTask:      m.config.isTask(),
		IsScheduled: m.config.isScheduledMember(),
		Started:     s.now,
	}
	m.app.commands = append(m.app.commands, m.command)
}

// endCommand records the end of the command that the machine runs, if there is one.
func (s *Server) endCommand(m *machine, succeeded bool) {
	if m.command != nil {
		m.command.Ended, m.command.Succeeded = s.now, succeeded
		m.command = nil
	}
}

func (c *Command) export() Command {
	copied := *c
	copied.Words, copied.Env = slices.Clone(c.Words), maps.Clone(c.Env)
	return copied
}

// Commands returns one entry for each [Command] of an app, oldest first.
// It is empty with [Options.DisableLog].
func (s *Server) Commands(appName string) []Command {
	return inspect(s, appName, func(a *app) []Command { return convert(a.commands, (*Command).export) })
}

// RunSchedule starts a machine as its schedule would now. The emulator never does so by itself.
// Fly counts a schedule from the machine's first start, so one that has never booted does not run.
func (s *Server) RunSchedule(app, id string) error {
	return s.withMachine(app, id, func(m *machine) error {
		switch {
		case m.config.Schedule == "" || m.boots == 0:
			return fmt.Errorf("machine %s has no schedule, or has never been started", id)
		case !m.in(stateStopped, stateCreated) || m.host.unreachable:
			return fmt.Errorf("machine %s is not at rest", id)
		}
		return s.wake(m, "flyd")
	})
}
