package registry

import (
	"context"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// This file holds what a build needs, whose builder pulls and pushes by itself.

// PushName returns the reference to which a builder pushes an image.
func (c *Client) PushName(target Target) (name string, isPlainHTTP bool) {
	endpoint := c.options.Endpoint
	return endpoint.Host + "/" + target.App + ":" + target.Tag, endpoint.Scheme == "http"
}

// LoginForBuilder returns the login for a host, which is zero if there is none. Fly's
// registry gets the token, unless the user has a login for it, as for another app's base image.
func (c *Client) LoginForBuilder(address string, token fly.Token) Login {
	host, err := HostOf(address)
	if err != nil {
		return Login{}
	}
	if flys, _ := HostOf(c.options.Endpoint.Host); host != flys {
		login, _ := c.loginFor(host)
		return login
	}
	if login, exists := c.loginFor(fly.RegistryHost); exists {
		return login
	}
	return Login{Username: flyUser, Password: token.RegistryPassword()}
}

// AwaitRepository waits until an app's repository takes a push, which a new one may not for some minutes.
// Only a write shows that, so it pushes the empty JSON object, which the OCI specification has for such uses.
func (c *Client) AwaitRepository(ctx context.Context, app string) error {
	to, err := c.locate(ctx, fly.RegistryHost+"/"+app)
	if err != nil {
		return err
	}
	return c.retrying(ctx, c.patienceFor(app), func() error {
		return remote.WriteLayer(to.Context(), static.NewLayer([]byte("{}"), types.OCIConfigJSON), to.options...)
	})
}

// AwaitImage waits until an app's repository shows what a builder has pushed, and returns the digest of its linux/amd64 image.
func (c *Client) AwaitImage(ctx context.Context, app, pushed string) (digest string, err error) {
	source, err := c.locate(ctx, Ref(app, pushed))
	if err != nil {
		return "", err
	}
	// The repository has taken a push, so it is past the long wait of a new one.
	patience := func(failure *Error) time.Duration {
		if failure.IsAbsent() {
			return c.options.Policy.Windows.HiddenObject
		}
		return 0
	}
	err = c.retrying(ctx, patience, func() error {
		_, digest, err = fetch(source)
		return err
	})
	return digest, err
}
