package fly

import (
	"context"
	"errors"
	"fmt"
)

var (
	// ErrGone reports that an object is confirmed not to exist.
	ErrGone = errors.New("it does not exist")
	// ErrAppGone reports that an object's app does not exist either. It wraps ErrGone.
	ErrAppGone = fmt.Errorf("%w, nor does its app", ErrGone)
)

// ConfirmGone checks whether the error of a call proves that an object inside an app is gone. If so it
// returns ErrGone or ErrAppGone. Any other error that it returns must not remove anything from state.
// It reads the app to decide, because a 404 can also mean that the token has lost access to the app,
// and because Fly may answer 401 or 403 inside a deleted app.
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
	case appErr == nil && IsAppNotFound(err):
		return err // The app is new, and this route has not heard of it yet.
	case appErr != nil:
		return appErr
	}
	return ErrGone
}

// ConfirmAppGone is like ConfirmGone, for the error of a list call. A failed list says nothing about
// the objects in it, so they count as gone only if the app is gone.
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
