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
	"strings"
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
	// IsMissing is set if the registry itself says that it has no such image. It is never set beside UnknownApp.
	IsMissing bool
	// UnknownApp is the app whose repository Fly's registry says that it does not know. That proves
	// nothing, because it says the same of a wrong name, of a new app, and to a token that has lapsed.
	UnknownApp string
	// AppErr tells those apart. It is the Machines API's error for a read of UnknownApp, and nil if the app exists.
	AppErr error
	text   string
	cause  error
}

func (e *Error) Error() string {
	switch {
	case e.UnknownApp == "":
		return e.text
	case e.AppErr == nil:
		return e.text + ", although the app exists"
	}
	return e.text + "; reading the app: " + e.AppErr.Error()
}

func (e *Error) Unwrap() []error {
	if e.AppErr == nil {
		return []error{e.cause}
	}
	return []error{e.cause, e.AppErr}
}

// IsDenied reports whether a registry refused the credentials, or wanted some.
func (e *Error) IsDenied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// IsAbsent reports whether the registry shows no such image, or no such repository. The second is no proof that an image is gone.
func (e *Error) IsAbsent() bool { return e.IsMissing || e.UnknownApp != "" }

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

func (c *Client) classify(ctx context.Context, err error) error {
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
		if classified.IsFlys && hasCode(err, transport.NameUnknownErrorCode) {
			classified.IsMissing = false
			classified.UnknownApp, _, _ = strings.Cut(strings.TrimPrefix(refusal.Request.URL.Path, "/v2/"), "/")
			_, classified.AppErr = c.options.Apps.GetApp(ctx, classified.UnknownApp)
		}
	}
	return classified
}

func hasCode(err error, codes ...transport.ErrorCode) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && slices.ContainsFunc(refusal.Errors, func(reason transport.Diagnostic) bool { return slices.Contains(codes, reason.Code) })
}

// retrying repeats work after a transient error, and after another for as long as patience gives for it.
func (c *Client) retrying(ctx context.Context, patience func(*Error) time.Duration, work func() error) error {
	pauses, policy := c.options.Policy.NewBackoff(), c.options.Policy
	for started, retries := time.Now(), 0; ; {
		err := c.classify(ctx, work())
		failure, ok := errors.AsType[*Error](err)
		switch {
		case !ok:
			return err
		case ctx.Err() != nil:
			return &retry.WaitError{For: "the registry", LastSeen: err.Error(), Cause: ctx.Err()}
		case patience != nil && time.Since(started) < patience(failure):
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
