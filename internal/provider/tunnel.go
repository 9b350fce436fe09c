package provider

import (
	"errors"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// newRoute changes the client's options so that Machines API calls go through the tunnel.
func (p *Provider) newRoute(options fly.Options, _ model, _ string) fly.Options {
	options.Unusable = errors.New("this build has no tunnel; remove useinternaltunnel to use the public endpoint")
	return options
}
