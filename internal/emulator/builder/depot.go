package builder

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"

	"connectrpc.com/connect"
	depot "github.com/depot/depot-go/proto/depot/cli/v1"
	"github.com/depot/depot-go/proto/depot/cli/v1/cliv1connect"
)

// DepotPath begins the path of each call to Depot's API.
const DepotPath = "/" + cliv1connect.BuildServiceName + "/"

// pendingMilliseconds is how long a client is told to wait for its machine.
const pendingMilliseconds = 10

// ServeDepot answers a call to Depot's API.
func (s *Service) ServeDepot(ctx context.Context, method, path string, header http.Header, body []byte) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(context.WithoutCancel(ctx), method, "/", bytes.NewReader(body))
	request.URL.Path, request.Header = path, header
	answer := httptest.NewRecorder()
	s.depot.ServeHTTP(answer, request)
	return answer
}

type depotAPI struct {
	cliv1connect.UnimplementedBuildServiceHandler
	service *Service
}

func newDepot(s *Service) http.Handler {
	_, handler := cliv1connect.NewBuildServiceHandler(depotAPI{service: s})
	return handler
}

// onBuild calls handle under the lock, if the header has the build's own token.
func onBuild[Reply any](s *Service, header http.Header, id string, handle func(*build) (*Reply, error)) (*connect.Response[Reply], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.builds {
		if b.ID != id || header.Get("Authorization") != "Bearer "+b.token {
			continue
		}
		reply, err := handle(b)
		if err != nil {
			return nil, err
		}
		return connect.NewResponse(reply), nil
	}
	return nil, connect.NewError(connect.CodeUnauthenticated, errors.New("invalid token"))
}

type connection = depot.GetBuildKitConnectionResponse

// GetBuildKitConnection answers that the machine is pending the first time that it is asked.
func (d depotAPI) GetBuildKitConnection(_ context.Context, request *connect.Request[depot.GetBuildKitConnectionRequest]) (*connect.Response[connection], error) {
	return onBuild(d.service, request.Header(), request.Msg.GetBuildId(), func(b *build) (*connection, error) { //nolint:contextcheck // The front outlasts the request that opens it.
		switch {
		case request.Msg.GetPlatform() != depot.BuilderPlatform_BUILDER_PLATFORM_AMD64:
			return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("unsupported platform"))
		case b.Result != "":
			return nil, connect.NewError(connect.CodeFailedPrecondition, errors.New("the build has finished"))
		case !b.HasMachine || d.service.isStarved:
			b.HasMachine = true
			pending := &depot.GetBuildKitConnectionResponse_PendingConnection{WaitMs: pendingMilliseconds}
			return &connection{Connection: &depot.GetBuildKitConnectionResponse_Pending{Pending: pending}}, nil
		}
		return d.activeConnection(b)
	})
}

func (d depotAPI) activeConnection(b *build) (*connection, error) {
	front, err := d.service.openFront()
	if err != nil {
		return nil, err
	}
	client, err := front.authority.issue(b.ID)
	if err != nil {
		return nil, err
	}
	return &connection{Connection: &depot.GetBuildKitConnectionResponse_Active{Active: &depot.GetBuildKitConnectionResponse_ActiveConnection{
		Endpoint:   front.endpoint,
		ServerName: serverName,
		Cert:       &depot.Cert{Cert: string(client.cert), Key: string(client.key)},
		CaCert:     &depot.Cert{Cert: string(front.authority.cert)},
	}}}, nil
}

func (d depotAPI) ReportBuildHealth(
	_ context.Context, request *connect.Request[depot.ReportBuildHealthRequest],
) (*connect.Response[depot.ReportBuildHealthResponse], error) {
	return onBuild(d.service, request.Header(), request.Msg.GetBuildId(), func(b *build) (*depot.ReportBuildHealthResponse, error) {
		b.HealthReports++
		return &depot.ReportBuildHealthResponse{}, nil
	})
}

// FinishBuild takes the machine away, and with it the build's connections.
func (d depotAPI) FinishBuild(_ context.Context, request *connect.Request[depot.FinishBuildRequest]) (*connect.Response[depot.FinishBuildResponse], error) {
	return onBuild(d.service, request.Header(), request.Msg.GetBuildId(), func(b *build) (*depot.FinishBuildResponse, error) {
		switch {
		case request.Msg.GetSuccess() != nil:
			b.Result = Succeeded
		case request.Msg.GetCanceled() != nil:
			b.Result = Cancelled
		case request.Msg.GetError() != nil:
			b.Result = Failed
		default:
			return nil, connect.NewError(connect.CodeInvalidArgument, errors.New("a result is required"))
		}
		if front := d.service.front; front != nil {
			front.cut(func(id string) bool { return id == b.ID })
		}
		return &depot.FinishBuildResponse{}, nil
	})
}
