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

// Confirm weighs the error of a call on something inside an app. It returns
// ErrGone or ErrAppGone on proof of absence, and otherwise an error that must
// not remove anything from state. A 404 alone is no proof, since the token may
// have lost sight of the app, and Fly may answer 401 or 403 inside a deleted app.
func (c *Client) Confirm(ctx context.Context, app string, err error) error {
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

// ConfirmList is Confirm for a list. A list that fails says nothing of what it
// would have held, so only a missing app is proof.
func (c *Client) ConfirmList(ctx context.Context, app string, err error) error {
	if confirmed := c.Confirm(ctx, app, err); errors.Is(confirmed, ErrAppGone) || !errors.Is(confirmed, ErrGone) {
		return confirmed
	}
	return err
}

// IgnoreGone turns proof of absence into success, as a delete wants.
func IgnoreGone(err error) error {
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}
