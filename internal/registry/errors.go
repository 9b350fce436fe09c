package registry

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// bearerToken matches a token that a registry echoes, and a token service's reply, which the library quotes if it finds no token there.
var bearerToken = regexp.MustCompile(`(?s)(\bBearer) [\w.~+/=-]{12,}|(bearer response:).*`)

// Error is a registry's refusal, or the failure to reach it. Its text holds no credential.
type Error struct {
	// Status is that of the refusal, or 0.
	Status int
	// IsFlys is set if the refusal is from Fly's registry.
	IsFlys bool
	// IsMissing is set if the registry itself says that it has no such repository or manifest.
	IsMissing bool
	text      string
	cause     error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.cause }

// IsDenied reports whether a registry refused the credentials, or wanted some.
func (e *Error) IsDenied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// IsTransient reports whether the same call may work later.
func (e *Error) IsTransient() bool {
	if e.Status != 0 {
		// A success that the library did not expect is from something on the way, and so may be the one that said a blob was there.
		return e.Status >= 500 || e.Status < 300 || hasCode(e.cause, transport.ManifestBlobUnknownErrorCode, transport.BlobUnknownErrorCode) || e.Status == http.StatusRequestTimeout || e.Status == http.StatusTooManyRequests
	}
	return !errors.As(e.cause, new(*tls.CertificateVerificationError)) && !errors.Is(e.cause, errPlainHTTP)
}

// ImageError reports an image or an archive that no retry can make usable.
type ImageError struct{ Reason string }

func (e *ImageError) Error() string { return e.Reason }

func unusable(format string, args ...any) error { return &ImageError{fmt.Sprintf(format, args...)} }

func (c *Client) classify(err error) error {
	if err == nil || errors.As(err, new(*ImageError)) {
		return err
	}
	var secrets []string
	for _, login := range append([]Login{{Username: flyUser, Password: c.options.Token.RegistryPassword()}}, c.options.Logins...) {
		secrets = append(secrets, login.Password, base64.StdEncoding.EncodeToString([]byte(login.Username+":"+login.Password)))
	}
	classified := &Error{text: fly.Printable(bearerToken.ReplaceAllString(err.Error(), "$1$2 [redacted]"), secrets), cause: err}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		classified.Status = refusal.StatusCode
		classified.IsFlys = refusal.Request != nil && (refusal.Request.URL.Host == c.options.Endpoint.Host || refusal.Request.URL.Host == c.options.TokenHost)
		classified.IsMissing = hasCode(err, transport.ManifestUnknownErrorCode, transport.NameUnknownErrorCode)
	}
	return classified
}

func hasCode(err error, codes ...transport.ErrorCode) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && slices.ContainsFunc(refusal.Errors, func(reason transport.Diagnostic) bool { return slices.Contains(codes, reason.Code) })
}

// retrying repeats work after a transient error, and also for a while after one that isEarly accepts.
func (c *Client) retrying(ctx context.Context, isEarly func(*Error) bool, work func() error) error {
	pauses, policy := c.options.Policy.NewBackoff(), c.options.Policy
	for started, retries := time.Now(), 0; ; {
		err := c.classify(work())
		failure, ok := errors.AsType[*Error](err)
		switch {
		case !ok:
			return err
		case ctx.Err() != nil:
			return &retry.WaitError{For: "the registry", LastSeen: err.Error(), Cause: ctx.Err()}
		case isEarly != nil && isEarly(failure) && time.Since(started) < policy.Windows.HiddenObject:
		case !failure.IsTransient():
			return err
		case retries == policy.MaxRetries:
			return fmt.Errorf("%w; gave up after %s", err, fly.Count(retries+1, "attempt"))
		default:
			retries++
		}
		if stop := fly.Sleep(ctx, pauses.NextBackOff()); stop != nil {
			return &retry.WaitError{For: "the registry", LastSeen: err.Error(), Outage: failure.IsTransient(), Cause: stop}
		}
	}
}
