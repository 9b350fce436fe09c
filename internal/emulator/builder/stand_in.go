package builder

import (
	"context"
	"net"
	"slices"
	"sync"

	control "github.com/moby/buildkit/api/services/control"
	types "github.com/moby/buildkit/api/types"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/grpchijack"
	"github.com/moby/buildkit/util/grpcerrors"
	"google.golang.org/grpc"
)

// standIn speaks the part of BuildKit's protocol that a build from a Dockerfile needs.
type standIn struct {
	control.UnimplementedControlServer
	options Options
	running sync.WaitGroup

	mu sync.Mutex
	// server, listener and sessions are nil until somebody asks for the address.
	server   *grpc.Server
	listener net.Listener
	sessions *session.Manager
	isClosed bool
	// statuses holds the progress of each solve, by the reference that its client chose.
	statuses map[string]chan *control.StatusResponse
	run      Runner
	solves   []Solve
}

func newStandIn(options Options) *standIn {
	return &standIn{options: options, statuses: map[string]chan *control.StatusResponse{}}
}

func (s *standIn) address() (address string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return "", errClosed
	}
	if s.server == nil {
		if err := s.listen(); err != nil {
			return "", err
		}
	}
	return "tcp://" + s.listener.Addr().String(), nil
}

func (s *standIn) listen() (err error) {
	if s.sessions, err = session.NewManager(); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil { //nolint:noctx // It outlasts the request that opens it.
		return err
	}
	s.server = grpc.NewServer(grpc.UnaryInterceptor(grpcerrors.UnaryServerInterceptor), grpc.WaitForHandlers(true))
	control.RegisterControlServer(s.server, s)
	s.running.Go(func() { _ = s.server.Serve(s.listener) })
	return nil
}

func (s *standIn) close() {
	s.mu.Lock()
	s.isClosed = true
	server := s.server
	s.mu.Unlock()
	if server != nil {
		server.Stop()
	}
	s.running.Wait()
}

func (s *standIn) setRunner(run Runner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run = run
}

func (s *standIn) runner() Runner {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.run == nil {
		return runNothing
	}
	return s.run
}

func (s *standIn) record(solve Solve) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.options.ForgetsSolves {
		s.solves = append(s.solves, solve)
	}
}

func (s *standIn) recorded() []Solve {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.solves)
}

// meet returns the channel between a solve and the call that follows its progress. Either may come first.
func (s *standIn) meet(ref string) chan *control.StatusResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	statuses, isWaiting := s.statuses[ref]
	if isWaiting {
		delete(s.statuses, ref)
		return statuses
	}
	s.statuses[ref] = make(chan *control.StatusResponse)
	return s.statuses[ref]
}

func (*standIn) ListWorkers(context.Context, *control.ListWorkersRequest) (*control.ListWorkersResponse, error) {
	return &control.ListWorkersResponse{Record: []*types.WorkerRecord{{ID: "stand-in"}}}, nil
}

// Session carries the calls back to the client, for files, secrets and logins.
func (s *standIn) Session(stream control.Control_SessionServer) error {
	conn, closed, header := grpchijack.Hijack(stream)
	defer conn.Close()
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	s.running.Go(func() {
		<-closed
		cancel()
	})
	return s.sessions.HandleConn(ctx, conn, header)
}

func (s *standIn) Status(request *control.StatusRequest, stream control.Control_StatusServer) error {
	statuses := s.meet(request.GetRef())
	for {
		select {
		case <-stream.Context().Done():
			return stream.Context().Err()
		case status, isOpen := <-statuses:
			if !isOpen {
				return nil
			}
			if err := stream.Send(status); err != nil {
				return err
			}
		}
	}
}

func (s *standIn) Solve(ctx context.Context, request *control.SolveRequest) (*control.SolveResponse, error) {
	statuses := s.meet(request.GetRef())
	defer close(statuses)
	client, err := s.sessions.Get(ctx, request.GetSession(), false)
	if err != nil {
		return nil, err
	}
	j := &job{client: client, statuses: statuses, run: s.runner(), registry: s.options.Registry}
	err = j.solve(ctx, request)
	s.record(j.Solve)
	if err != nil {
		return nil, err
	}
	return &control.SolveResponse{ExporterResponse: map[string]string{"containerimage.digest": j.Digest}}, nil
}
