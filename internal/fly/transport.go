package fly

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
)

const maxReplyBytes = 64 << 20

var (
	errReplyTooLarge = errors.New("the reply is larger than 64 MiB")
	errNoAnswer      = errors.New("no answer")
)

// attempt sends a call once, under its own deadline.
func (c *Client) attempt(ctx context.Context, call call, path string) error {
	limit := c.options.RequestTimeout + call.holdOpen
	var connected atomic.Bool
	attemptCtx, cancel := attemptContext(ctx, call, &connected)
	defer cancel()
	attemptCtx, stopTimer := context.WithTimeoutCause(attemptCtx, limit, errNoAnswer)
	defer stopTimer()

	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := c.newRequest(httptrace.WithClientTrace(attemptCtx, trace), call, path)
	if err != nil {
		return err
	}

	record := Attempt{Method: call.method, Path: request.URL.Path}
	started := time.Now()
	err = c.exchange(request, call, path, &record)
	if _, refused := errors.AsType[*APIError](err); err != nil && !refused {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
		switch cause := context.Cause(attemptCtx); {
		case errors.Is(cause, errNoAnswer):
			err = fmt.Errorf("%s did not answer within %s", request.URL.Host, limit)
		case cause != nil:
			err = attemptCtx.Err()
		case errors.Is(err, context.DeadlineExceeded) && !connected.Load():
			// The dial timeout must not be mistaken for the operation's deadline.
			err = fmt.Errorf("no connection to %s within %s", request.URL.Host, DialTimeout)
		}
		err = &TransportError{Call: call.describe(path), Sent: connected.Load(), Err: redactError(err, c.secretsOf(call))}
	}
	if c.options.Log != nil {
		record.Took, record.Err = time.Since(started), err
		c.options.Log(ctx, record)
	}
	return err
}

// attemptContext returns the context for one attempt. An at-most-once call that has been sent, such as
// a create, is allowed to finish after Ctrl-C, because its reply is the most reliable way to learn
// what now exists. The deadline of ctx still applies.
func attemptContext(ctx context.Context, call call, connected *atomic.Bool) (context.Context, context.CancelFunc) {
	if !call.atMostOnce || call.holdOpen > 0 {
		return ctx, func() {}
	}
	detached, stopTimer := context.WithoutCancel(ctx), func() {}
	if deadline, ok := ctx.Deadline(); ok {
		detached, stopTimer = context.WithDeadline(detached, deadline)
	}
	detached, cancel := context.WithCancel(detached)
	stopWatching := context.AfterFunc(ctx, func() {
		if !connected.Load() && errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return detached, func() {
		stopWatching()
		cancel()
		stopTimer()
	}
}

func (c *Client) secretsOf(call call) []string {
	return slices.Concat(call.secrets, c.options.Token.parts())
}

func (c *Client) newRequest(ctx context.Context, call call, path string) (*http.Request, error) {
	address := call.api.baseURL.String() + path
	if len(call.query) > 0 {
		address += "?" + call.query.Encode()
	}
	var body io.Reader
	if call.body != nil {
		encoded, err := json.Marshal(call.body)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", call.describe(path), err)
		}
		body = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, call.method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", call.api.authorization(c.options.Token))
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", c.options.UserAgent)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if call.nonce != "" {
		request.Header.Set("fly-machine-lease-nonce", call.nonce)
	}
	return request, nil
}

func (c *Client) exchange(request *http.Request, call call, path string, record *Attempt) error {
	response, err := call.api.connections.send(call, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	secrets := c.secretsOf(call)
	record.Status, record.RequestID = response.StatusCode, Printable(response.Header.Get("fly-request-id"), secrets)

	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxReplyBytes:
		return errReplyTooLarge
	case isCorruptErrorReply(response.StatusCode, body):
		return fmt.Errorf("the reply, with HTTP %d, is broken JSON", response.StatusCode)
	case response.StatusCode/100 != 2:
		apiErr := call.api.parseError(response.StatusCode, body, secrets)
		apiErr.Call, apiErr.RequestID = call.describe(path), record.RequestID
		apiErr.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
		return apiErr
	case call.read != nil:
		return call.read(reply{body: body, nextCursor: response.Header.Get("fly-next-cursor"), requestID: record.RequestID})
	case len(bytes.TrimSpace(body)) > 0 && !json.Valid(body):
		// A 200 from something other than Fly must not count as a successful write.
		return errors.New("the reply is not JSON")
	}
	return nil
}

// isCorruptErrorReply reports whether a 4xx reply has broken JSON where its body is needed to classify
// it. Judged by its status alone, it would not be retried, although the real error might be temporary.
func isCorruptErrorReply(status int, body []byte) bool {
	statusIsEnough := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	return status/100 == 4 && !statusIsEnough && bytes.HasPrefix(body, []byte("{")) && !json.Valid(body)
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(header); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}
