package retry

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// ListDiff describes the create of an object that has no unique name or tag. If the
// reply is lost, only a comparison of the lists before and after shows what was made.
type ListDiff[T any] struct {
	// Noun names the kind of object in messages.
	Noun string
	List func(context.Context) ([]T, error)
	ID   func(T) string
	// Matches reports whether an object has every field that was asked for.
	Matches func(T) bool
	// Check, if set, may refuse the create after seeing what exists.
	Check func(before []T) error
	Send  func() (T, error)
	// Exists, if set, returns the error for a create that Fly answers with an object that was there before.
	Exists func(T) error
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
	object, recovered, err := AtMostOnce(ctx, p, Write[T]{
		Lag: p.Lag.List,
		Send: func() (T, error) {
			sends++
			return create.Send()
		},
		Find: func(ctx context.Context) (object T, found bool, err error) {
			added, err := create.addedSince(ctx, before)
			if len(added) > 1 {
				err = fmt.Errorf("any of %s may be it; import the right one and delete the others, unless they are another run's", create.ids(added))
			}
			if err != nil || len(added) == 0 {
				return object, false, err
			}
			return added[0], true, nil
		},
	})
	if err == nil && create.Exists != nil && slices.ContainsFunc(before, func(old T) bool { return create.ID(old) == create.ID(object) }) {
		return created, create.Exists(object)
	}
	created.Object = object
	if recovered {
		created.Warning = fmt.Sprintf("Fly's reply to the create was lost. The %s %s is the only new one that matches the request, so it was taken as the result.", create.Noun, create.ID(object))
	} else if err == nil && sends > 1 {
		created.Warning = create.duplicateWarning(ctx, append(before, object))
	}
	return created, err
}

func (d ListDiff[T]) addedSince(ctx context.Context, known []T) ([]T, error) {
	now, err := d.List(ctx)
	return slices.DeleteFunc(now, func(object T) bool {
		return !d.Matches(object) || slices.ContainsFunc(known, func(old T) bool { return d.ID(old) == d.ID(object) })
	}), err
}

// duplicateWarning names the objects that an earlier try may have made after the search for it had ended.
func (d ListDiff[T]) duplicateWarning(ctx context.Context, known []T) string {
	ctx, cancel := WithGrace(ctx, CleanupGrace)
	defer cancel()
	extra, err := d.addedSince(ctx, known)
	if err != nil || len(extra) == 0 {
		return ""
	}
	return fmt.Sprintf("The create was sent more than once, and another such %s has appeared: %s. Delete it unless another run made it.", d.Noun, d.ids(extra))
}

func (d ListDiff[T]) ids(objects []T) string {
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = d.ID(object)
	}
	return strings.Join(ids, ", ")
}
