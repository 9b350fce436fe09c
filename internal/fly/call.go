package fly

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// call describes one API operation, which may take several HTTP requests if it is retried.
type call struct {
	api    *api
	method string
	// route is the path, with a %s for each of args. The rate limiter also uses it to identify the action.
	route string
	args  []string
	query url.Values
	body  any // marshalled to JSON
	nonce string
	// atMostOnce marks a call that must not be repeated if it may have taken effect.
	atMostOnce bool
	// awaitReady is called right before each try. It may be nil.
	awaitReady func(context.Context) error
	// holdOpen is how long the server may deliberately keep the request open, as in a long poll.
	holdOpen time.Duration
	// secrets are redacted from any text that the server returns.
	secrets []string
	// operation names a GraphQL call. It is empty for REST.
	operation string
	// read decodes the body of a 2xx reply. It is nil if the caller does not need the body.
	read func(reply) error
}

type reply struct {
	body       []byte
	nextCursor string
	requestID  string
}

func (c call) path() (string, error) {
	path := c.route
	for _, arg := range c.args {
		// These values would address the parent path: a DELETE of the machine "" would delete all machines.
		if arg == "" || arg == "." || arg == ".." {
			return "", fmt.Errorf("%q is not a name or ID that Fly could know (%s)", arg, c.describe(strings.ReplaceAll(c.route, "%s", "*")))
		}
		before, after, _ := strings.Cut(path, "%s")
		path = before + url.PathEscape(arg) + after
	}
	return path, nil
}

func (c call) describe(path string) string { return c.api.describe(c, path) }

// validator is implemented by reply types that can check that their required fields are present.
type validator interface{ valid() bool }

var errIncompleteReply = errors.New("the reply lacks the fields that Fly always sends")

// into returns a function that decodes a reply into target. Each attempt decodes into a new value, so
// that a failed attempt leaves no partial data in target.
func into[T any](target *T) func(reply) error {
	return func(r reply) error {
		var value *T
		if json.Unmarshal(r.body, &value) != nil {
			// The decoder's error is dropped, because it can quote the body.
			return errors.New("the reply is not the JSON that was expected")
		}
		if value == nil {
			value = new(T)
		}
		if checked, ok := any(value).(validator); ok && !checked.valid() {
			return errIncompleteReply
		}
		*target = *value
		return nil
	}
}
