package emulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// A reply is an HTTP answer, fully encoded while the lock was held.
type reply struct {
	status int
	header http.Header
	body   []byte
	// cutOff is set if the connection breaks halfway through the body.
	cutOff bool
	// keepsLength is set for the reply to a HEAD, whose header has the length of a body that it lacks.
	keepsLength bool
	// await is set by a long poll, and returns the real reply. It runs without the lock.
	await func(context.Context) reply
}

// fullHeader adds the headers that every reply has to the reply's own, and returns them.
func (r reply) fullHeader() http.Header {
	header := r.header
	if header == nil {
		header = http.Header{}
	}
	header["Fly-Request-Id"] = []string{newULID(time.Now()) + "-" + nearestRegion}
	if !r.keepsLength {
		header["Content-Length"] = []string{strconv.Itoa(len(r.body))}
	}
	return header
}

// sentBody returns the part of the body that reaches the client.
func (r reply) sentBody() []byte { return either(r.cutOff, r.body, r.body[:len(r.body)/2]) }

func jsonReply[T any](status int, body T) reply {
	return reply{status: status, header: http.Header{"Content-Type": {"application/json; charset=utf-8"}}, body: encode(body)}
}

func textReply(status int, contentType, body string) reply {
	return reply{status: status, header: http.Header{"Content-Type": {contentType}}, body: []byte(body)}
}

type acknowledgement struct {
	OK bool `json:"ok"`
}

func okReply() reply { return jsonReply(http.StatusOK, acknowledgement{OK: true}) }

// encode marshals one of the emulator's own types, which cannot fail.
func encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("emulator: encoding %T: %v", value, err))
	}
	return encoded
}

// An apiError is an error as Fly's REST API returns it.
type apiError struct {
	status int
	Text   string `json:"error"`
	Code   string `json:"status,omitempty"`
}

func (r *apiError) Error() string { return r.Text }

func newAPIError(status int, format string, args ...any) error {
	return &apiError{status: status, Text: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return newAPIError(http.StatusBadRequest, "invalid_argument: "+format, args...)
}

func failedPrecondition(format string, args ...any) error {
	return newAPIError(http.StatusPreconditionFailed, "failed_precondition: "+format, args...)
}

func notFound(what string) error { return newAPIError(http.StatusNotFound, "%s not found", what) }

func forbidden() error { return newAPIError(http.StatusForbidden, "unauthorized") }

func unauthenticated() error {
	return newAPIError(http.StatusUnauthorized, "invalid authentication")
}

func errorReply(err error) reply {
	var held *leaseConflict
	if errors.As(err, &held) {
		return jsonReply(held.status, held)
	}
	refused := &apiError{status: http.StatusInternalServerError, Text: err.Error()}
	errors.As(err, &refused)
	return jsonReply(refused.status, refused)
}
