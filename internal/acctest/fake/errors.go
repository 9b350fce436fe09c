package fake

import (
	"io"
	"net/http"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Errors as the client returns them.
var (
	ErrNotFound        = Status(http.StatusNotFound, "not found")
	ErrUnauthenticated = Status(http.StatusUnauthorized, "invalid token")
	ErrForbidden       = Status(http.StatusForbidden, "forbidden")
	ErrBusy            = Status(http.StatusPreconditionFailed, "another operation is in progress")
	ErrUnavailable     = Status(http.StatusServiceUnavailable, "service unavailable")

	// ErrRefused is a refusal that the provider gives no special meaning.
	ErrRefused       = Refusal("the request is invalid")
	ErrNameTaken     = Refusal("name has already been taken")
	ErrImageUnknown  = Refusal("failed to get manifest nginx:0")
	ErrMachineLimit  = Refusal("your organization has reached its machine limit")
	ErrHostFull      = Refusal("could not reserve resource for machine")
	ErrRegionFull    = Refusal("no capacity available in ams")
	ErrRegionUnknown = Refusal("region amsterdam not found")
	ErrVolumeInUse   = Refusal("volume is currently bound to a machine")
	// ErrMentionsRegion contains the word "region", but the region's code is not at fault.
	ErrMentionsRegion = Refusal("machine region cannot be changed")

	// ErrReplyLost is for a request that was sent, and so may have taken effect.
	ErrReplyLost error = &fly.TransportError{Call: "POST /v1/test", Sent: true, Err: io.ErrUnexpectedEOF}
	// ErrNotSent is for a request that is known not to have left.
	ErrNotSent error = &fly.TransportError{Call: "POST /v1/test", Err: io.ErrClosedPipe}
)

// Status returns Fly's answer to a write, with an HTTP status and a message.
func Status(status int, message string) error {
	return &fly.APIError{Call: "POST /v1/test", Status: status, Message: message, FromFly: true}
}

// Refusal returns Fly's refusal of a write, which only its message tells from other refusals.
func Refusal(message string) error { return Status(http.StatusUnprocessableEntity, message) }
