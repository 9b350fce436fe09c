package tunnel

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The region list is on the public Machines API, which a user of the tunnel may be unable to reach.
const regionListTimeout = 2 * time.Second

// chooseRegion uses the configured region unless it is known to have no gateway.
func (p *peerManager) chooseRegion(ctx context.Context) error {
	if p.options.Region == "" {
		return p.useNearest(ctx)
	}
	listCtx, cancel := context.WithTimeout(ctx, regionListTimeout)
	defer cancel()
	list, err := p.options.Client.ListRegions(listCtx)
	hasGateway := func(r fly.Region) bool { return r.Code == p.options.Region && r.GatewayAvailable }
	if err == nil && !slices.ContainsFunc(list.Regions, hasGateway) {
		return p.useNearestInstead(ctx)
	}
	p.region = p.options.Region
	return nil
}

func isRegionRefusal(err error) bool {
	return !fly.IsTransient(err) && fly.MessageContains(err, "region", "gateway")
}

func (p *peerManager) useNearest(ctx context.Context) (err error) {
	if p.region, err = p.options.Client.NearestGateway(ctx); err != nil {
		return fmt.Errorf("finding the nearest gateway: %w", err)
	}
	return nil
}

func (p *peerManager) useNearestInstead(ctx context.Context) error {
	if err := p.useNearest(ctx); err != nil || p.region == p.options.Region {
		return err
	}
	p.options.Warn("No WireGuard gateway in "+p.options.Region, fmt.Sprintf(
		"internaltunnelregion is %q, where Fly has no WireGuard gateway, so the tunnel uses the nearest one, in %q. "+
			"Remove internaltunnelregion to choose the nearest without this warning. It has no bearing on where machines run.",
		p.options.Region, p.region))
	return nil
}
