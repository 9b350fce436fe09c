package service

import (
	"context"
	"sync/atomic"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// Plans is what the plans of one run share: lookups, and what has been planned. It lets a plan warn or refuse early.
// A lookup that fails is skipped in silence, along with the check that needs it.
//
// Terraform plans resources in any order, except after those that they refer to. So no error may rest
// on a note that is missing, unless it would come from a resource that this one refers to. See Forbid.
type Plans struct {
	client Lookups
	timing fly.Timing

	counts     lifecycle.PerKey[atomic.Int64]
	events     lifecycle.PerKey[eventRecord]
	isApplying atomic.Bool
	regions    lifecycle.Memo[fly.Regions]
	volumeList lifecycle.PerKey[lifecycle.Memo[[]fly.Volume]]
	machines   lifecycle.PerKey[lifecycle.Memo[[]fly.Machine]]
	snapshots  lifecycle.PerKey[lifecycle.Memo[[]fly.Snapshot]]
	groups     lifecycle.PerKey[atomic.Pointer[plan.Later[[]string]]]
	orgApps    lifecycle.PerKey[lifecycle.Memo[[]fly.App]]
}

// Note counts one more plan of the kind that the parts of the key name, and returns the new count.
func (p *Plans) Note(key ...string) int64 { return p.counts.Get(key...).Add(1) }

// IsSecond reports whether another plan has asked the same. It is false during an apply, which plans each change again.
func (p *Plans) IsSecond(key ...string) bool { return !p.isApplying.Load() && p.Note(key...) > 1 }

// Count returns how often Note has been called with a key.
func (p *Plans) Count(key ...string) int64 { return p.counts.Get(key...).Load() }

// WithLookupTimeout bounds the lookups of one plan, and keeps them from opening a tunnel.
func (p *Plans) WithLookupTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(fly.Optional(ctx), p.timing.OptionalLookup)
}

// lookUp makes a lookup that the run's plans share.
func lookUp[T any](ctx context.Context, p *Plans, shared *lifecycle.Memo[T], fetch func(context.Context) (T, error)) (T, error) {
	ctx, cancel := p.WithLookupTimeout(ctx)
	defer cancel()
	return shared.Get(ctx, fetch)
}

// Volumes lists an app's volumes, including deleted ones. The caller must not change the list.
func (p *Plans) Volumes(ctx context.Context, app string) ([]fly.Volume, error) {
	return lookUp(ctx, p, p.volumeList.Get(app), func(ctx context.Context) ([]fly.Volume, error) { return p.client.ListVolumes(ctx, app) })
}

// Machines lists an app's machines. The caller must not change the list.
func (p *Plans) Machines(ctx context.Context, app string) ([]fly.Machine, error) {
	return lookUp(ctx, p, p.machines.Get(app), func(ctx context.Context) ([]fly.Machine, error) {
		return p.client.ListMachines(ctx, app, fly.MachineFilter{})
	})
}

// Snapshots lists a volume's snapshots. The caller must not change the list.
func (p *Plans) Snapshots(ctx context.Context, app, volume string) ([]fly.Snapshot, error) {
	return lookUp(ctx, p, p.snapshots.Get(app, volume), func(ctx context.Context) ([]fly.Snapshot, error) { return p.client.ListSnapshots(ctx, app, volume) })
}

// AppsBeside lists the apps of the organization that an app is in. The caller must not change the list.
func (p *Plans) AppsBeside(ctx context.Context, app string) ([]fly.App, error) {
	return lookUp(ctx, p, p.orgApps.Get(app), func(ctx context.Context) ([]fly.App, error) {
		found, err := p.client.GetApp(ctx, app)
		if err != nil {
			return nil, err
		}
		return p.client.ListApps(ctx, found.Organization.Slug)
	})
}

// ReplacesApp reports whether the plan deletes an app. Terraform plans an app before whatever refers to it.
func (p *Plans) ReplacesApp(app string) bool { return p.isAnnounced(AppDeleted(app)) }
