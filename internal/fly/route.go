package fly

import (
	"context"
	"errors"
	"net"
)

// Route is a private network path to the Machines API, such as a tunnel.
type Route interface {
	// Open makes the route ready for use. It is called before every request, and does not count against
	// that request's timeout. If it fails, the call is not retried.
	Open(ctx context.Context) error
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// routeError reports that a route did not open. Opening a route makes API calls of its own. A "not
// found" or a lost reply from one of those must not be mistaken for the result of the call that was
// waiting for the route, which was never sent.
type routeError struct{ cause error }

func (e routeError) Error() string { return e.cause.Error() }

func (e routeError) Is(target error) bool { return errors.Is(e.cause, target) }

// As hides the APIError or TransportError of the route's own calls. The exception is a rejected token,
// which affects every call alike.
func (e routeError) As(target any) bool {
	switch target.(type) {
	case **APIError, **TransportError:
		if !IsDenied(e.cause) {
			return false
		}
	}
	return errors.As(e.cause, target)
}

type optionalKey struct{}

var errRouteClosed = errors.New("the tunnel is not open, and the call is not worth opening it")

// Optional marks calls that the caller can do without. They fail rather than open a route, which adds a peer at Fly.
func Optional(ctx context.Context) context.Context {
	return context.WithValue(ctx, optionalKey{}, true)
}
