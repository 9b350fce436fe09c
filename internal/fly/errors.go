package fly

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// ErrHostUnreachable marks a machine or volume that cannot be changed because its host does not answer.
var ErrHostUnreachable = errors.New("its host is unreachable")

// ExistsError reports that a create found an object of the same name, which it did not make.
type ExistsError struct {
	What     string
	ImportID string
}

func (e *ExistsError) Error() string {
	return e.What + " already exists, and is not in this resource's state"
}

// APIError is an error response from Fly, or from a proxy in front of it.
type APIError struct {
	Call      string // method and path, or the GraphQL operation
	Status    int
	Code      string
	Message   string
	RequestID string
	// FromFly is false when the body was not Fly's JSON, as with a proxy's error page.
	FromFly bool

	retryAfter time.Duration
}

func (e *APIError) Error() string {
	details := fmt.Sprintf("%s, HTTP %d", e.Call, e.Status)
	if e.Code != "" {
		details += ", code " + e.Code
	}
	if e.RequestID != "" {
		details += ", fly-request-id " + e.RequestID
	}
	return fmt.Sprintf("%s (%s)", e.Message, details)
}

// TransportError is a call that got no usable reply.
type TransportError struct {
	Call string
	// Sent is false if the request is known not to have been sent.
	Sent bool
	Err  error
}

func (e *TransportError) Error() string {
	return fmt.Sprintf("no usable reply to %s: %v", e.Call, e.Err)
}

func (e *TransportError) Unwrap() error { return e.Err }

func parseAPIError(status int, body []byte, secrets []string) *APIError {
	var reply struct {
		Error   string          `json:"error"`
		Message string          `json:"message"`
		Status  json.RawMessage `json:"status"`
	}
	apiErr := &APIError{Status: status}
	text := strings.TrimSpace(string(body))
	if json.Unmarshal(body, &reply) == nil && (reply.Error != "" || reply.Message != "") {
		text = cmp.Or(reply.Message, reply.Error)
		var code string
		isText := json.Unmarshal(reply.Status, &code) == nil
		// API gateways answer with only a message. Fly's lease errors also have a status.
		apiErr.FromFly = reply.Error != "" || code == "error"
		if isText && code != "error" && code != "unknown" {
			apiErr.Code = Printable(code, secrets)
		}
	} else if strings.HasPrefix(text, "<") {
		text = ""
	}
	apiErr.Message = cmp.Or(Printable(text, secrets), http.StatusText(status), "unexpected reply")
	return apiErr
}

func matches(err error, test func(*APIError) bool) bool {
	apiErr, ok := errors.AsType[*APIError](err)
	return ok && test(apiErr)
}

// HasStatus reports whether err is an APIError with the given HTTP status.
func HasStatus(err error, status int) bool {
	return matches(err, func(e *APIError) bool { return e.Status == status })
}

// MessageContains reports whether err is an APIError whose message contains one of the lower-case
// phrases. It is needed because many of Fly's errors have no code.
func MessageContains(err error, phrases ...string) bool {
	return matches(err, func(e *APIError) bool {
		message := strings.ToLower(e.Message)
		for _, phrase := range phrases {
			if strings.Contains(message, phrase) {
				return true
			}
		}
		return false
	})
}

func hasCode(err error, code string) bool {
	return matches(err, func(e *APIError) bool { return e.Code == code })
}

// IsNotFound reports whether err is a "not found" from Fly itself. A 404 from a proxy does not count.
func IsNotFound(err error) bool {
	return matches(err, func(e *APIError) bool {
		return e.FromFly && (e.Status == http.StatusNotFound || e.Code == "NOT_FOUND" || strings.HasPrefix(e.Message, "Could not find AddOn")) // That one may have no code.
	})
}

// IsUnauthenticated reports whether err means that Fly does not accept the token at all.
func IsUnauthenticated(err error) bool {
	return HasStatus(err, http.StatusUnauthorized) || hasCode(err, "UNAUTHORIZED") && MessageContains(err, "must be authenticated")
}

// IsDenied reports whether err means that the token is invalid or lacks permission.
func IsDenied(err error) bool {
	return IsUnauthenticated(err) || HasStatus(err, http.StatusForbidden) ||
		hasCode(err, "UNAUTHORIZED") || MessageContains(err, "not authorized to access")
}

// IsNameTaken reports whether err means that the name of an app, machine, certificate, peer or add-on is in use.
func IsNameTaken(err error) bool {
	return hasCode(err, "name_taken") ||
		MessageContains(err, "already been taken", "unique machine name violation", "already exists", "unavailable for creation")
}

