package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
)

// recordShare divides a deploy's timeout into the time that the creation of its release record may add.
const recordShare = 4

// outcome is the result of a deploy, with the release that records it.
type outcome struct {
	deploy.Result
	// record is zero if there is none.
	record release.Record
	// isPinned is set if the machines were given a digest, so that the record needs no check.
	isPinned bool
}

// deploy takes the app's machines through a change. A release record that Fly refuses only gives a warning.
func (r *deploymentResource) deploy(ctx context.Context, c change, timeout time.Duration, diags *diag.Diagnostics) (result outcome, err error) {
	app, planned := c.configs.app, c.planned
	request := c.Request(deploy.Deployment(planned.App.ValueString()), c.configs, timeout)
	request.MustBeEmpty, request.RollBack = c.prior.App.IsNull(), planned.Rollback.IsNull() || planned.Rollback.ValueBool()
	request.HealthTimeout, request.ReleaseTimeout = app.WaitTimeout, app.ReleaseTimeout
	var recordErr error
	recorded := fly.ReleaseRequest{App: request.Fleet.App, Strategy: app.Strategy, Definition: app.Definition}
	if c.recordsRelease() {
		request.BeginRelease = func(ctx context.Context, image string) deploy.Release {
			ctx, cancel := context.WithTimeout(ctx, timeout/recordShare)
			defer cancel()
			image = cmp.Or(image, c.Spec.Image.Value)
			result.isPinned = strings.Contains(image, "@")
			recorded.Image = r.withDigest(ctx, c, image)
			result.record, recordErr = r.Releases.Begin(ctx, recorded)
			return deploy.Release{ID: result.record.ID, Version: result.record.Version}
		}
	}

	result.Result, err = r.run(ctx, c, request)
	if errors.Is(err, deploy.ErrFleetExists) {
		err = &fly.ExistsError{What: "a deployment of the app " + request.Fleet.App, ImportID: request.Fleet.App}
	}
	consequence := "`fly releases` does not list this deploy, and `fly scale count` and `fly secrets set` go by an earlier release's configuration, or fail without one."
	if recordErr == nil {
		recordErr = r.finishRelease(ctx, result, recorded, statusOf(ctx, err))
		consequence = "`fly releases` may show this deploy as running."
	}
	if recordErr != nil && ctx.Err() == nil {
		diags.AddWarning("The release was not recorded", framework.Explain(recordErr, "The deploy does not depend on that. "+consequence))
	}
	return result, err
}

func (r *deploymentResource) run(ctx context.Context, c change, request deploy.Request) (result deploy.Result, err error) {
	if !c.NeedsRun() && !request.MustBeEmpty {
		// Only the record changes, as for a new strategy, or an image for an app that has no machines.
		if request.BeginRelease != nil {
			request.BeginRelease(ctx, c.Plan.Image)
		}
		return c.WithoutSteps(), nil
	}
	if c.Plan.NeedsNearestRegion {
		if request.Spec.NearestRegion, err = r.nearestRegion(ctx); err != nil {
			return deploy.Result{Snapshot: c.Snapshot, Record: c.Record}, err
		}
	}
	return r.Deployer.Deploy(ctx, request)
}

func statusOf(ctx context.Context, err error) fly.ReleaseStatus {
	switch {
	case err == nil:
		return fly.ReleaseComplete
	case ctx.Err() != nil:
		return fly.ReleaseInterrupted
	}
	return fly.ReleaseFailed
}

// nearestRegion is for an app that names no region.
func (r *deploymentResource) nearestRegion(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	regions, err := r.Client.ListRegions(ctx)
	if err != nil {
		return "", fmt.Errorf("looking up the nearest region, because there is no primary_region: %w", err)
	}
	if regions.Nearest == "" {
		return "", errors.New("there is no primary_region, and Fly names no nearest region; set primary_region")
	}
	return regions.Nearest, nil
}
