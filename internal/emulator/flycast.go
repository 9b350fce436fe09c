package emulator

import (
	"path"
	"slices"
	"strings"
)

// callsFlycast reports whether a command is a curl of the app's own Flycast address.
func (a *app) callsFlycast(words []string) bool {
	hasAddress := slices.ContainsFunc(a.ips, func(ip *IP) bool { return ip.Type == ipPrivate })
	namesApp := slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "http://"+a.name+".flycast") })
	return path.Base(words[0]) == "curl" && hasAddress && namesApp
}

// routeRequest does what the proxy does with a request for an app: if no machine is there to take it, it wakes one.
func (s *Server) routeRequest(a *app) {
	takesRequests := func(m *machine) bool {
		return m.isServing() && slices.ContainsFunc(m.config.Services, func(svc service) bool { return len(svc.Ports) > 0 })
	}
	if slices.ContainsFunc(a.machines, takesRequests) {
		return
	}
	for _, m := range a.machines {
		if s.autostart(m) == nil {
			return
		}
	}
}
