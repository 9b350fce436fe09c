package build

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/moby/buildkit/client"
)

// maxOutputBytes is how much of each step's output is kept for an error.
const maxOutputBytes = 64 << 10

// progress follows the steps of a build, and logs each as it begins and ends.
type progress struct {
	job
	byDigest map[string]*step
	// steps holds them in the order in which the builder first named them.
	steps []*step
}

type step struct {
	// title is the builder's name for the step. name is masked, and fits one line.
	title, name string
	// mountsSecret is set even if this build has no secrets, since a step that two builds share gets those of either.
	mountsSecret     bool
	hasBegun, isDone bool
	failure          string
	output           []byte
	// isInLongLine is set until a line ends whose start has been dropped.
	isInLongLine bool
}

func newProgress(j job) *progress { return &progress{job: j, byDigest: map[string]*step{}} }

func (p *progress) stepOf(digest string) *step {
	if p.byDigest[digest] == nil {
		p.byDigest[digest] = &step{}
		p.steps = append(p.steps, p.byDigest[digest])
	}
	return p.byDigest[digest]
}

func (p *progress) follow(ctx context.Context, status *client.SolveStatus) {
	for _, vertex := range status.Vertexes {
		s := p.stepOf(vertex.Digest.String())
		s.title, s.name, s.failure = vertex.Name, p.masker.Lines(vertex.Name)[0], vertex.Error
		s.mountsSecret = strings.Contains(strings.ToLower(vertex.Name), "type=secret")
		if vertex.Started != nil && !s.hasBegun && !vertex.Cached {
			p.logf(ctx, "%s", s.name)
		}
		if vertex.Completed != nil && !s.isDone {
			p.logf(ctx, "%s: %s", s.name, endingOf(vertex))
		}
		s.hasBegun, s.isDone = vertex.Started != nil, vertex.Completed != nil
	}
	for _, chunk := range status.Logs {
		p.stepOf(chunk.Vertex.String()).write(chunk.Data)
	}
	for _, warning := range status.Warnings {
		p.logf(ctx, "warning: %s", p.masker.Lines(string(warning.Short))[0])
	}
}

func (p *progress) logf(ctx context.Context, format string, args ...any) {
	p.Log(ctx, p.Image.App+": "+fmt.Sprintf(format, args...))
}

func endingOf(vertex *client.Vertex) string {
	switch {
	case vertex.Cached:
		return "cached"
	case vertex.Error != "":
		return "not finished"
	case vertex.Started == nil:
		return "done"
	}
	return "done in " + vertex.Completed.Sub(*vertex.Started).Round(100*time.Millisecond).String()
}

// write keeps the end of the output. It drops only whole lines, since half a secret could not be masked.
func (s *step) write(chunk []byte) {
	if s.isInLongLine {
		_, rest, hasEnded := bytes.Cut(chunk, []byte("\n"))
		chunk, s.isInLongLine = rest, !hasEnded
	}
	s.output = append(s.output, chunk...)
	if len(s.output) > 2*maxOutputBytes {
		_, rest, hasEnded := bytes.Cut(s.output[len(s.output)-maxOutputBytes:], []byte("\n"))
		s.output, s.isInLongLine = bytes.Clone(rest), !hasEnded
		if len(rest) == 0 {
			s.output = []byte("(a line that is too long to quote)\n")
		}
	}
}

// running names the steps that were under way last.
func (p *progress) running() string {
	var names []string
	for _, s := range p.steps {
		if s.hasBegun && (!s.isDone || s.failure != "") {
			names = append(names, s.name)
		}
	}
	return strings.Join(names, ", and ")
}

// failed returns the step that ended the build, or nil. The builder cancels the steps beside that one.
func (p *progress) failed() *step {
	for _, s := range p.steps {
		if s.failure != "" && !strings.HasSuffix(s.failure, context.Canceled.Error()) {
			return s
		}
	}
	return nil
}
