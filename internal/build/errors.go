package build

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/moby/buildkit/util/grpcerrors"
	"google.golang.org/grpc/codes"
)

// Kind says what part of a build has failed.
type Kind int

// The kinds.
const (
	// StepFailed is an instruction that failed, or a Dockerfile that the builder refused.
	StepFailed Kind = iota
	// FileNotFound is an instruction that needs a file which the context lacks.
	FileNotFound
	// PullDenied is a base image whose registry wants a login, or has no such image.
	PullDenied
	// Disconnected is a builder that cannot be reached, or whose connection was cut.
	Disconnected
	PushFailed
	PushDenied
)

// Error is a build that has failed. Its texts have the known secrets masked.
type Error struct {
	Kind Kind
	// Output holds the last lines of the step that failed. IsWithheld is set if it has some, and mounts a secret.
	Output     []string
	IsWithheld bool
	text       string
}

func (e *Error) Error() string { return e.text }

// IsTransient reports whether the same build may work later.
func (e *Error) IsTransient() bool { return e.Kind == Disconnected || e.Kind == PushFailed }

// BuildKit gives these failures no code, so they are told apart by their text.
var (
	denied       = regexp.MustCompile(`(?i)\b40[13] (unauthorized|forbidden)|access denied|insufficient_scope|\b(denied|unauthorized):|no basic auth`)
	fileNotFound = regexp.MustCompile(`failed to (compute cache key|calculate checksum).*not found`)
	rpcPrefix    = regexp.MustCompile(`^failed to solve: |rpc error: code = \w+ desc = `)
)

func kindOf(err error) Kind {
	text := err.Error()
	isPush := strings.Contains(text, "failed to push ")
	switch code := grpcerrors.Code(err); {
	case strings.Contains(text, "did not complete successfully"):
		return StepFailed // The text quotes a command, which may hold any of the others.
	case isPush && denied.MatchString(text):
		return PushDenied
	case isPush:
		return PushFailed
	case code == codes.Unavailable, code == codes.Canceled, code == codes.DeadlineExceeded, strings.Contains(text, "no active session"):
		return Disconnected
	case denied.MatchString(text):
		return PullDenied
	case fileNotFound.MatchString(text):
		return FileNotFound
	}
	return StepFailed
}

func (j job) describe(err error) string {
	return strings.Join(j.masker.Lines(rpcPrefix.ReplaceAllString(err.Error(), "")), " ")
}

// explain turns BuildKit's error into one that names the step and the line.
func (j job) explain(err error, steps *progress) *Error {
	failure := &Error{Kind: kindOf(err), text: j.describe(err)}
	if failure.Kind == Disconnected {
		failure.text = "the connection to the builder, or one of its own, was cut: " + failure.text
		return failure
	}
	failed := steps.failed()
	place := j.placeOf(err, failed)
	if failed == nil {
		failure.text = "the build failed" + place + ": " + failure.text
		return failure
	}
	failure.text = fmt.Sprintf("the step `%s`%s failed: %s", failed.name, place, failure.text)
	if len(failed.output) == 0 || j.Lines == 0 {
		return failure
	}
	// A program can print a secret in any form, and masking finds only some.
	if failed.mountsSecret && !j.QuotesDespiteSecrets {
		failure.IsWithheld = true
		return failure
	}
	lines := j.masker.Lines(string(failed.output))
	failure.Output = lines[max(0, len(lines)-j.Lines):]
	return failure
}

// placeOf says where in the Dockerfile a build has failed, or is empty. failed may be nil.
func (j job) placeOf(err error, failed *step) string {
	lines := linesOfError(err)
	if lines == nil && failed != nil {
		lines = linesOfStep(j.Snapshot.dockerfile.content, failed.title)
	}
	if lines == nil {
		return ""
	}
	return fmt.Sprintf(" at line %s of %s", strings.Join(lines, " or "), j.Snapshot.dockerfile.path)
}
