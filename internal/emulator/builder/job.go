package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	control "github.com/moby/buildkit/api/services/control"
	"github.com/moby/buildkit/session"
	"github.com/moby/buildkit/session/auth"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Solve is what the stand-in has got from a client, as far as its build came.
type Solve struct {
	Dockerfile, Target string
	Args               map[string]string
	// Files describes each file and link of the context by its path: a link as "link TARGET",
	// and a file as the SHA-256 of its content, after "executable " if it is that.
	Files map[string]string
	// Secrets holds those that a step has mounted, and Logins the answer for each registry that the build has used.
	Secrets map[string]string
	Logins  map[string]Login
	// Export holds the attributes of the image's exporter, such as its name.
	Export map[string]string
	// Digest is empty unless the image was pushed.
	Digest string
}

// Login is empty if the client has none for a registry.
type Login struct{ Username, Password string }

// job is one solve.
type job struct {
	Solve
	client   session.Caller
	statuses chan<- *control.StatusResponse
	run      Runner
	registry http.RoundTripper
	// dir is a temporary folder, and contextDir the copy of the context in it.
	dir, contextDir string
	steps           int
}

func (j *job) solve(ctx context.Context, request *control.SolveRequest) (err error) {
	attributes, exporters := request.GetFrontendAttrs(), request.GetExporters()
	isSupported := request.GetFrontend() == "dockerfile.v0" && len(exporters) == 1 && exporters[0].GetAttrs()["push"] == "true"
	if !isSupported {
		return errors.New("the emulator's builder only builds a Dockerfile and pushes its image")
	}
	j.Solve = Solve{
		Target: attributes["target"], Export: exporters[0].GetAttrs(),
		Args: map[string]string{}, Files: map[string]string{}, Secrets: map[string]string{}, Logins: map[string]Login{},
	}
	for key, value := range attributes {
		if name, isArg := strings.CutPrefix(key, "build-arg:"); isArg {
			j.Args[name] = value
		}
	}
	if j.dir, err = os.MkdirTemp("", "fly-emulator-build-"); err != nil {
		return err
	}
	defer os.RemoveAll(j.dir)

	err = j.step(ctx, "[internal] load build context", func() (string, error) {
		return "", j.readSource(ctx, cmp.Or(attributes["filename"], "Dockerfile"))
	})
	if err != nil {
		return err
	}
	labels, err := j.followDockerfile(ctx)
	if err != nil {
		return err
	}
	return j.step(ctx, "exporting to image", func() (string, error) { return "", j.push(ctx, labels) })
}

// step does a piece of work, and reports its start, its output and its end.
func (j *job) step(ctx context.Context, name string, work func() (output string, err error)) error {
	j.steps++
	id, started := fmt.Sprintf("sha256:%064x", j.steps), timestamppb.Now()
	j.report(ctx, &control.StatusResponse{Vertexes: []*control.Vertex{{Digest: id, Name: name, Started: started}}})
	output, err := work()
	if output != "" {
		j.report(ctx, &control.StatusResponse{Logs: []*control.VertexLog{{Vertex: id, Stream: 1, Msg: []byte(output), Timestamp: started}}})
	}
	ended := &control.Vertex{Digest: id, Name: name, Started: started, Completed: timestamppb.Now()}
	if err != nil {
		ended.Error = err.Error()
	}
	j.report(ctx, &control.StatusResponse{Vertexes: []*control.Vertex{ended}})
	return cmp.Or(err, ctx.Err())
}

func (j *job) report(ctx context.Context, status *control.StatusResponse) {
	select {
	case j.statuses <- status:
	case <-ctx.Done():
	}
}

// login asks the client for its login at a registry.
func (j *job) login(ctx context.Context, host string) (Login, error) {
	reply, err := auth.NewAuthClient(j.client.Conn()).Credentials(ctx, &auth.CredentialsRequest{Host: host})
	if err != nil && status.Code(err) != codes.Unimplemented {
		return Login{}, err
	}
	j.Logins[host] = Login{Username: reply.GetUsername(), Password: reply.GetSecret()}
	return j.Logins[host], nil
}
