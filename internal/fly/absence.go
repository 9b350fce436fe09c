package fly

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrGone marks an object that is proven not to exist.
	ErrGone = errors.New("it does not exist")
	// ErrAppGone marks an object whose whole app does not exist. It is an ErrGone.
	ErrAppGone = fmt.Errorf("%w, nor does its app", ErrGone)
)

// ConfirmGone checks whether the error of a call proves that an object inside an app is gone. It returns
// ErrGone or ErrAppGone on proof of absence, and otherwise an error that must
// not remove anything from state. A 404 alone is no proof, since the token may
// have lost sight of the app, and Fly may answer 401 or 403 inside a deleted app.
func (c *Client) ConfirmGone(ctx context.Context, app string, err error) error {
	if !IsNotFound(err) && !IsDenied(err) {
		return err
	}
	_, appErr := c.GetApp(ctx, app)
	switch {
	case IsNotFound(appErr):
		return ErrAppGone
	case IsDenied(err):
		return err
	case appErr != nil:
		return appErr
	}
	return ErrGone
}

// ConfirmAppGone is ConfirmGone for the error of a list. A failed list says nothing
// about the objects that it would have held, so only a missing app is proof.
func (c *Client) ConfirmAppGone(ctx context.Context, app string, err error) error {
	if confirmed := c.ConfirmGone(ctx, app, err); errors.Is(confirmed, ErrAppGone) || !errors.Is(confirmed, ErrGone) {
		return confirmed
	}
	return err
}

// IgnoreGone returns nil for an ErrGone, because a delete of something that is gone has succeeded.
func IgnoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}
