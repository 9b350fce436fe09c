package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Sweep deletes the organization's apps, Postgres clusters, Redis databases, buckets and WireGuard peers whose
// names have a prefix, with everything in them. It goes on after an error, and returns what it has deleted.
func (a *Account) Sweep(ctx context.Context, prefix string) (swept []string, err error) {
	if !strings.HasPrefix(prefix, Prefix) {
		return nil, fmt.Errorf("only names that begin with %s can be swept", Prefix)
	}
	client := a.Client()
	defer client.Close()
	note := func(action string, failure error) {
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", action, failure))
		}
	}
	sweep := func(kind, name string, remove func() error) {
		if !strings.HasPrefix(name, prefix) {
			return
		}
		if failure := remove(); failure == nil {
			swept = append(swept, kind+" "+name)
		} else if !fly.IsNotFound(failure) && !fly.HasStatus(failure, http.StatusGone) {
			note("deleting the "+kind+" "+name, failure)
		}
	}

	apps, failure := client.ListApps(ctx, a.Org)
	note("listing the apps", failure)
	for _, app := range apps {
		sweep("app", app.Name, func() error { return client.DeleteApp(ctx, app.Name) })
	}
	clusters, failure := client.ListClusters(ctx, a.Org)
	note("listing the Postgres clusters", failure)
	for _, cluster := range clusters {
		sweep("cluster", cluster.Name, func() error { return client.DeleteCluster(ctx, cluster.ID) })
	}

	org, failure := client.GetOrganization(ctx, a.Org)
	if note("reading the organization", failure); failure != nil {
		return swept, err
	}
	for _, kind := range []fly.AddOnType{fly.Redis, fly.Tigris} {
		addOns, failure := client.ListAddOns(ctx, org.RawSlug, kind)
		note("listing the add-ons of "+string(kind), failure)
		for _, addOn := range addOns {
			sweep(string(kind), addOn.Name, func() error { return client.DeleteAddOn(ctx, addOn.ID) })
		}
	}
	peers, failure := client.ListPeers(ctx, org.RawSlug)
	note("listing the WireGuard peers", failure)
	for _, peer := range peers {
		sweep("peer", peer.Name, func() error { return client.RemovePeer(ctx, org.ID, peer.Name) })
	}
	return swept, err
}
