package emulator

import (
	"cmp"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

func (o *organization) kind() string { return either(o.personal(), "SHARED", "PERSONAL") }

func (r resolvers) organization(org *organization) gql.Object {
	return gql.Object{
		"id":                gql.Is(org.id),
		"slug":              gql.Is(org.slug()),
		"rawSlug":           gql.Is(org.rawSlug),
		"name":              gql.Is(org.name()),
		"type":              gql.Is(org.kind()),
		"internalNumericId": gql.Is(strconv.Itoa(org.position())),
		"viewerRole":        gql.Is("admin"),
		"paidPlan":          gql.Is(true),
		"billable":          gql.Is(true),
		"addOns":            r.listAddOns(org),
		"apps":              r.listApps(org),
		"wireGuardPeer":     r.findPeer(org),
		"wireGuardPeers":    r.listPeers(org),

		"limitedAccessTokens": r.listTokens(org, ""),
	}
}

// findOrganization returns the same error for an organization that the token cannot see as for
// one that does not exist.
func (r resolvers) findOrganization(args struct{ ID, Name, Slug string }) (gql.Value, error) {
	org := find(r.s.orgs, func(o *organization) bool { return o.id == args.ID || o.name() == args.Name })
	if org == nil {
		org = r.s.organization(cmp.Or(args.Slug, args.Name))
	}
	if org == nil || !r.s.canAccessOrganization(r.call.grant, org) || args.Slug == personalSlug && r.personalHidden() {
		return nil, r.missing("Organization")
	}
	return r.organization(org), nil
}

func (r resolvers) personalHidden() bool {
	return r.s.quirks.PersonalNeedsUserToken && r.call.grant.scoped()
}

func (r resolvers) personalOrganization(struct{}) (gql.Value, error) {
	org := r.s.knownOrganization(personalSlug)
	if !r.s.canAccessOrganization(r.call.grant, org) || r.personalHidden() {
		return nil, r.refused("organization")
	}
	return r.organization(org), nil
}

func (r resolvers) listOrganizations(args struct {
	pageArgs
	Type string
}) (gql.Value, error) {
	orgs := filter(r.s.organizationsOf(r.call.grant), func(o *organization) bool {
		return args.Type == "" || args.Type == o.kind()
	})
	return connection(r, orgs, args.pageArgs, r.organization)
}

func (r resolvers) visibleApp(name string) (*app, error) {
	a := r.s.apps[name]
	if a == nil || a.deleted || a.propagation.appErr != nil && !r.call.direct || !r.s.canAccessApp(r.call.grant, a) {
		return nil, r.missing("App " + strconv.Quote(name))
	}
	return a, nil
}

func (r resolvers) findApp(args struct{ Name string }) (gql.Value, error) {
	a, err := r.visibleApp(args.Name)
	if err != nil {
		return nil, err
	}
	return r.app(a), nil
}

func (r resolvers) listApps(org *organization) gql.Resolver {
	return gql.With(func(args pageArgs) (gql.Value, error) {
		visible := filter(r.s.appsOf(org), func(a *app) bool { return r.s.canAccessApp(r.call.grant, a) })
		return connection(r, visible, args, r.app)
	})
}

func (r resolvers) app(a *app) gql.Object {
	var current gql.Value
	if release, found := a.releases.Current(); found {
		current = release.GraphQL()
	}
	shared := find(a.ips, func(ip *IP) bool { return ip.Type == ipShared })
	return gql.Object{
		"id":                  gql.Is(a.name),
		"name":                gql.Is(a.name),
		"organization":        gql.Holds(r.organization(a.org)),
		"status":              gql.Is(a.status()),
		"deployed":            gql.Is(a.status() != "pending"),
		"internalNumericId":   gql.Is(a.position()),
		"hostname":            gql.Is(a.hostname()),
		"appUrl":              gql.Is("https://" + a.hostname()),
		"network":             gql.Is(graphQLNetwork(a.network)),
		"sharedIpAddress":     gql.Optional(valueOr(shared, IP{}).Address),
		"currentRelease":      gql.Holds(current),
		"releasesUnprocessed": gql.With(a.releases.Connection),
		"ipAddress": gql.With(func(args struct{ Address string }) (gql.Value, error) {
			return r.firstIP([]*app{a}, func(ip *IP) bool { return ip.Address == args.Address })
		}),

		"currentReleaseUnprocessed": gql.Holds(current),
		"limitedAccessTokens":       r.listTokens(a.org, a.name),
		"image":                     gql.With(r.findImage),
	}
}

// findImage gives null for an image that a machine could not get now.
func (r resolvers) findImage(args struct{ Ref string }) (gql.Value, error) {
	var image gql.Value
	if ref, err := parseImage(args.Ref); err == nil && r.s.registry.has(ref) {
		image = gql.Object{"digest": gql.Is(r.s.registry.digest(ref))}
	}
	return image, nil
}

// graphQLNetwork spells the default network as GraphQL does.
func graphQLNetwork(name string) string { return either(name == defaultNetwork, name, "") }

func (r resolvers) findIP(args struct{ ID string }) (gql.Value, error) {
	visible := filter(r.s.liveApps(), func(a *app) bool { return r.s.canAccessApp(r.call.grant, a) })
	return r.firstIP(visible, func(ip *IP) bool { return ip.ID == args.ID })
}

func (r resolvers) firstIP(apps []*app, match func(*IP) bool) (gql.Value, error) {
	for _, a := range apps {
		if ip := find(a.ips, match); ip != nil && ip.ID != "" && !isEgress(ip.Type) {
			return gql.Object{
				"id":          gql.Is(ip.ID),
				"address":     gql.Is(ip.Address),
				"type":        gql.Is(ip.Type),
				"region":      gql.Is(ip.Region),
				"serviceName": gql.Optional(ip.ServiceName),
				"createdAt":   gql.Is(formatSeconds(ip.CreatedAt)),
			}, nil
		}
	}
	return nil, r.missing("IPAssignment")
}

func (r resolvers) nearestRegion(struct{}) (gql.Value, error) {
	nearest, err := usableRegion(nearestRegion)
	return gql.Object{
		"code":             gql.Is(nearest.Code),
		"name":             gql.Is(nearest.Name),
		"gatewayAvailable": gql.Is(nearest.GatewayAvailable),
		"requiresPaidPlan": gql.Is(nearest.RequiresPaidPlan),
		"deprecated":       gql.Is(nearest.Deprecated),
		"latitude":         gql.Is(nearest.Latitude),
		"longitude":        gql.Is(nearest.Longitude),
	}, err
}
