package build

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect"
	depot "github.com/depot/depot-go/proto/depot/cli/v1"
	"github.com/depot/depot-go/proto/depot/cli/v1/cliv1connect"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Depot runs Fly's builders. Only its API's messages come from its library, whose client writes keys to files and prints.

const depotPlatform = depot.BuilderPlatform_BUILDER_PLATFORM_AMD64

// ErrNoBuilder marks a build for which Depot had no machine in time.
var ErrNoBuilder = errors.New("no builder became ready")

// flysBuilder is a build that Fly has begun at Depot. It must be given back.
type flysBuilder struct {
	job
	build   fly.Build
	network *http.Transport
	service cliv1connect.BuildServiceClient

	stopReporting context.CancelFunc
	reporting     sync.WaitGroup
}

func (j job) startFlysBuilder(ctx context.Context) (*flysBuilder, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Only the reply names the build that must be given back, so Ctrl-C waits for it.
	starting, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	build, err := j.API.StartBuild(starting, j.Image.App)
	if err != nil {
		return nil, err
	}
	b := &flysBuilder{job: j, build: build, network: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
	// A redirect would carry the build's token to an address that nobody configured.
	web := &http.Client{Transport: b.network, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	b.service = cliv1connect.NewBuildServiceClient(web, j.Depot.String())

	ctx, b.stopReporting = context.WithCancel(ctx)
	b.reporting.Go(func() { b.reportHealth(ctx) })
	return b, nil
}

// call makes a call to Depot, each of which is safe to repeat, and retries it after a failure that may pass.
func call[Request, Reply any](
	ctx context.Context, b *flysBuilder, method func(context.Context, *connect.Request[Request]) (*connect.Response[Reply], error), message *Request,
) (*Reply, error) {
	pauses := b.Policy.NewBackoff()
	for retries := 0; ; retries++ {
		request := connect.NewRequest(message)
		request.Header().Set("Authorization", "Bearer "+b.build.Token)
		request.Header().Set("User-Agent", b.UserAgent)
		attempt, cancel := context.WithTimeout(ctx, b.RequestTimeout)
		reply, err := method(attempt, request)
		cancel()
		if err == nil {
			return reply.Msg, nil
		}
		failure := fmt.Errorf("%s answered: %s", b.Depot.Host, fly.Printable(err.Error(), []string{b.build.Token}))
		if isRefusal(err) || retries == b.Policy.MaxRetries {
			return nil, failure
		}
		if stop := fly.Sleep(ctx, pauses.NextBackOff()); stop != nil {
			return nil, fmt.Errorf("%w, after: %w", stop, failure)
		}
	}
}

// isRefusal reports whether Depot would answer the same again.
func isRefusal(err error) bool {
	switch connect.CodeOf(err) {
	case connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeUnimplemented:
		return true
	case connect.CodeInvalidArgument, connect.CodeNotFound, connect.CodeFailedPrecondition, connect.CodeResourceExhausted:
		return connect.IsWireError(err) // The library has some of these codes for a reply that it cannot read.
	default:
		return false
	}
}

// reportHealth tells Depot that the build goes on, until ctx ends.
func (b *flysBuilder) reportHealth(ctx context.Context) {
	for {
		_, err := call(ctx, b, b.service.ReportBuildHealth, &depot.ReportBuildHealthRequest{BuildId: b.build.ID, Platform: depotPlatform})
		if err != nil && ctx.Err() == nil {
			b.Log(ctx, fmt.Sprintf("%s: reporting that the build goes on: %v", b.Image.App, err))
		}
		if fly.Sleep(ctx, b.Policy.BuildHealth) != nil {
			return
		}
	}
}

// daemon waits until Depot has a machine for the build.
func (b *flysBuilder) daemon(ctx context.Context) (Daemon, error) {
	request := &depot.GetBuildKitConnectionRequest{
		BuildId: b.build.ID, Platform: depotPlatform,
		RequiredEngine: &depot.GetBuildKitConnectionRequest_RequiredEngine{Engine: &depot.GetBuildKitConnectionRequest_RequiredEngine_Buildkit{
			Buildkit: &depot.GetBuildKitConnectionRequest_RequiredEngine_BuildKitEngine{},
		}},
	}
	b.Log(ctx, b.Image.App+": waiting for Fly's builder")
	for began := time.Now(); time.Since(began) < b.Policy.Windows.Builder; {
		reply, err := call(ctx, b, b.service.GetBuildKitConnection, request)
		if err != nil {
			return Daemon{}, fmt.Errorf("waiting for Fly's builder: %w", err)
		}
		if active := reply.GetActive(); active != nil {
			return b.daemonOf(active)
		}
		pause := time.Duration(reply.GetPending().GetWaitMs()) * time.Millisecond
		if err := fly.Sleep(ctx, min(max(pause, b.Policy.RetryMin), b.Policy.RetryMax)); err != nil {
			return Daemon{}, &retry.WaitError{For: "Fly's builder", Cause: err}
		}
	}
	return Daemon{}, fmt.Errorf("%w within %s", ErrNoBuilder, b.Policy.Windows.Builder)
}

func (b *flysBuilder) daemonOf(active *depot.GetBuildKitConnectionResponse_ActiveConnection) (Daemon, error) {
	daemon, err := NewDaemon(active.GetEndpoint(), &TLS{
		CA: active.GetCaCert().GetCert(), Cert: active.GetCert().GetCert(), Key: active.GetCert().GetKey(), ServerName: active.GetServerName(),
	})
	if err != nil {
		return Daemon{}, &Error{Kind: Disconnected, text: "Depot described a builder that cannot be used: " + err.Error()}
	}
	// The build is retried as a whole, and each try gets its share of the time.
	daemon.startupTime = b.Policy.Windows.Builder / time.Duration(b.Policy.MaxRetries+1)
	return daemon, nil
}

// giveBack ends the build, and with it the billing. It goes on for a moment after ctx has ended.
func (b *flysBuilder) giveBack(ctx context.Context, buildErr error) error {
	defer b.network.CloseIdleConnections()
	b.stopReporting()
	b.reporting.Wait()

	request := &depot.FinishBuildRequest{BuildId: b.build.ID}
	switch {
	case buildErr == nil:
		request.Result = &depot.FinishBuildRequest_Success{Success: &depot.FinishBuildRequest_BuildSuccess{}}
	case ctx.Err() != nil:
		request.Result = &depot.FinishBuildRequest_Canceled{Canceled: &depot.FinishBuildRequest_BuildCanceled{}}
	default:
		// The error's own text could hold a secret.
		request.Result = &depot.FinishBuildRequest_Error{Error: &depot.FinishBuildRequest_BuildError{Error: "the build failed"}}
	}
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	_, err := call(ctx, b, b.service.FinishBuild, request)
	return err
}
