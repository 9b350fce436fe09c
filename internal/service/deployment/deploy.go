package deployment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
)

// recordShare divides a deploy's timeout into the time that the creation of its release record may add.
const recordShare = 4

// outcome is the result of a deploy, with the release that records it.
type outcome struct {
	deploy.Result
	// record is zero if there is none.
	record release.Record
}

// deploy locks the app's machines, and takes them through a change.
func (r *deploymentResource) deploy(ctx context.Context, c change, fleet deploy.Fleet, timeout time.Duration) (result outcome, err error) {
	if err := r.resolveRegion(ctx, &c); err != nil {
		return result, err
	}
	run, err := r.Deployer.Lock(ctx, fleet, timeout)
	if errors.Is(err, deploy.ErrFleetExists) {
		err = &fly.ExistsError{What: "a deployment of the app " + fleet.App, ImportID: fleet.App}
	}
	if err != nil {
		return result, err
	}
	defer run.Unlock(ctx)
	spec, err := c.spec(fleet, run.Observed())
	if err != nil {
		return result, err
	}
	began := time.Now()
	result = r.withRelease(ctx, c, spec.Groups[0].Base.Image(), timeout, func(record release.Record) (result deploy.Result) {
		// An API for records that hangs must not fail the deploy.
		run.Extend(time.Since(began))
		if c.recordsRelease() {
			c.markRelease(&spec, run.Members(), record)
		}
		result, err = run.Deploy(ctx, spec)
		return result
	})
	for i, group := range spec.Groups {
		if err == nil && total(group.Regions) == 0 && total(c.groups[i].want) > 0 {
			result.Warnings = append(result.Warnings, emptyGroupWarning(group.Name))
		}
	}
	return result, err
}

// withRelease records a release around a deploy, if the change calls for one. A record that Fly refuses only gives a warning.
func (r *deploymentResource) withRelease(ctx context.Context, c change, image string, timeout time.Duration, work func(release.Record) deploy.Result) outcome {
	if !c.recordsRelease() {
		return outcome{Result: work(release.Record{})}
	}
	beginCtx, cancel := context.WithTimeout(ctx, timeout/recordShare)
	defer cancel()
	record, err := r.Releases.Begin(beginCtx, fly.ReleaseRequest{App: c.plan.App.ValueString(), Image: image, Strategy: c.app.Strategy, Definition: c.app.Definition})
	result := work(record)
	consequence := "`fly releases` does not list this deploy, and `fly scale count` and `fly secrets set` go by an earlier release's configuration, or fail without one."
	if err == nil {
		status := fly.ReleaseFailed
		if result.Outcome == deploy.Deployed {
			status = fly.ReleaseComplete
		} else if ctx.Err() != nil {
			status = fly.ReleaseInterrupted
		}
		err, consequence = r.Releases.Finish(ctx, record, status), "`fly releases` may show this deploy as running."
	}
	if err != nil && ctx.Err() == nil {
		result.Warnings = append(result.Warnings, deploy.Warning{Summary: "The release was not recorded", Detail: framework.Explain(err, "The deploy does not depend on that. "+consequence)})
	}
	return outcome{Result: result, record: record}
}

// resolveRegion puts the nearest region into the change of an app that names none.
func (r *deploymentResource) resolveRegion(ctx context.Context, c *change) error {
	if c.primaryRegion != nearestRegion {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, framework.ReadTimeout)
	defer cancel()
	regions, err := r.Client.ListRegions(ctx)
	if err != nil {
		return fmt.Errorf("looking up the nearest region, because there is no primary_region: %w", err)
	} else if regions.Nearest == "" {
		return errors.New("there is no primary_region, and Fly names no nearest region; set primary_region")
	}
	c.primaryRegion, c.groups = regions.Nearest, slices.Clone(c.groups)
	for i, g := range c.groups {
		if count := g.want[nearestRegion]; count > 0 {
			c.groups[i].want = counts{regions.Nearest: count}
		}
	}
	return nil
}

