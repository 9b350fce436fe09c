// Package builder is Fly's remote builder: Depot's API, and BuildKit behind mutual TLS. The daemon
// is a real one, or a stand-in that reads the context, runs nothing and pushes a small image.
package builder

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Result is how a client says that its build has ended.
type Result string

// The results. A build that has not been finished has none.
const (
	Succeeded Result = "success"
	Failed    Result = "error"
	Cancelled Result = "canceled"
)

// Build is a copy of a build at Depot.
type Build struct {
	ID, App string
	// HasMachine is set once the client has asked for a connection. The machine is billed until the build has a Result.
	HasMachine    bool
	HealthReports int
	Result        Result
}

// IsBilled reports whether the build holds a machine.
func (b Build) IsBilled() bool { return b.HasMachine && b.Result == "" }

type build struct {
	Build
	token string
}

// Options configure a Service.
type Options struct {
	// Host is the address on which the builder listens, once a build needs it. If it is empty, Depot names an endpoint where nothing listens.
	Host string
	// Daemon is the address of a real daemon, or empty for the stand-in.
	Daemon string
	// Registry carries the stand-in's pushes.
	Registry http.RoundTripper
	// ForgetsSolves keeps the stand-in from recording what it reads.
	ForgetsSolves bool
}

// Service is safe for concurrent use.
type Service struct {
	options Options
	depot   http.Handler
	standIn *standIn

	mu     sync.Mutex
	builds []*build
	// front is nil until a build needs it.
	front    *front
	isClosed bool
	// isStarved is set while there is no machine for any build.
	isStarved bool
}

var errClosed = errors.New("the emulator is closed")

// New returns a Service that has opened no socket yet. The caller must close it.
func New(options Options) *Service {
	s := &Service{options: options, standIn: newStandIn(options)}
	s.depot = newDepot(s)
	return s
}

// CheckDaemon returns an error unless an address is one that Options.Daemon can have.
func CheckDaemon(address string) error {
	if network, _, _ := strings.Cut(address, "://"); address != "" && network != "unix" && network != "tcp" {
		return errors.New("a BuildKit daemon's address must be unix://PATH or tcp://HOST:PORT")
	}
	return nil
}

// Start begins a build, and returns what Depot's API needs to know it.
func (s *Service) Start(app string) (id, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := &build{Build{ID: strings.ToLower(rand.Text()[:10]), App: app}, "depot_build_" + rand.Text()}
	s.builds = append(s.builds, b)
	return b.ID, b.token
}

// Builds returns the builds, oldest first.
func (s *Service) Builds() []Build {
	s.mu.Lock()
	defer s.mu.Unlock()
	builds := make([]Build, len(s.builds))
	for i, b := range s.builds {
		builds[i] = b.Build
	}
	return builds
}

// Solves returns what the stand-in was asked to build, oldest first.
func (s *Service) Solves() []Solve { return s.standIn.recorded() }

// SetRunner sets what a RUN step does on the stand-in. With nil, it succeeds unless its whole command is "false".
func (s *Service) SetRunner(run Runner) { s.standIn.setRunner(run) }

// StandInAddress returns an address at which the stand-in takes plain connections, as a daemon of the user's own would.
func (s *Service) StandInAddress() (string, error) { return s.standIn.address() }

// SetStarved sets whether every request for a machine stays pending.
func (s *Service) SetStarved(isStarved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isStarved = isStarved
}

// CutConnections closes every connection to the builder.
func (s *Service) CutConnections() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.front != nil {
		s.front.cut(func(string) bool { return true })
	}
}

// Close ends every connection and goroutine.
func (s *Service) Close() {
	s.mu.Lock()
	s.isClosed = true
	front := s.front
	s.mu.Unlock()
	if front != nil {
		front.close()
	}
	s.standIn.close()
}

// openFront needs the lock.
func (s *Service) openFront() (front *front, err error) {
	if s.isClosed {
		return nil, errClosed
	}
	if s.front == nil {
		s.front, err = listen(s.options.Host, s.isActive, s.dialDaemon)
	}
	return s.front, err
}

func (s *Service) isActive(id string) bool {
	return slices.ContainsFunc(s.Builds(), func(b Build) bool { return b.ID == id && b.IsBilled() })
}

func (s *Service) dialDaemon(ctx context.Context) (conn net.Conn, err error) {
	address := s.options.Daemon
	if address == "" {
		if address, err = s.standIn.address(); err != nil {
			return nil, err
		}
	}
	network, address, _ := strings.Cut(address, "://")
	return new(net.Dialer).DialContext(ctx, network, address)
}
