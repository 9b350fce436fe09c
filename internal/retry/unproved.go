package retry

import (
	"fmt"
	"strings"
)

// Candidate is an object that a create without an answer may have made.
type Candidate struct {
	// What describes it, as in "the volume vol_123".
	What     string
	ImportID string
}

// UnprovedError reports a create that got no answer, after which objects like the requested one appeared.
// Nothing shows which is this run's, so none is adopted. It is an ErrOutcomeUnknown.
type UnprovedError struct {
	Candidates []Candidate
	// Cause is what came in place of the answer.
	Cause error
}

func (e *UnprovedError) Error() string {
	return fmt.Sprintf("the create got no usable answer (%v). Since then Fly shows %s, and does not say whether this run or somebody else made that",
		e.Cause, describe(e.Candidates))
}

func (*UnprovedError) Unwrap() error { return ErrOutcomeUnknown }

func describe(candidates []Candidate) string {
	texts := make([]string, len(candidates))
	for i, candidate := range candidates {
		texts[i] = candidate.What
	}
	return strings.Join(texts, " and ")
}
