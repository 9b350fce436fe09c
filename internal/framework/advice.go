package framework

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// MovedAdvice is for a plan that destroys an object under one resource and creates it under another.
const MovedAdvice = "If you renamed the resource, add a moved block with its old address as from and its new address as to, and Terraform keeps the object."

// tokenAdvice returns what to try after an error that the token or its organization caused, or "".
func tokenAdvice(err error) string {
	apiErr, refused := errors.AsType[*fly.APIError](err)
	switch {
	case errors.Is(err, fly.ErrUnknownOrg):
		return "Set org to one of the slugs that `fly orgs list` shows, or use a token of that organization."
	case fly.MessageContains(err, "organization not found", "could not find organization"):
		return "Check org against `fly orgs list`. The token may belong to another organization, or to one app."
	case fly.IsUnauthenticated(err):
		return "Fly does not accept the token: it is expired, revoked or incomplete. Make one with `fly tokens create org`, " +
			"and set it as FLY_API_TOKEN or fly_api_token."
	case fly.IsDenied(err) && refused && strings.HasPrefix(apiErr.Call, http.MethodGet):
		return "The token may not do this, although it is only a read. It may belong to another organization or app, or come from " +
			"`fly auth token`, which expires within the hour. `fly tokens create org` makes one that can."
	case fly.IsDenied(err):
		return "The token may not do this. It may be read-only, belong to another organization or app, or come from " +
			"`fly auth token`, which expires within the hour. `fly tokens create org` makes one that can."
	}
	return ""
}

// generalAdvice returns what to try after the other errors that any call can return, or "".
func generalAdvice(err error) string {
	wait, waited := errors.AsType[*retry.WaitError](err)
	apiErr, refused := errors.AsType[*fly.APIError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return ""
	case fly.IsNotFound(err) && fly.MessageContains(err, "app"):
		return "Check the app's name. If this configuration creates the app, refer to it as fly_app.NAME.name so that it comes first."
	case fly.HasStatus(err, http.StatusTooManyRequests):
		return "The timeout ran out while Fly was limiting the rate of requests. Apply again, or raise this resource's timeouts."
	case fly.IsTransient(err), waited && wait.Outage:
		return "Check the network, the provider's endpoints and https://status.flyio.net, then run Terraform again."
	case refused && !apiErr.FromFly:
		return "That answer is not from Fly's API. Check fly_http_endpoint, fly_graphql_endpoint and any proxy."
	case errors.Is(err, context.DeadlineExceeded) && waited:
		return "If it only needs longer, raise this resource's timeouts."
	case errors.Is(err, context.DeadlineExceeded):
		return "The time in this resource's timeouts ran out."
	case errors.Is(err, ErrConfigUnknown):
		return "Apply what it depends on first, with -target, or give a data source a depends_on for it."
	}
	return ""
}
