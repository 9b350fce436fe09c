package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// anonymous describes the create of an object with no unique name or tag. After
// a lost reply, only the difference between two lists can tell what was made.
type anonymous[T any] struct {
	app, kind string
	list      func(context.Context) ([]T, error)
	id        func(T) string
	// requested reports whether an object has every field that was asked for.
	requested func(T) bool
	// admit may refuse the create after seeing what is there.
	admit func(before []T) error
	send  func() (T, error)
}

// Created is a new object, with what the user should know about how it was made.
type Created[T any] struct {
	Object  T
	Warning string
}

func (a anonymous[T]) create(ctx context.Context, d *Deployer) (created Created[T], err error) {
	release, err := d.turns.get(a.app, a.kind).take(ctx)
	if err != nil {
		return created, err
	}
	defer release()

	var before []T
	err = d.insist(ctx, d.whileAppIsNew, func() (err error) {
		before, err = a.list(ctx)
		return err
	})
	if err == nil && a.admit != nil {
		err = a.admit(before)
	}
	if err != nil {
		return created, err
	}

	sends := 0
	object, recovered, err := onceOnly[T]{
		window: 3 * d.timing.Settle,
		send: func() (T, error) {
			sends++
			return a.send()
		},
		find: func(ctx context.Context) (object T, found bool, err error) {
			fresh, err := a.newSince(ctx, before)
			if len(fresh) > 1 {
				err = fmt.Errorf("any of %s may be it; import the right one and delete the others, unless they are another run's", a.names(fresh))
			}
			if err != nil || len(fresh) == 0 {
				return object, false, err
			}
			return fresh[0], true, nil
		},
	}.run(ctx, d)
	created.Object = object
	if recovered {
		created.Warning = fmt.Sprintf("Fly's reply to the create was lost. The %s %s is the only new one that matches the request, so it was taken as the result.", a.kind, a.id(object))
	} else if err == nil && sends > 1 {
		created.Warning = a.lateArrivals(ctx, append(before, object))
	}
	return created, err
}

func (a anonymous[T]) newSince(ctx context.Context, known []T) ([]T, error) {
	now, err := a.list(ctx)
	return slices.DeleteFunc(now, func(object T) bool {
		return !a.requested(object) || slices.ContainsFunc(known, func(old T) bool { return a.id(old) == a.id(object) })
	}), err
}

// lateArrivals names what an earlier try may have made after it was given up for lost.
func (a anonymous[T]) lateArrivals(ctx context.Context, known []T) string {
	ctx, cancel := fly.Linger(ctx, tidyGrace)
	defer cancel()
	extra, err := a.newSince(ctx, known)
	if err != nil || len(extra) == 0 {
		return ""
	}
	return fmt.Sprintf("The create was sent more than once, and another such %s has appeared: %s. Delete it unless another run made it.", a.kind, a.names(extra))
}

func (a anonymous[T]) names(objects []T) string {
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = a.id(object)
	}
	return strings.Join(ids, ", ")
}
