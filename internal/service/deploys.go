package service

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// listGracePeriod is how long the list of members after a failed create may continue after Ctrl-C.
const listGracePeriod = time.Second

// AddWarnings adds the warnings of a deploy.
func AddWarnings(diags *diag.Diagnostics, warnings []deploy.Warning) {
	for _, warning := range warnings {
		diags.AddWarning(warning.Summary, warning.Detail)
	}
}

// DeployFailed adds a deploy's warnings and its error, and reports whether it failed.
func (r *Resource) DeployFailed(ctx context.Context, diags *diag.Diagnostics, action string, result deploy.Result, err error, notes ...string) bool {
	AddWarnings(diags, result.Warnings)
	if result.Aftermath != "" {
		notes = append([]string{result.Aftermath}, notes...)
	}
	return r.Failed(diags, action, err, append(notes, r.Logs.Quote(ctx, err)...)...)
}

// ObserveRemains returns what a failed create has left of a fleet. It may miss some
// members, but a refresh or a destroy finds those by their metadata.
func (r *Resource) ObserveRemains(ctx context.Context, fleet deploy.Fleet, timeout time.Duration) deploy.Observed {
	graceCtx, stop := retry.WithGrace(ctx, listGracePeriod)
	defer stop()
	bounded, cancel := context.WithTimeout(graceCtx, min(timeout, framework.ReadTimeout))
	defer cancel()
	observed, _ := r.Deployer.Observe(bounded, fleet)
	return observed
}
