package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// withMachine changes a live machine, under the lock.
func (s *Server) withMachine(appName, id string, change func(*machine) error) error {
	s.lock()
	defer s.unlock()
	if a := s.apps[appName]; a != nil {
		if m := a.machinesByID[id]; m != nil && m.live() {
			return change(m)
		}
	}
	return fmt.Errorf("the emulator has no machine %q in app %q", id, appName)
}

// EditMachineConfig changes a machine's config as an update by someone else would, but
// immediately and without a boot: the machine gets a new version and keeps its state. edit
// receives the config's top-level keys and changes them in place. It must not call the server.
// The result is validated and normalized as in an update.
func (s *Server) EditMachineConfig(app, id string, edit func(config map[string]json.RawMessage)) error {
	return s.withMachine(app, id, func(m *machine) error {
		var keys map[string]json.RawMessage
		if err := json.Unmarshal(m.config.echo, &keys); err != nil {
			return err
		}
		edit(keys)
		edited, err := json.Marshal(keys)
		if err != nil {
			return err
		}
		r := &machineSpec{secrets: m.secrets}
		r.SkipSecrets, r.MinSecretsVersion = m.skipSecrets, m.minSecretsVersion
		if r.config, err = s.acceptConfig(edited); err != nil {
			return err
		}
		r.images, err = s.resolveImages(&r.config.machineConfig, m.images)
		if err = cmp.Or(err, s.checkSameVolume(m, r.config.mountedVolume())); err != nil {
			return err
		}
		s.install(m, r)
		if m.healthy {
			s.passChecks(m)
		} else if m.state == stateStarted && m.behaviour.staysUp() {
			s.runChecks(m)
		}
		s.recordChange(m)
		m.wakeWaiters()
		return nil
	})
}

// ExitMachine makes a started machine's process exit with a code. Its restart
// policy and auto_destroy then apply.
func (s *Server) ExitMachine(app, id string, code int) error {
	return s.endProcess(app, id, exitEvent{ExitCode: code})
}

// KillMachine makes a started machine's process die of a signal, with no exit code. Its restart
// policy and auto_destroy then apply.
func (s *Server) KillMachine(app, id string, signal int) error {
	if signal <= 0 {
		return fmt.Errorf("%d is not the number of a signal", signal)
	}
	return s.endProcess(app, id, exitEvent{GuestSignal: signal})
}

func (s *Server) endProcess(app, id string, exit exitEvent) error {
	return s.withMachine(app, id, func(m *machine) error {
		if m.state != stateStarted {
			return fmt.Errorf("machine %s is %s, not started", id, m.state)
		}
		s.exit(m, exit)
		return nil
	})
}
