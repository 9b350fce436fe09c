// Package provider implements the provider block, and registers the resources, data sources and actions.
package provider

import (
	"context"
	"net/http"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/addon"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/app"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/cert"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/deployment"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/group"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/image"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/ip"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/netpolicy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/peer"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/task"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/token"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/volume"
)

// Address is the provider's source address.
const Address = "registry.terraform.io/terraformproviderfly/fly"

// Provider is terraform-provider-fly.
type Provider struct {
	version string
	// Tests replace Timing to shorten the pauses, and Getenv to run several providers in one process.
	Timing fly.Timing
	Getenv func(string) string
	// Transport takes the place of the network in simulations.
	Transport http.RoundTripper

	// dependencies is nil until Configure.
	dependencies atomic.Pointer[service.Dependencies]

	mu      sync.Mutex
	closers []func()

	warnings pendingWarnings
}

var (
	_ provider.ProviderWithListResources      = (*Provider)(nil)
	_ provider.ProviderWithActions            = (*Provider)(nil)
	_ provider.ProviderWithEphemeralResources = (*Provider)(nil)
)

// New builds the provider.
func New(version string) *Provider {
	return &Provider{version: version, Timing: fly.DefaultTiming(), Getenv: os.Getenv}
}

// Server serves the provider over protocol 6.
func (p *Provider) Server() tfprotov6.ProviderServer {
	server, _ := providerserver.NewProtocol6(p)().(protocolServer) // TestServerKeepsTheProtocolsOptionalParts checks this.
	return warningServer{fastPathServer{validationServer{server}, p}, &p.warnings}
}

// Close releases what Configure set up. The closers run concurrently, because Terraform kills a
// provider less than 2 s after it stops serving.
func (p *Provider) Close() {
	p.mu.Lock()
	closers := p.closers
	p.closers = nil
	p.mu.Unlock()
	var closing sync.WaitGroup
	for _, closer := range closers {
		closing.Go(closer)
	}
	closing.Wait()
}

func (p *Provider) onClose(closer func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closers = append(p.closers, closer)
}

func (p *Provider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "fly", p.version
}

func (*Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		app.NewResource,
		ip.NewResource, ip.NewEgressResource,
		postgres.NewCluster, postgres.NewDatabase, postgres.NewUser, postgres.NewExtension, postgres.NewAttachment,
		addon.NewRedis, addon.NewBucket,
		machine.NewResource,
		peer.NewResource, netpolicy.NewResource, token.NewResource,
		group.NewResource,
		deployment.NewResource,
		task.NewResource,
		image.NewResource, image.NewBuild,
		volume.NewResource,
		secrets.NewResource,
		cert.NewResource, cert.NewValidation,
	}
}

func (*Provider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		app.NewDataSource, app.NewAppsDataSource,
		image.NewDataSource,
		deployment.NewDataSource, deployment.NewReleasesDataSource,
		addon.NewRedisDataSource, addon.NewBucketDataSource,
		ip.NewDataSource,
		machine.NewDataSource, machine.NewMachinesDataSource,
		volume.NewDataSource, volume.NewVolumesDataSource, volume.NewSnapshotsDataSource,
		cert.NewDataSource,
		postgres.NewClusterDataSource, postgres.NewBackupsDataSource,
		platform.NewOrganization, platform.NewRegions,
	}
}

func (*Provider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		app.NewList, deployment.NewList, machine.NewList, volume.NewList,
		ip.NewList, ip.NewEgressList, cert.NewList,
		postgres.NewClusterList, postgres.NewDatabaseList, postgres.NewUserList,
		addon.NewRedisList, addon.NewBucketList,
	}
}

func (*Provider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{
		machine.NewStartAction, machine.NewStopAction, machine.NewRestartAction, machine.NewExecAction,
		task.NewRunAction, task.NewRestartAction,
		volume.NewSnapshotAction,
	}
}

func (*Provider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{app.NewDeployToken, postgres.NewCredentials}
}