// spec returns the deploy that takes the machines, as they are now, through the change.
func (c *change) spec(fleet deploy.Fleet, observed deploy.Observed) (deploy.Spec, error) {
	byGroup := map[string][]fly.Machine{}
	for _, live := range observed.Members {
		name := cmp.Or(fleet.GroupOf(live), c.app.DefaultGroup)
		byGroup[name] = append(byGroup[name], live)
	}
	spec := deploy.Spec{
		Strategy: deploy.Strategy(c.app.Strategy), PrimaryRegion: c.primaryRegion, HealthTimeout: c.app.WaitTimeout,
		Reboot: c.reboots, MinSecretsVersion: c.plan.MinSecretsVersion.ValueInt64(), RollBack: c.plan.Rollback.IsNull() || c.plan.Rollback.ValueBool(),
	}
	image := c.imageForNewMachines(observed.Members)
	largest, standbys := largestSize(byGroup[c.app.DefaultGroup]), c.private.standbysOf(fleet, observed.Members)
	for _, g := range c.groups {
		members := byGroup[g.Name]
		delete(byGroup, g.Name)
		counted := slices.DeleteFunc(slices.Clone(members), func(live fly.Machine) bool { return standbys[live.ID] })
		if !g.isScaled && !g.isNew && !g.isRemoved {
			g.want = currentCounts(counted, observed.Superseded())
		} else if err := deploy.CheckRemovals(g.have, g.want, counted); err != nil {
			return spec, fmt.Errorf("the group %s has changed: %w", g.Name, err)
		}
		if !g.isRemoved {
			group := c.groupSpec(g, members, image)
			group.Standbys = standbys
			spec.Groups = append(spec.Groups, group)
		}
	}
	if len(byGroup) > 0 {
		return spec, fmt.Errorf("the app has machines in the group %s now, which the plan did not show and the apply would destroy; plan again, without -refresh=false",
			slices.Min(slices.Collect(maps.Keys(byGroup))))
	}
	if c.runsRelease {
		spec.Release = &deploy.Release{Config: c.app.ReleaseConfig(image, largest), Timeout: c.app.ReleaseTimeout}
	}
	return spec, nil
}

// imageForNewMachines returns the plan's image or, if the plan leaves the image alone, the one that is running.
func (c *change) imageForNewMachines(members []fly.Machine) string {
	readable := slices.DeleteFunc(slices.Clone(members), func(live fly.Machine) bool { return !live.IsReachable() || live.Config.Image() == "" })
	if i := slices.IndexFunc(readable, c.hasImage); i >= 0 {
		return readable[i].PinnedConfig().Image()
	}
	switch {
	case c.imageChanges:
		return c.image
	case !c.setsImage && len(readable) > 0:
		return readable[0].PinnedConfig().Image()
	}
	return c.prior.runningImage()
}

func (c *change) hasImage(live fly.Machine) bool {
	return fly.ImageSatisfies(fly.PinImage(live.Config.Image(), live.ImageRef.Digest), c.image) && !leavesDigest(c.prior, c.image)
}

func (c *change) groupSpec(g groupChange, members []fly.Machine, image string) deploy.Group {
	group := deploy.Group{
		Name: g.Name, Regions: g.want, Configs: map[string]fly.Config{}, Base: g.NewConfig(image), Changed: g.summary.Restarts,
		Volume: g.Volume, Standby: c.wantsStandby(g), IsNew: g.isNew, FirstGoesAlone: true, MachineChecks: g.MachineChecks,
	}
	started := 0
	for _, live := range members {
		if !live.IsReachable() {
			continue
		}
		if live.State == fly.StateStarted {
			started++
		}
		config := live.PinnedConfig()
		if c.setsImage && !c.hasImage(live) {
			g.Apply(config, g.fields, image)
		} else {
			g.Apply(config, g.fields, config.Image())
		}
		group.Configs[live.ID] = config
	}
	// Fewer machines may be started now than the plan saw.
	group.MaxUnavailable = min(g.summary.MaxUnavailable, c.app.MaxUnavailable(started))
	return group
}

// currentCounts returns the counts of a group that are left alone.
func currentCounts(members []fly.Machine, superseded map[string]bool) counts {
	byRegion := counts{}
	for _, live := range members {
		if !superseded[live.ID] {
			byRegion[live.Region]++
		}
	}
	return byRegion
}

// largestSize returns the size of the machine with the most memory, or zero if there is none.
func largestSize(members []fly.Machine) (largest fly.Guest) {
	for _, live := range members {
		if size := live.Config.Guest(); size.MemoryMB > largest.MemoryMB {
			largest = size
		}
	}
	return largest
}

// markRelease gives a release's metadata to the machines that are new or get a new version. The others keep theirs, as
// even a metadata write can take a machine out of service for a moment. If there is no record, it removes the former one's.
func (c *change) markRelease(spec *deploy.Spec, members []fly.Machine, record release.Record) {
	mark := func(config fly.Config) {
		lifecycle.MarkAsDeployed(config)
		if c.runsRelease {
			// No member gets its config before the command has succeeded.
			config.SetMetadata(lifecycle.ReleaseCommandKey, c.releaseKey())
		}
		config.DeleteMetadata(fly.ReleaseIDKey)
		config.DeleteMetadata(fly.ReleaseVersionKey)
		if record.ID != "" {
			config.SetMetadata(fly.ReleaseIDKey, record.ID)
			config.SetMetadata(fly.ReleaseVersionKey, strconv.FormatInt(record.Version, 10))
		}
	}
	if spec.Release != nil {
		mark(spec.Release.Config)
	}
	for _, group := range spec.Groups {
		mark(group.Base)
		for _, live := range members {
			if config := group.Configs[live.ID]; config != nil && (spec.Reboot || !config.EqualExceptMetadata(live.PinnedConfig())) {
				mark(config)
				config.SetMetadata(fly.ProcessGroupKey, group.Name)
			}
		}
	}
}
