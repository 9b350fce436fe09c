package build

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/exporter/containerimage/exptypes"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/auth"
	"github.com/moby/buildkit/session/secrets/secretsprovider"
	"github.com/tonistiigi/fsutil"
	"google.golang.org/grpc"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// MaxSecretBytes is BuildKit's limit for one secret.
const MaxSecretBytes = secretsprovider.MaxSecretSize

const theBuild = "the build"

// RanOutOfTime reports whether the deadline passed while the builder was at work.
func RanOutOfTime(err error) bool {
	wait, isWait := errors.AsType[*retry.WaitError](err)
	return isWait && wait.For == theBuild && errors.Is(err, context.DeadlineExceeded)
}

// digestOf returns the digest of the linux/amd64 image that the builder's reply names.
func (j job) digestOf(ctx context.Context, reply map[string]string) (string, error) {
	pushed := reply[exptypes.ExporterImageDigestKey]
	if pushed == "" {
		return "", errors.New("the builder has finished, and names no image")
	}
	var descriptor v1.Descriptor
	encoded, _ := base64.StdEncoding.DecodeString(reply[exptypes.ExporterImageDescriptorKey])
	_ = json.Unmarshal(encoded, &descriptor) // One that cannot be read is no image's.
	if descriptor.MediaType.IsImage() {
		return pushed, nil
	}
	// It may be an index, since a daemon can be set up to add attestations.
	digest, err := j.Registry.AwaitImage(ctx, j.Image.App, pushed)
	if failure, isFailure := errors.AsType[*registry.Error](err); isFailure && failure.IsAbsent() {
		return "", &Error{Kind: PushFailed, text: "the registry lacks the image that the builder has pushed: " + failure.Error()}
	}
	return digest, err
}

// solve runs the build once, and returns the image's digest.
func (j job) solve(ctx context.Context, daemon Daemon) (digest string, err error) {
	connected, err := j.connect(ctx, daemon)
	switch {
	case ctx.Err() != nil && err != nil:
		return "", &retry.WaitError{For: "the builder to answer", Cause: ctx.Err()}
	case err != nil:
		return "", &Error{Kind: Disconnected, text: "the builder at " + daemon.address.String() + " does not answer: " + j.describe(err)}
	}
	solving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// Closing the connection cancels the build at once. The client would otherwise wait some seconds for its last status.
	context.AfterFunc(solving, func() { _ = connected.Close() })

	steps, statuses := newProgress(j), make(chan *client.SolveStatus)
	var following sync.WaitGroup
	following.Go(func() {
		for status := range statuses {
			steps.follow(ctx, status)
		}
	})
	reply, err := connected.Solve(solving, nil, j.solveOptions(fail), statuses)
	following.Wait()

	switch {
	case err != nil && ctx.Err() != nil:
		return "", &retry.WaitError{For: theBuild, LastSeen: steps.running(), Cause: ctx.Err()}
	case ctx.Err() == nil && solving.Err() != nil:
		return "", context.Cause(solving)
	case err != nil:
		return "", j.explain(err, steps)
	}
	return j.digestOf(ctx, reply.ExporterResponse)
}

// solveOptions asks for what flyctl does. fail ends the build.
func (j job) solveOptions(fail func(error)) client.SolveOpt {
	attributes := map[string]string{"filename": j.Snapshot.dockerfileName(), "platform": registry.Platform}
	if j.Target != "" {
		attributes["target"] = j.Target
	}
	if j.SkipsCache {
		attributes["no-cache"] = ""
	}
	for name, value := range j.Args {
		attributes["build-arg:"+name] = value
	}
	name, isPlainHTTP := j.Registry.PushName(j.Image)
	export := map[string]string{
		"name": name, "push": "true", "oci-mediatypes": "true",
		"compression": j.Compression, "compression-level": strconv.FormatInt(j.CompressionLevel, 10), "force-compression": "true",
	}
	if isPlainHTTP {
		export["registry.insecure"] = "true"
	}
	secrets := map[string][]byte{}
	for id, value := range j.Secrets {
		secrets[id] = []byte(value)
	}
	return client.SolveOpt{
		Frontend:      "dockerfile.v0",
		FrontendAttrs: attributes,
		LocalMounts:   map[string]fsutil.FS{"context": j.Snapshot.contextMount(fail), "dockerfile": j.Snapshot.dockerfileMount(fail)},
		// The builder keeps one copy of the context for each key, and asks only for what differs from it.
		SharedKey: j.Image.App,
		Session:   []session.Attachable{&logins{job: j}, secretsprovider.FromMap(secrets)},
		Exports:   []client.ExportEntry{{Type: client.ExporterImage, Attrs: export}},
	}
}

// logins answers the builder's questions for a registry's login.
type logins struct {
	auth.UnimplementedAuthServer
	job job
}

func (l *logins) Register(server *grpc.Server) { auth.RegisterAuthServer(server, l) }

func (l *logins) Credentials(_ context.Context, request *auth.CredentialsRequest) (*auth.CredentialsResponse, error) {
	token, err := l.job.pushToken()
	if err != nil {
		return nil, errors.New("the provider has no token for the push") // The build ends with the cause, which the builder need not know.
	}
	login := l.job.Registry.LoginForBuilder(request.GetHost(), token)
	return &auth.CredentialsResponse{Username: login.Username, Secret: login.Password}, nil
}
