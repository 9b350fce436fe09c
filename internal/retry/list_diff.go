package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ListDiff describes an Unmarked create whose candidates are the matching objects that are new in a list.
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
	// AnyWillDo makes a single candidate the result, with a warning. It is for a caller that
	// would use such an object whoever made it, and that does not delete one that came with a warning.
	AnyWillDo bool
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
	var added []T
	object, err := CreateUnmarked(ctx, p, Unmarked[T]{
		Lag: p.Lag.List,
		Send: func() (T, error) {
			sends++
			return create.Send()
		},
		Candidates: func(ctx context.Context) (_ []Candidate, err error) {
			added, err = create.addedSince(ctx, before)
			return create.identifyAll(added), err
		},
	})
	_, isUnproved := errors.AsType[*UnprovedError](err)
	switch {
	case isUnproved && create.AnyWillDo && len(added) == 1:
		warning := fmt.Sprintf("Fly's reply to the create was lost. Only %s is new and matches the request, so that is used.",
			create.Identify(added[0]).What)
		return Created[T]{Object: added[0], Warning: warning}, nil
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
