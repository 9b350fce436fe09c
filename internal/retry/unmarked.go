package retry

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Candidate is an object that a create without an answer may have made.
type Candidate struct {
	// What describes it, as in "the volume vol_123".
	What     string
	ImportID string
}

// UnprovedError reports a create that got no answer, after which objects like the requested one appeared.
// Somebody else may have made them, so none is adopted. It is an ErrOutcomeUnknown.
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

// Unmarked describes the create of an object that can carry no mark of ours. Only Fly's reply proves who made it.
// Even a unique name does not: our request may have been lost while somebody else took the name.
type Unmarked[T any] struct {
	Send func() (T, error)
	// Candidates returns the objects that a Send without an answer may have made.
	Candidates func(context.Context) ([]Candidate, error)
	// Lag is as in Write.
	Lag time.Duration
}

// CreateUnmarked repeats a create that got no answer only while there is no candidate. If there is one, it returns an UnprovedError.
func CreateUnmarked[T any](ctx context.Context, p Policy, create Unmarked[T]) (T, error) {
	var unproved UnprovedError
	object, appeared, err := AtMostOnce(ctx, p, Write[T]{
		Lag: create.Lag,
		Send: func() (T, error) {
			object, err := create.Send()
			if unproved.Cause == nil {
				unproved.Cause = err
			}
			return object, err
		},
		Find: func(ctx context.Context) (none T, found bool, err error) {
			unproved.Candidates, err = create.Candidates(ctx)
			return none, len(unproved.Candidates) > 0, err
		},
	})
	if appeared {
		return object, &unproved
	}
	return object, err
}
