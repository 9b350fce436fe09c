//go:build unix

package acctest

import (
	"syscall"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Terminate is like CtrlC, but sends a SIGTERM to both the CLI and its providers, as a CI job's timeout does.
func (c *CLI) Terminate(at func(emulator.Request) bool, args ...string) string {
	c.env.t.Helper()
	command := c.Command(c.env.t.Context(), args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return c.signalAt(at, command, func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) })
}
