package emulator

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// behaviour is what a machine does when it boots: the name of one of the misbehaving
// repositories, or empty for a machine that stays up and is healthy.
type behaviour string

const (
	runsNormally behaviour = ""
	unpullable   behaviour = "emulator/unpullable"
	crashes      behaviour = "emulator/crash"
	outOfMemory  behaviour = "emulator/oom"
	unhealthy    behaviour = "emulator/unhealthy"
	exitsZero    behaviour = "emulator/exit-0"
)

// staysUp reports whether the machine's process runs until it is stopped.
func (b behaviour) staysUp() bool { return b == runsNormally || b == unhealthy }

// endsAtOnce reports whether the machine's process starts, and ends a moment later.
func (b behaviour) endsAtOnce() bool { return b == crashes || b == outOfMemory || b == exitsZero }

// behaviourOf decides what the machine would do if it booted now.
func (s *Server) behaviourOf(m *machine) behaviour { return s.behaviourWith(m, m.nextSecrets()) }

// behaviourWith decides what the machine would do if it booted with some secrets.
func (s *Server) behaviourWith(m *machine, secrets secretSet) behaviour {
	b := s.imageBehaviour(m.config, m.images)
	if b == runsNormally {
		b = secretBehaviour(secrets)
	}
	switch {
	case m.config.isCommand() && (b.staysUp() || b == exitsZero):
		return deployCommandBehaviour(m.config.Init.command)
	case b == runsNormally && m.config.Restart.Policy == "no":
		return commandBehaviour(m.config.Init.line())
	default:
		return b
	}
}

func (s *Server) imageBehaviour(config *storedConfig, resolved images) behaviour {
	names := config.imageNames()
	if len(config.Containers) > 0 {
		// If there are containers, the machine's own image is not run.
		names = names[len(names)-len(config.Containers):]
	}
	for _, name := range names {
		if b := s.registry.behaviourOf(resolved.of(name)); b != runsNormally {
			return b
		}
	}
	return runsNormally
}

// secretBehaviour returns the behaviour that a secret's value names. If several do, the first
// by name wins.
func secretBehaviour(set secretSet) behaviour {
	for _, name := range slices.Sorted(maps.Keys(set.byName)) {
		if b := behaviour(set.byName[name].value); slices.Contains([]behaviour{crashes, outOfMemory, unhealthy, exitsZero}, b) {
			return b
		}
	}
	return runsNormally
}

func commandBehaviour(words []string) behaviour {
	switch line := strings.TrimSpace(strings.Join(words, " ")); {
	case strings.HasSuffix(line, "false"):
		return crashes
	case strings.HasSuffix(line, "true"):
		return exitsZero
	default:
		return runsNormally
	}
}

// deployCommandBehaviour lets a [Command] succeed unless it plainly
// would not, so that a module can be tested with its real commands.
func deployCommandBehaviour(c command) behaviour {
	switch {
	case commandBehaviour(c.line()) == crashes:
		return crashes
	case isSleep(c.line()), len(c.Exec) == 0 && isSleep(c.Cmd):
		return runsNormally
	default:
		return exitsZero
	}
}

// isSleep reports whether a command is sleep with one argument, run directly or by a shell's -c.
func isSleep(words []string) bool {
	words = strings.Fields(strings.Join(words, " "))
	if len(words) > 2 && words[1] == "-c" {
		words = words[2:]
	}
	return len(words) == 2 && path.Base(words[0]) == "sleep"
}
