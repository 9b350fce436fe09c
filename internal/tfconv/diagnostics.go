package tfconv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Failed reports err, if there is one, with what to try. doing completes "Cannot ...".
func Failed(diags *diag.Diagnostics, doing string, err error, notes ...string) bool {
	if err != nil {
		diags.AddError("Cannot "+doing, Explain(err, notes...))
	}
	return err != nil
}

// Explain words an error for the person at the terminal.
func Explain(err error, notes ...string) string {
	paragraphs := []string{sentence(err.Error())}
	if advice := adviceFor(err); advice != "" {
		paragraphs = append(paragraphs, advice)
	}
	return strings.Join(append(paragraphs, notes...), "\n\n")
}

// CreateFailed is Failed for a create. When the object is somebody else's, it
// gives the block that imports it.
func (r *Resource) CreateFailed(diags *diag.Diagnostics, what string, err error) bool {
	if exists, ok := errors.AsType[*deploy.ExistsError](err); ok {
		return Failed(diags, "create "+what, err, fmt.Sprintf(
			"If it is the one that you mean, as after a run that was killed, import it with this resource's address:\n\n"+
				"  import {\n    to = %s.NAME\n    id = %q\n  }", r.TypeName, exists.ImportID))
	}
	if errors.Is(err, deploy.ErrInDoubt) {
		return Failed(diags, "create "+what, err, "Before the next apply, look for it with flyctl, and import it if it is there.")
	}
	return Failed(diags, "create "+what, err)
}

// ReadEnded handles the error of a refresh, and reports whether there was one.
// Only proof of absence removes the object from state.
func ReadEnded(ctx context.Context, resp *resource.ReadResponse, what string, err error) bool {
	switch {
	case errors.Is(err, fly.ErrGone):
		resp.State.RemoveResource(ctx)
	case errors.Is(err, ErrConfigUnknown):
		resp.Diagnostics.AddWarning("Fly resources were not refreshed", sentence(err.Error())+" The plan rests on the last known state.")
	default:
		Failed(&resp.Diagnostics, "read "+what, err, "It stays in state as it was.")
	}
	return err != nil
}

func sentence(text string) string {
	if text == "" {
		return text
	}
	// An identifier such as fly_api_token keeps its case.
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "_:") && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func adviceFor(err error) string {
	wait, waited := errors.AsType[*deploy.WaitError](err)
	_, noReply := errors.AsType[*fly.TransportError](err)
	apiErr, refused := errors.AsType[*fly.APIError](err)
	switch {
	case errors.Is(err, fly.ErrUnknownOrg):
		return "Set org to one of the slugs that `fly orgs list` shows, or use a token of that organization."
	case fly.IsUnauthenticated(err):
		return "Fly does not accept the token: it is expired, revoked or incomplete. Make one with `fly tokens create org`, " +
			"and set it as FLY_API_TOKEN or fly_api_token."
	case fly.IsDenied(err) && refused && strings.HasPrefix(apiErr.Call, http.MethodGet):
		return "The token may not do this, which is only a read. It may belong to another organization or app, or come from " +
			"`fly auth token`, which expires within the hour. `fly tokens create org` makes one that can."
	case fly.IsDenied(err):
		return "The token may not do this. It may be read-only, belong to another organization or app, or come from " +
			"`fly auth token`, which expires within the hour. `fly tokens create org` makes one that can."
	case errors.Is(err, deploy.ErrHostUnreachable):
		return "Apply again when https://status.flyio.net shows the host is back. A machine without a volume moves to another host " +
			"with `terraform apply -replace`; a volume's data can be restored to a new one with snapshot_id."
	case fly.IsRegionFull(err):
		return `The region has no room for this now. Try again later, or choose a smaller size, another region, or for a machine a list such as "iad,ord".`
	case fly.IsHostFull(err):
		return "The host has no room for this now. Try again later, or choose a smaller size. A machine without a volume moves to " +
			"another host with `terraform apply -replace`; for one with a volume, fork the volume with source_volume_id and compute."
	case fly.IsImageUnknown(err):
		return "Check the image's name and tag, and that it is public or pushed to registry.fly.io."
	case fly.Says(err, "machine limit", "maximum number of machines"):
		return "The organization is at its machine limit. Destroy machines, or ask Fly to raise it."
	case fly.Says(err, "region") && fly.Says(err, "volume vol_"):
		return "A machine must be in its volume's region. Set region = fly_volume.NAME.region."
	case fly.Says(err, "region") && !fly.IsTransient(err):
		return "`fly platform regions` and the fly_regions data source list the region codes."
	case fly.IsNotFound(err) && fly.Says(err, "app"):
		return "Check the app's name. If this configuration creates the app, refer to it as fly_app.NAME.name so that it comes first."
	case fly.HasStatus(err, http.StatusTooManyRequests):
		return "Fly's rate limit used up the time. Apply again, or raise this resource's timeouts."
	case noReply, fly.IsTransient(err), waited && wait.Outage:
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

// Warn adds a warning, if there is a detail to give.
func Warn(diags *diag.Diagnostics, summary, detail string) {
	if detail != "" {
		diags.AddWarning(summary, detail)
	}
}
