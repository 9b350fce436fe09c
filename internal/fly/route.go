package fly

import (
	"context"
	"errors"
	"net"
)

// Route is a private way to the Machines API, such as a tunnel.
type Route interface {
	// Open readies the route. It is called before every request, outside that
	// request's own deadline, and its error is final.
	Open(ctx context.Context) error
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// routeError is a route that did not open. Opening makes API calls of its own,
// whose "not found" or lost reply must not pass for that of the call that never left.
type routeError struct{ cause error }

func (e routeError) Error() string { return e.cause.Error() }

func (e routeError) Is(target error) bool { return errors.Is(e.cause, target) }

// As hides those calls' failures, except a refused token, which is the same for every call.
func (e routeError) As(target any) bool {
	switch target.(type) {
	case **APIError, **TransportError:
		if !IsDenied(e.cause) {
			return false
		}
	}
	return errors.As(e.cause, target)
}
