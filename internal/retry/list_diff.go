package retry

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// ListDiff describes the create of an object that can carry no mark of ours. If the reply is lost, the proof is by
// elimination: the object was not there just before the request, has all that was asked for, and is the only such one.
type ListDiff[T any] struct {
	List func(context.Context) ([]T, error)
	// Identify describes an object. Its import ID also tells it from others.
	Identify func(T) Candidate
	// Matches reports whether the request could have made an object.
	Matches func(T) bool
	// Check, if set, may refuse the create after seeing what exists.
	Check func(before []T) error
	Send  func() (T, error)
	// Exists, if set, returns the error for a create that Fly answers with an object that was there before.
	Exists func(T) error
	// MayAdopt, if set, rules out a candidate that Matches has to allow for, such as one with only a similar name.
	MayAdopt func(T) bool
}

// Created is a new object, with a warning for the user if its create did not go smoothly.
type Created[T any] struct {
	Object  T
	Warning string
}

// CreateByListDiff creates an object at most once. The caller must keep other
// creates of the same kind out of the app meanwhile, or they would show in the difference.
func CreateByListDiff[T any](ctx context.Context, p Policy, create ListDiff[T]) (created Created[T], err error) {
	var before []T
	err = p.For(ctx, p.WhileAppIsNew, func() (err error) {
		before, err = create.List(ctx)
		return err
	})
	if err == nil && create.Check != nil {
		err = create.Check(before)
	}
	if err != nil {
		return created, err
	}

	sends := 0
	var firstErr error
	var added []T
	object, appeared, err := AtMostOnce(ctx, p, Write[T]{
		Lag: p.Lag.List,
		Send: func() (T, error) {
			sends++
			object, err := create.Send()
			firstErr = cmp.Or(firstErr, err)
			return object, err
		},
		Find: func(ctx context.Context) (none T, found bool, err error) {
			added, err = create.addedSince(ctx, before)
			return none, len(added) > 0, err
		},
	})
	switch {
	case appeared && len(added) == 1 && (create.MayAdopt == nil || create.MayAdopt(added[0])):
		warning := fmt.Sprintf("Fly's reply to the create was lost. Only %s is new and matches the request, so that is used.",
			create.Identify(added[0]).What)
		return Created[T]{Object: added[0], Warning: warning}, nil
	case appeared:
		return created, &UnprovedError{Candidates: create.identifyAll(added), Cause: firstErr}
	case err != nil:
		return created, err
	case create.Exists != nil && create.holds(before, object):
		return created, create.Exists(object)
	case sends > 1:
		created.Warning = create.duplicateWarning(ctx, append(before, object))
	}
	created.Object = object
	return created, nil
}

func (d ListDiff[T]) holds(objects []T, wanted T) bool {
	id := d.Identify(wanted).ImportID
	return slices.ContainsFunc(objects, func(object T) bool { return d.Identify(object).ImportID == id })
}

func (d ListDiff[T]) addedSince(ctx context.Context, known []T) ([]T, error) {
	now, err := d.List(ctx)
	return slices.DeleteFunc(now, func(object T) bool { return !d.Matches(object) || d.holds(known, object) }), err
}

// duplicateWarning names the objects that an earlier try may have made after the search for it had ended.
func (d ListDiff[T]) duplicateWarning(ctx context.Context, known []T) string {
	ctx, cancel := WithGrace(ctx, CleanupGrace)
	defer cancel()
	extra, err := d.addedSince(ctx, known)
	if err != nil || len(extra) == 0 {
		return ""
	}
	return fmt.Sprintf("The create was sent more than once, and Fly now also shows %s. Delete that unless somebody else made it.",
		describe(d.identifyAll(extra)))
}

func (d ListDiff[T]) identifyAll(objects []T) []Candidate {
	candidates := make([]Candidate, len(objects))
	for i, object := range objects {
		candidates[i] = d.Identify(object)
	}
	return candidates
}