// IsTermsNotAgreed reports whether err means that the organization must first agree to the terms of an add-on's partner.
func IsTermsNotAgreed(err error) bool { return MessageContains(err, "terms", "tos ") }

// IsRegionFull reports whether err means that the region has no capacity for the machine or volume.
func IsRegionFull(err error) bool {
	return hasCode(err, "insufficient_capacity") || MessageContains(err, "no capacity")
}

// IsRegionInvalid reports whether err means that the region does not exist or is retired.
func IsRegionInvalid(err error) bool {
	return !IsTransient(err) && MessageContains(err, "region") && MessageContains(err, "not found", "deprecated", "invalid region", "unknown region")
}

// IsVolumeInOtherRegion reports whether err means that a machine was requested outside its volume's region.
func IsVolumeInOtherRegion(err error) bool {
	return MessageContains(err, "region") && MessageContains(err, "volume vol_")
}

// IsMachineLimit reports whether err means that the organization has reached its machine limit.
func IsMachineLimit(err error) bool {
	return MessageContains(err, "machine limit", "maximum number of machines")
}

// IsHostFull reports whether err means that the host of a machine, or of its volume, has no capacity.
func IsHostFull(err error) bool {
	return hasCode(err, "volume_placement_capacity") || MessageContains(err, "could not reserve resource",
		"available to fulfill request", "insufficient resources to create new machine", "deploys to this host are temporarily disabled")
}

// IsImageUnknown reports whether err means that Fly cannot find the image. That also happens briefly
// after an image is pushed.
func IsImageUnknown(err error) bool {
	return MessageContains(err, "manifest_unknown", "failed to get manifest")
}

// IsAppNotFound reports a 404 that is about the app, and not about the object inside it that the call named.
func IsAppNotFound(err error) bool { return IsNotFound(err) && MessageContains(err, "app not found") }

// IsAppUnknownToGraphQL reports GraphQL's answer for an app that is missing, hidden or very new. It may have no code.
func IsAppUnknownToGraphQL(err error) bool { return MessageContains(err, "could not find app") }

// isMachineIDRejected reports a refusal that Fly has been seen to give, in passing, for a machine that exists.
func isMachineIDRejected(err error) bool {
	return HasStatus(err, http.StatusBadRequest) && MessageContains(err, "invalid machine id")
}

// isUpdateInProgress reports a refusal that ends by itself, once Fly has finished an update of the machine.
func isUpdateInProgress(err error) bool { return MessageContains(err, "concurrent update in progress") }

// IsLeaseHeld reports whether err means that the machine's lease is already held.
func IsLeaseHeld(err error) bool { return MessageContains(err, "lease currently held") }

// IsVolumeNeverMounted reports whether err means that a volume has no snapshot to take, because no machine has mounted it.
func IsVolumeNeverMounted(err error) bool { return MessageContains(err, "uninitialized volume") }

// IsVolumeInUse reports whether err means that the volume is attached to a machine, or was a moment ago.
func IsVolumeInUse(err error) bool {
	return MessageContains(err, "volume is currently bound", "volume already claimed")
}

// IsWrongState reports whether err means that the object's current state does not allow the call.
func IsWrongState(err error) bool {
	return (HasStatus(err, http.StatusPreconditionFailed) || HasStatus(err, http.StatusConflict)) &&
		!IsHostFull(err) && !IsRegionFull(err)
}

// MayHaveHappened reports whether the call that failed with err may still have taken effect.
func MayHaveHappened(err error) bool {
	if transportErr, ok := errors.AsType[*TransportError](err); ok {
		return transportErr.Sent
	}
	return isServerFault(err) || MessageContains(err, "outcome may be unknown")
}

// IsTransient reports whether err is a network failure, a server error or a rate limit, as opposed to
// a problem with the request.
func IsTransient(err error) bool {
	_, noReply := errors.AsType[*TransportError](err)
	return noReply || isServerFault(err) || HasStatus(err, http.StatusTooManyRequests)
}

func isServerFault(err error) bool {
	return !IsRegionFull(err) && !IsHostFull(err) && matches(err, func(e *APIError) bool {
		switch e.Code {
		case "MAINTENANCE", "SERVER_ERROR", "INTERNAL_SERVER_ERROR", "SERVICE_UNAVAILABLE":
			return true
		}
		return e.Status == http.StatusRequestTimeout || e.Status >= http.StatusInternalServerError
	})
}
