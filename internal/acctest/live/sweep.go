package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// A sweep deletes what has a prefix, and goes on after an error.
type sweep struct {
	client      *fly.Client
	org, prefix string
	swept       []string
	err         error
}

// Sweep deletes the organization's apps, Postgres clusters, Redis databases, buckets and WireGuard peers whose
// names have a prefix, with everything in them. It returns what it has deleted.
func (a *Account) Sweep(ctx context.Context, prefix string) ([]string, error) {
	return a.sweep(ctx, prefix, (*sweep).apps, (*sweep).clusters, (*sweep).addOnsAndPeers)
}

// SweepApps is Sweep for apps alone.
func (a *Account) SweepApps(ctx context.Context, prefix string) ([]string, error) {
	return a.sweep(ctx, prefix, (*sweep).apps)
}

func (a *Account) sweep(ctx context.Context, prefix string, kinds ...func(*sweep, context.Context)) ([]string, error) {
	if !strings.HasPrefix(prefix, Prefix) {
		return nil, fmt.Errorf("only names that begin with %s can be swept", Prefix)
	}
	s := &sweep{client: a.Client(), org: a.Org, prefix: prefix}
	defer s.client.Close()
	for _, kind := range kinds {
		kind(s, ctx)
	}
	return s.swept, s.err
}

func (s *sweep) note(action string, err error) {
	if err != nil {
		s.err = errors.Join(s.err, fmt.Errorf("%s: %w", action, err))
	}
}

func (s *sweep) delete(kind, name string, remove func() error) {
	if !strings.HasPrefix(name, s.prefix) {
		return
	}
	if err := remove(); err == nil {
		s.swept = append(s.swept, kind+" "+name)
	} else if !fly.IsNotFound(err) && !fly.HasStatus(err, http.StatusGone) {
		s.note("deleting the "+kind+" "+name, err)
	}
}

func (s *sweep) apps(ctx context.Context) {
	apps, err := s.client.ListApps(ctx, s.org)
	s.note("listing the apps", err)
	for _, app := range apps {
		s.delete("app", app.Name, func() error { return s.client.DeleteApp(ctx, app.Name) })
	}
}

func (s *sweep) clusters(ctx context.Context) {
	clusters, err := s.client.ListClusters(ctx, s.org)
	s.note("listing the Postgres clusters", err)
	for _, cluster := range clusters {
		s.delete("cluster", cluster.Name, func() error { return s.client.DeleteCluster(ctx, cluster.ID) })
	}
}

func (s *sweep) addOnsAndPeers(ctx context.Context) {
	org, err := s.client.GetOrganization(ctx, s.org)
	if s.note("reading the organization", err); err != nil {
		return
	}
	for _, kind := range []fly.AddOnType{fly.Redis, fly.Tigris} {
		addOns, err := s.client.ListAddOns(ctx, org.RawSlug, kind)
		s.note("listing the add-ons of "+string(kind), err)
		for _, addOn := range addOns {
			s.delete(string(kind), addOn.Name, func() error { return s.client.DeleteAddOn(ctx, addOn.ID) })
		}
	}
	peers, err := s.client.ListPeers(ctx, org.RawSlug)
	s.note("listing the WireGuard peers", err)
	for _, peer := range peers {
		s.delete("peer", peer.Name, func() error { return s.client.RemovePeer(ctx, org.ID, peer.Name) })
	}
}
