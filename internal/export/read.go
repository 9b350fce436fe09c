package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// appsAtOnce is how many apps are read side by side. Fly limits requests for each app by itself.
	appsAtOnce = 16
	// readTimeout is for one list, with its pages, its retries and its waits under the rate limits.
	readTimeout = 5 * time.Minute
)

// organization is what has been read. A part that has failed is empty.
type organization struct {
	slug           string
	apps           []app
	clusters       []cluster
	redis, buckets []fly.AddOn
}

type app struct {
	fly.App
	machines     []fly.Machine
	volumes      []fly.Volume
	ips          []fly.IP
	certificates []fly.ListedCertificate
	secrets      []fly.Secret
	policies     []fly.NetworkPolicy
	definition   fly.Definition
	// hasDefinition is set if Fly has said what the release holds, or that there is none.
	hasDefinition bool
}

// reader reads from Fly, and keeps the failures. It is safe for concurrent use.
type reader struct {
	client *fly.Client

	mu       sync.Mutex
	progress io.Writer
	finished int
	failures []string
}

// read makes one call. If that fails, it notes why and returns zero.
func read[T any](ctx context.Context, r *reader, what string, call func(context.Context) (T, error)) (result T, ok bool) {
	found, err := withTimeout(ctx, call)
	if err == nil {
		return found, true
	}
	r.fail(what, err)
	return result, false
}

// readIn is read for a call that takes the name of an app, a cluster or an organization.
func readIn[T any](ctx context.Context, r *reader, what, name string, call func(context.Context, string) (T, error)) (T, bool) {
	return read(ctx, r, what, func(ctx context.Context) (T, error) { return call(ctx, name) })
}

func withTimeout[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return call(ctx)
}

func (r *reader) fail(what string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Sprintf("%s: %v", what, err))
}

func (r *reader) sortedFailures() []string { return slices.Sorted(slices.Values(r.failures)) }

func (r *reader) say(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	printLine(r.progress, format, args...)
}

func (r *reader) sayFinished(app string, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finished++
	printLine(r.progress, "Finished the app %s (%d of %d)", app, r.finished, total)
}

func (r *reader) readOrganization(ctx context.Context, slug string, names []string) (org organization, err error) {
	if len(names) > 0 {
		org = r.findApps(ctx, slug, names)
		r.readApps(ctx, org.apps, orgLists{})
		return org, nil
	}
	if slug == "" {
		if slug, err = withTimeout(ctx, r.client.DefaultOrg); err != nil {
			return org, err
		}
	}
	org.slug = slug
	r.say("Reading the organization %s", slug)

	var lists orgLists
	var listing, services sync.WaitGroup
	services.Go(func() { org.clusters = r.readClusters(ctx, slug) })
	services.Go(func() { org.redis = r.readAddOns(ctx, slug, fly.Redis, "Redis database") })
	services.Go(func() { org.buckets = r.readAddOns(ctx, slug, fly.Tigris, "bucket") })
	listing.Go(func() { lists = r.readOrgLists(ctx, slug) })
	listed, _ := readIn(ctx, r, "The organization's apps (with a token for one app, name it with -app)", slug, r.client.ListApps)
	slices.SortFunc(listed, func(a, b fly.App) int { return cmp.Compare(a.Name, b.Name) })
	for _, each := range listed {
		org.apps = append(org.apps, app{App: each})
	}
	listing.Wait()
	r.readApps(ctx, org.apps, lists)
	services.Wait()
	return org, nil
}

// findApps reads apps by name, which a token for one app may do too.
func (r *reader) findApps(ctx context.Context, slug string, names []string) organization {
	org := organization{slug: slug}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		found, ok := read(ctx, r, "The app "+name, func(ctx context.Context) (fly.App, error) {
			found, err := r.client.GetApp(ctx, name)
			if err != nil {
				return found, err
			}
			org.slug = cmp.Or(org.slug, found.Organization.Slug)
			isSame, err := r.client.SameOrg(ctx, org.slug, found.Organization.Slug)
			if err == nil && !isSame {
				err = fmt.Errorf("it is in the organization %s, and not in %s", found.Organization.Slug, org.slug)
			}
			return found, err
		})
		if ok {
			org.apps = append(org.apps, app{App: found})
		}
	}
	return org
}

