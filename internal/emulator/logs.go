package emulator

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/logs"
)

// SetBootOutput makes every later boot of an image's digest, as ref names or resolves to it now, print some lines.
// In them, $NAME stands for the machine's secret or variable of that name.
func (s *Server) SetBootOutput(ref string, lines ...string) {
	parsed := mustParseImage(ref)
	s.lock()
	defer s.unlock()
	if s.bootOutput == nil {
		s.bootOutput = map[string][]string{}
	}
	s.bootOutput[s.registry.digest(parsed)] = lines
}

func (s *Server) writeLog(m *machine, writer, message string) {
	m.app.logs.Add(logs.Line{MachineID: m.id, Region: m.region, Writer: writer, Message: message, Written: s.now, Arrives: s.now.Add(s.lag(0.25))})
}

func (s *Server) logBoot(m *machine) {
	s.writeLog(m, logs.Runner, "Machine started")
	s.writeLog(m, logs.App, strings.TrimSpace("Running "+m.config.imageNames()[0]+" "+strings.Join(m.config.Init.line(), " ")))
	for _, line := range s.bootOutput[m.image.Digest] {
		s.writeLog(m, logs.App, os.Expand(line, func(name string) string { return m.bootSecrets[name] + m.config.Env[name] }))
	}
	switch m.behaviour {
	case crashes:
		s.writeLog(m, logs.App, "\x1b[31mError:\x1b[0m this process always fails")
	case outOfMemory:
		s.writeLog(m, logs.App, "Out of memory: Killed process 321")
	case unhealthy:
		s.writeLog(m, logs.App, "Warning: this server answers every request with 503")
	default:
	}
}

func (s *Server) logEnd(m *machine, exit exitEvent) {
	message := fmt.Sprintf("Main child exited normally with code: %d", exit.ExitCode)
	if exit.OOMKilled {
		message = "Main child exited with signal (with signal 'SIGKILL', core dumped? false)"
	} else if exit.GuestSignal > 0 {
		message = fmt.Sprintf("Main child exited with signal %d", exit.GuestSignal)
	}
	s.writeLog(m, logs.App, message)
}

func (s *Server) listLogs(c *call) (reply, error) {
	if s.quirks.LogsRefuseDeployTokens && c.grant.App != "" {
		return reply{}, unauthenticated()
	}
	token, err := c.intParam("next_token", 0)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, c.app.logs.Page(logs.Query{MachineID: c.Query.Get("instance"), Region: c.Query.Get("region"), Token: int64(token)}, s.now)), nil
}
