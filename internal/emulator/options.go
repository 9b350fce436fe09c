package emulator

import (
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
)

// DefaultBootTime is the boot time when [Options] gives none.
const DefaultBootTime = 20 * time.Millisecond

// Options configures a [Server]. The zero value is a fast emulator on a free
// loopback port that takes any token and any organization slug.
type Options struct {
	// Listen is the TCP address to serve on; by default a free loopback port.
	Listen string
	// InMemory opens no socket and ignores Listen. Requests reach the server only through
	// [Server.Transport] or [Server.Handler], and there is no WireGuard gateway and no BuildKit.
	InMemory bool
	// Latency is added to the round trip of every request.
	Latency time.Duration
	// BootTime is how long a machine takes from create or update to "started".
	// Every other delay is a fraction or a small multiple of it.
	BootTime time.Duration
	// PullTime is added to the time for which each create and update reads "created". See also
	// [Server.SetPullTime].
	PullTime time.Duration
	// AutostopAfter is how long after its start the proxy stops or suspends a machine whose
	// service has autostop, whatever its checks say, unless it is leased. The proxy keeps
	// min_machines_running in the region that PRIMARY_REGION names in the machine's env. With 0
	// no machine is stopped for being idle.
	AutostopAfter time.Duration
	// RateLimits enforces Fly's documented limits: for each action on each
	// machine or app 1 request a second with a burst of 3, or 5 and 10 for
	// reading a machine, and 100 app deletions a minute.
	RateLimits bool
	// PageSize, if set, is the maximum page length of every list that Fly can paginate.
	PageSize int
	// Quirks selects the alternative behaviour where Fly's real behaviour is uncertain.
	Quirks Quirks
	// Gateway applies to the WireGuard gateway, which starts with the first peer.
	Gateway GatewayOptions
	// BuildKit is the address of a daemon, unix://PATH or tcp://HOST:PORT, that builds in place of the
	// stand-in. It pushes to [Server.URL], so it must share the emulator's network.
	BuildKit string

	// Organizations are the slugs listed beside the personal organization.
	Organizations []string
	// RestrictOrganizations makes every other slug unknown. Without it any slug
	// works, though it is not listed.
	RestrictOrganizations bool

	// AutoIssueCertificates treats every hostname's DNS as valid, so that the
	// first check issues its certificate. See also [Server.MakeDNSValid].
	AutoIssueCertificates bool
	// RejectUnknownConfig refuses a machine config that has a key the emulator does not know.
	// By default such a key is kept, to simulate a field that Fly added later.
	RejectUnknownConfig bool

	// OnRequest is called with each API request before it is handled, from the
	// goroutine that serves it. The request takes effect even if the client
	// goes away meanwhile. It must not call [Server.Close], or change the
	// request's query, header or body.
	OnRequest func(Request)
	// DisableLog turns off the request log, the timelines, the histories and the commands, which
	// otherwise grow without bound.
	DisableLog bool
}

func (o Options) validate() error {
	if min(o.Latency, o.BootTime, o.PullTime, o.AutostopAfter) < 0 || o.PageSize < 0 {
		return fmt.Errorf("latency (%s), boot time (%s), pull time (%s), autostop time (%s) and page size (%d) must not be negative",
			o.Latency, o.BootTime, o.PullTime, o.AutostopAfter, o.PageSize)
	}
	return builder.CheckDaemon(o.BuildKit)
}

// delay returns a multiple of the boot time. It is never so short that two
// steps could share a timestamp, which Fly gives in milliseconds.
func (s *Server) delay(bootTimes float64) time.Duration {
	return max(time.Duration(float64(s.opts.BootTime)*bootTimes), 2*time.Millisecond)
}

// lag is like delay, but counts the boot time as at most 1 s. It is for delays that stay short
// on Fly however slow a boot is.
func (s *Server) lag(bootTimes float64) time.Duration {
	return min(s.delay(bootTimes), time.Duration(bootTimes*float64(time.Second)))
}
