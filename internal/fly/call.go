package fly

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// call is one API operation, however many tries it takes.
type call struct {
	api    *api
	method string
	// route is the path with a %s for each of args. It also names the action for pacing.
	route string
	args  []string
	query url.Values
	body  any // marshalled to JSON
	nonce string
	// atMostOnce marks a call that must not be repeated if it may have taken effect.
	atMostOnce bool
	// holdOpen is how long the server may keep the request open on purpose.
	holdOpen time.Duration
	// secrets are blanked from any text that comes back.
	secrets []string
	// operation names a GraphQL call. It is empty for REST.
	operation string
	// read takes the body of a 2xx reply. It is nil when the body says nothing.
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
		// These would address the parent: a DELETE of the machine "" would be a DELETE of all machines.
		if arg == "" || arg == "." || arg == ".." {
			return "", fmt.Errorf("%q is not a name or ID that Fly could know (%s)", arg, c.describe(strings.ReplaceAll(c.route, "%s", "*")))
		}
		before, after, _ := strings.Cut(path, "%s")
		path = before + url.PathEscape(arg) + after
	}
	return path, nil
}

func (c call) describe(path string) string { return c.api.describe(c, path) }

// validator is a reply that can tell a real answer from JSON that merely parses.
type validator interface{ valid() bool }

var errIncompleteReply = errors.New("the reply lacks the fields that Fly always sends")

// into decodes a reply afresh on each try, so a half-read one leaves nothing behind.
func into[T any](target *T) func(reply) error {
	return func(r reply) error {
		var value *T
		if json.Unmarshal(r.body, &value) != nil {
			// The decoder's own error can quote the body.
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
