package emulator

import (
	"net/http"
	"strings"
	"time"
)

const affinityCookie = "fly_flaps_affinity"

// routeLags says how many boot times a new app takes to reach each group of routes. The groups
// are named after the segment that follows the app in a path.
var routeLags = []struct {
	group     string
	bootTimes float64
}{{"machines", 2}, {"volumes", 2.5}, {"ip_assignments", 3}, {"secrets", 3.5}, {"certificates", 4}, {"network_policies", 4}}

// propagation tracks how far the news of a new app has spread. In the zero value it has
// arrived everywhere.
type propagation struct {
	// appErr is what requests for the app itself get, until it has arrived.
	appErr error
	// missingFrom holds the groups of routes that do not know the app yet.
	missingFrom map[string]bool
	// affinity is the value of the cookie that leads to an API instance that knows the app.
	affinity string
}

// propagate hides a new app from each route for a while, and sets the affinity cookie in the
// reply to its create.
func (s *Server) propagate(a *app, created reply) {
	p := &a.propagation
	p.appErr = notFound("app")
	s.after(s.lag(1), func() { p.appErr = unauthenticated() })
	s.after(s.lag(1.5), func() { p.appErr = nil })

	p.missingFrom = map[string]bool{}
	for _, each := range routeLags {
		p.missingFrom[each.group] = true
		// However slow a boot is, the routes follow the app itself in the same order, within 2 s.
		limit := s.lag(1.5) + time.Duration(each.bootTimes*float64(100*time.Millisecond))
		s.after(min(s.delay(each.bootTimes), limit), func() { delete(p.missingFrom, each.group) })
	}

	if !s.quirks.NoAffinityCookie {
		p.affinity = newID("")
		created.header.Set("Set-Cookie", affinityCookie+"="+p.affinity+"; Path=/v1/apps/"+a.name)
	}
}

// check returns the error that a call gets because the app has not reached its route yet.
func (p *propagation) check(c *call) error {
	if c.direct || p.appErr == nil && len(p.missingFrom) == 0 {
		return nil
	}
	cookie, err := (&http.Request{Header: c.Header}).Cookie(affinityCookie)
	if err == nil && p.affinity != "" && cookie.Value == p.affinity {
		return nil
	}
	_, inApp, _ := strings.Cut(c.Route, "{app}/")
	if group, _, _ := strings.Cut(inApp, "/"); p.missingFrom[group] {
		return notFound("app")
	}
	return p.appErr
}