// orgLists holds what one request gives for many apps. An app is asked for whatever it lacks.
type orgLists struct {
	definitions map[string]fly.Definition
	volumes     map[string][]fly.Volume
}

func (r *reader) readOrgLists(ctx context.Context, slug string) (lists orgLists) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var listing sync.WaitGroup
	// If one of these fails, each app's own request gets the answer or reports the failure.
	listing.Go(func() { lists.definitions, _ = r.client.CurrentDefinitions(ctx, slug) })
	if volumes, err := r.client.ListOrgVolumes(ctx, slug); err == nil {
		lists.volumes = volumes
	}
	listing.Wait()
	return lists
}

func (r *reader) readApps(ctx context.Context, apps []app, lists orgLists) {
	var reading errgroup.Group
	reading.SetLimit(appsAtOnce)
	total := len(slices.DeleteFunc(slices.Clone(apps), func(a app) bool { return fly.IsBuilderApp(a.Name) }))
	for i := range apps {
		if fly.IsBuilderApp(apps[i].Name) || ctx.Err() != nil {
			continue
		}
		reading.Go(func() error {
			r.readApp(ctx, &apps[i], lists)
			if ctx.Err() == nil {
				r.sayFinished(apps[i].Name, total)
			}
			return nil
		})
	}
	_ = reading.Wait() // The reader has the failures.
}

func (r *reader) readApp(ctx context.Context, a *app, lists orgLists) {
	of := " of the app " + a.Name
	var reading sync.WaitGroup
	reading.Go(func() { a.volumes = r.readVolumes(ctx, a.App, lists) })
	reading.Go(func() { a.ips, _ = readIn(ctx, r, "The addresses"+of, a.Name, r.client.ListAllIPs) })
	reading.Go(func() { a.certificates, _ = readIn(ctx, r, "The certificates"+of, a.Name, r.client.ListCertificates) })
	reading.Go(func() {
		a.policies, _ = readIn(ctx, r, "The network policies"+of, a.Name, r.client.ListNetworkPolicies)
	})
	reading.Go(func() {
		a.secrets, _ = read(ctx, r, "The names of the secrets"+of, func(ctx context.Context) ([]fly.Secret, error) {
			listed, err := r.client.ListSecrets(ctx, a.Name, 0)
			return listed.Secrets, err
		})
	})
	a.machines, _ = read(ctx, r, "The machines"+of, func(ctx context.Context) ([]fly.Machine, error) {
		return r.client.ListMachines(ctx, a.Name, fly.MachineFilter{})
	})
	a.definition, a.hasDefinition = lists.definitions[a.Name]
	if !a.hasDefinition && len(deploy.MembersAmong(a.machines)) > 0 && !fly.IsPostgresApp(a.machines) {
		a.definition, a.hasDefinition = readIn(ctx, r, "The deployment"+of, a.Name, r.client.DeployedDefinition)
	}
	reading.Wait()
}

// readVolumes trusts the organization's list only if that has as many volumes as the app counts.
func (r *reader) readVolumes(ctx context.Context, a fly.App, lists orgLists) []fly.Volume {
	volumes := slices.DeleteFunc(lists.volumes[a.Name], fly.Volume.IsGone)
	if lists.volumes == nil || int64(len(volumes)) != a.VolumeCount {
		volumes, _ = readIn(ctx, r, "The volumes of the app "+a.Name, a.Name, r.client.ListVolumes)
	}
	slices.SortStableFunc(volumes, func(a, b fly.Volume) int { return a.Created().Compare(b.Created()) })
	return slices.DeleteFunc(volumes, fly.Volume.IsGone)
}
