package image

import (
	"context"
	"errors"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
)

// buildAdvice returns what to try after a build has failed.
func buildAdvice(err error) string {
	failure, isFailure := errors.AsType[*build.Error](err)
	switch {
	case errors.Is(err, build.ErrSourceChanged):
		return "Nothing was shipped. Plan again. If the run itself writes the file, as it does a log, list it in .dockerignore."
	case errors.Is(err, build.ErrNoBuilder):
		return "Check https://status.flyio.net, and apply again. To build elsewhere meanwhile, set buildkit_address in the provider block."
	case build.RanOutOfTime(err):
		return "If the build only needs longer, raise this resource's timeouts. The builder keeps the finished steps in its cache."
	case errors.Is(err, context.DeadlineExceeded):
		return "Check the network and https://status.flyio.net, then run Terraform again. If it only needs longer, raise this resource's timeouts."
	case errors.As(err, new(*registry.Error)):
		return advice(err)
	case !isFailure:
		return ""
	}
	switch failure.Kind {
	case build.FileNotFound:
		return "Check that the file is in the context, and that .dockerignore does not list it. " +
			"Terraform's own files are left out too, unless a rule such as !main.tf names them."
	case build.PullDenied:
		return "Check the base image's name. If it is private, add a login for its registry to registry_auth in the provider block. " +
			"The provider does not read Docker's logins."
	case build.Disconnected:
		return "Check the network, and buildkit_address and buildkit_tls if the provider block has them. " +
			"Fly's builder needs outgoing connections to Depot. The finished steps stay in the builder's cache."
	case build.PushFailed:
		return "Check that the builder can reach Fly's registry, and https://status.flyio.net, then apply again."
	case build.PushDenied:
		return "The token may not push this app's images. It may be read-only. " +
			"If registry_auth has a login for registry.fly.io, the builder pushes with that."
	default:
		return ""
	}
}

// outputOf returns the paragraph that quotes the failed step of a build, if it printed anything.
func outputOf(err error) []string {
	switch failure, isFailure := errors.AsType[*build.Error](err); {
	case isFailure && failure.IsWithheld:
		return []string{"The step's output is not shown, because it mounts a secret. " +
			"To show it all the same, set failure_log_lines in the provider block. The secrets' known forms are then masked."}
	case isFailure && len(failure.Output) > 0:
		return []string{"Its last lines:\n\n  " + strings.Join(failure.Output, "\n  ")}
	}
	return nil
}
