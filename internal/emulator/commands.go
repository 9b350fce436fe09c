package emulator

import (
	"maps"
	"slices"
	"time"
)

// Command is one boot of a release command or of a machine check.
type Command struct {
	MachineID string
	// Words is the command line, entrypoint included.
	Words       []string
	ImageDigest string
	Env         map[string]string
	// IsRelease is set for a release command, and IsCheck for a machine check.
	IsRelease, IsCheck bool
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

// isDeployCommand reports whether the config is that of a release command or a machine check.
func (c *machineConfig) isDeployCommand() bool { return c.isReleaseCommand() || c.isMachineCheck() }

// beginCommand records a boot, if it is that of a command.
func (s *Server) beginCommand(m *machine) {
	if s.opts.DisableLog || !m.config.isDeployCommand() {
		return
	}
	m.command = &Command{
		MachineID:   m.id,
		Words:       m.config.Init.line(),
		ImageDigest: m.image.Digest,
		Env:         m.config.Env,
		IsRelease:   m.config.isReleaseCommand(),
		IsCheck:     m.config.isMachineCheck(),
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

// Commands returns one entry for each boot of a release command or a machine check in an app,
// oldest first. It is empty with [Options.DisableLog].
func (s *Server) Commands(appName string) []Command {
	return inspect(s, appName, func(a *app) []Command { return convert(a.commands, (*Command).export) })
}
