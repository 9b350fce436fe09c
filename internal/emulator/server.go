package emulator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/time/rate"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gateway"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

// Server is one emulated Fly.io. Servers share nothing.
type Server struct {
	opts    Options
	quirks  Quirks
	url     string
	http    *http.Server
	router  *router
	builder *builder.Service
	schema  func() *ast.Schema
	done    chan struct{}
	running sync.WaitGroup
	closing sync.Once
	// idleWorkers hands an in-memory request to a goroutine that has finished its last one.
	idleWorkers chan func()

	// mu guards everything below. Take it with lock, which also moves the clock.
	mu        sync.Mutex
	closed    bool
	now       time.Time
	stepQueue stepQueue
	stepTimer *time.Timer
	// timerDue is when stepTimer fires.
	timerDue time.Time
	// cause is what the lock's holder acts for. With CauseAPI, authorization is the request's header.
	cause         Cause
	authorization string
	serial        int

	orgs         []*organization
	apps         map[string]*app
	grants       map[string]Grant
	registry     registry
	fullRegions  map[string]bool
	validDNS     map[string]bool
	silentChecks map[string]bool
	limiters     map[limitKey]*rate.Limiter
	requests     []*Request
	faults       func(Request) *Fault
	pullTime     time.Duration
	// volumesForFullHosts counts the new volumes that have yet to be put on a full host.
	volumesForFullHosts int
	// failingLaunches counts the new machines whose launch has yet to fail.
	failingLaunches int
	machineLimit    int
	// bootOutput holds the lines that each digest prints.
	bootOutput      map[string][]string
	graphQLDown     bool
	releasesRefused bool

	postgres *postgres.Service
	addOns   *addons.Service

	namedTokens []*namedToken

	peers []*peer
	// gateway is nil until the first peer is added.
	gateway        *gateway.Gateway
	gatewayOptions GatewayOptions
}

// Start starts an emulator. The caller must [Server.Close] it.
func Start(opts Options) (*Server, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	opts.BootTime = cmp.Or(opts.BootTime, DefaultBootTime)
	s := &Server{
		opts:         opts,
		quirks:       opts.Quirks,
		url:          inMemoryURL,
		schema:       sync.OnceValue(loadSchema),
		done:         make(chan struct{}),
		idleWorkers:  make(chan func()),
		now:          time.Now(),
		apps:         map[string]*app{},
		grants:       map[string]Grant{},
		registry:     newRegistry(),
		fullRegions:  map[string]bool{},
		validDNS:     map[string]bool{},
		silentChecks: map[string]bool{},
		pullTime:     opts.PullTime,
		limiters:     map[limitKey]*rate.Limiter{},

		gatewayOptions: opts.Gateway,
	}
	s.postgres, s.addOns, s.builder = s.newPostgres(), s.newAddOns(), s.newBuilder()
	s.router = newRouter(append(s.routeTable(), s.postgresRoutes()...))
	s.ensureOrganization(PersonalRawSlug).listed = true
	for _, slug := range opts.Organizations {
		s.ensureOrganization(slug).listed = true
	}
	if !opts.InMemory {
		if err := s.listen(); err != nil {
			return nil, fmt.Errorf("starting the emulator: %w", err)
		}
	}
	return s, nil
}

func (s *Server) listen() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(s.opts.Listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	s.url = "http://" + listener.Addr().String()
	s.http = &http.Server{
		Handler:           s.Handler(),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	s.running.Go(func() { _ = s.http.Serve(listener) })
	return nil
}

// URL returns the Machines API's base URL without /v1: http://127.0.0.1:PORT.
func (s *Server) URL() string { return s.url }

// GraphQLURL returns the URL of the GraphQL API.
func (s *Server) GraphQLURL() string { return s.url + graphQLPath }

// Handler returns the handler behind [Server.URL], for serving it elsewhere. It
// drops a connection by panicking with [http.ErrAbortHandler].
func (s *Server) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, false) })
}

// Close ends every request and goroutine. What the emulator holds can still be
// inspected afterwards, but no longer changes. Closing twice is harmless.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.lock()
		s.closed = true
		s.stepQueue = nil
		if s.stepTimer != nil {
			s.stepTimer.Stop()
		}
		s.unlock()
		close(s.done)
		if s.http != nil {
			_ = s.http.Close()
		}
		if s.gateway != nil {
			s.gateway.Close()
		}
		s.builder.Close()
		s.running.Wait()
	})
}

// nextSerial numbers objects in order of creation, for lists and addresses.
func (s *Server) nextSerial() int {
	s.serial++
	return s.serial
}
