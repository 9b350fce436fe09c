package image

import (
	"context"
	"errors"
	"io/fs"
	"net/http"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
)

// advice returns what to try after an error from a registry.
func advice(err error) string {
	switch failure, ok := errors.AsType[*registry.Error](err); {
	case errors.Is(err, fs.ErrNotExist):
		return "Build the archive, and apply again. To go on with the image that was pushed last, set keep_if_archive_missing = true."
	case errors.Is(err, context.DeadlineExceeded):
		return "If the image only needs longer, raise this resource's timeouts. Otherwise check the network and https://status.flyio.net. The layers that have arrived are not sent again."
	case !ok || errors.Is(err, context.Canceled):
		return ""
	case failure.AppErr != nil:
		return "" // The advice for the Machines API's error applies.
	case failure.UnknownApp != "":
		return "Fly's registry can take some minutes to hear of a new app. Run Terraform again later."
	case failure.Status == http.StatusUnauthorized && failure.IsFlys:
		return "Fly does not accept the token: it is expired, revoked or incomplete, or may not use this app's images."
	case failure.IsDenied() && failure.IsFlys:
		return "The token may not use this app's images. It may be read-only, or belong to another organization or app."
	case failure.IsDenied():
		return "Check the image's name. If it is private, check that registry_auth in the provider block has a working login for its registry. " +
			"If the registry takes its login at a second host, add the same login for that host too. The provider does not read Docker's logins."
	case failure.IsMissing && failure.IsFlys:
		return "Check the name of the app and of the image. If this configuration creates the app, refer to it as fly_app.NAME.name so that it comes first."
	case failure.IsMissing || failure.Status == http.StatusNotFound:
		return "Check the image's name and tag. If its registry no longer has a digest that was copied earlier, -replace copies what the tag names now."
	case failure.Status == http.StatusBadRequest:
		return "If the registry says that a digest is invalid, the archive is damaged: build it again."
	case failure.IsTransient():
		return "Check the network and the registry's address, then run Terraform again. The layers that have arrived are not sent again. For a slow registry, raise request_timeout or this resource's timeouts."
	}
	return ""
}
