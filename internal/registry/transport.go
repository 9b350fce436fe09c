package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

var (
	errStalled   = errors.New("the connection made no progress within request_timeout")
	errPlainHTTP = errors.New("plain HTTP is only for loopback, private-range, .internal and .flycast addresses")
)

// guard keeps credentials from any host that a redirect, an upload's location or a login's realm may name.
type guard struct {
	next       http.RoundTripper
	trusts     func(*url.URL) bool
	allowsHTTP func(*url.URL) bool
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "http" && !g.allowsHTTP(request.URL) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, errPlainHTTP
	}
	if !g.trusts(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Del("Authorization")
	}
	return g.next.RoundTrip(request)
}

// stallTransport ends a request that makes no progress for a time. A layer may take any time while its bytes flow.
type stallTransport struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (t stallTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	stalled := func() { cancel(fmt.Errorf("%s: %w (%s)", request.URL.Host, errStalled, t.timeout)) }
	sending := time.AfterFunc(t.timeout, stalled)
	defer sending.Stop()
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		// While the source is being read, any wait is the source's.
		request.Body = watchedBody{ReadCloser: request.Body, beforeRead: func() { sending.Stop() }, afterRead: func() { sending.Reset(t.timeout) }, onClose: func() {}}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	receiving := time.AfterFunc(t.timeout, stalled)
	receiving.Stop()
	response.Body = watchedBody{ReadCloser: response.Body, beforeRead: func() { receiving.Reset(t.timeout) }, afterRead: func() { receiving.Stop() }, onClose: func() { cancel(nil) }}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	beforeRead, afterRead, onClose func()
}

func (b watchedBody) Read(into []byte) (int, error) {
	b.beforeRead()
	defer b.afterRead()
	return b.ReadCloser.Read(into)
}

func (b watchedBody) Close() error {
	defer b.onClose()
	return b.ReadCloser.Close()
}
