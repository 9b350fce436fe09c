package service

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/build"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/addon"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/app"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/cert"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/ip"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/logs"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/netpolicy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/peer"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/release"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/token"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// Lookups is the part of the client that services call directly: reads whose result
// is only shown or compared. Whatever writes, waits, or decides that an object is gone
// goes through the lifecycle package of that object.
type Lookups interface {
	GetApp(ctx context.Context, name string) (fly.App, error)
	ListApps(ctx context.Context, org string) ([]fly.App, error)
	ListMachines(ctx context.Context, app string, filter fly.MachineFilter) ([]fly.Machine, error)
	ListVolumes(ctx context.Context, app string) ([]fly.Volume, error)
	ListSnapshots(ctx context.Context, app, id string) ([]fly.Snapshot, error)
	ListIPs(ctx context.Context, app string) ([]fly.IP, error)
	ListCertificateHostnames(ctx context.Context, app string) ([]string, error)
	GetCertificate(ctx context.Context, app, hostname string) (fly.Certificate, error)
	ListClusters(ctx context.Context, org string) ([]fly.Cluster, error)
	ListDatabases(ctx context.Context, cluster string) ([]fly.Database, error)
	ListPostgresUsers(ctx context.Context, cluster string) ([]fly.PostgresUser, error)
	ListAddOns(ctx context.Context, org string, kind fly.AddOnType) ([]fly.AddOn, error)
	ListEgressIPs(ctx context.Context, app string) ([]fly.IP, error)
	ListBackups(ctx context.Context, cluster string) ([]fly.Backup, error)
	ListRegions(ctx context.Context) (fly.Regions, error)
	NearestGateway(ctx context.Context) (string, error)
	CurrentRelease(ctx context.Context, app string) (string, error)
	DeployedDefinition(ctx context.Context, app string) (fly.Definition, error)
	ResolveImage(ctx context.Context, app, reference string) (string, error)
	ResolveIPID(ctx context.Context, id string) (string, error)
	GetOrganization(ctx context.Context, slug string) (fly.Organization, error)
	TryOrganization(ctx context.Context, slug string) (fly.Organization, error)
	SameOrg(ctx context.Context, a, b string) (bool, error)
	DefaultOrg(ctx context.Context) (string, error)
	// RememberSecrets makes no request. It keeps values out of the log lines that an error quotes.
	RememberSecrets(values ...string)
}

// Dependencies is what a configured provider hands to its services.
type Dependencies struct {
	Client       Lookups
	AddOns       *addon.Manager
	Postgres     *postgres.Manager
	Apps         *app.Manager
	Certificates *cert.Manager
	IPs          *ip.Manager
	Logs         *logs.Quoter
	Machines     *machine.Manager
	Peers        *peer.Manager
	Policies     *netpolicy.Manager
	Tokens       *token.Manager
	Releases     *release.Manager
	Secrets      *secrets.Manager
	Volumes      *volume.Manager
	Registry     *registry.Client
	Builder      *build.Builder
	Deployer     *deploy.Deployer
	Plans        *Plans
	names        *lifecycle.Names

	// Org is the provider's organization, or "" if it names none.
	Org string
	// ConfigUnknown is set while every call fails with framework.ErrConfigUnknown.
	ConfigUnknown bool
}

// NewDependencies builds every lifecycle manager on one client.
func NewDependencies(client *fly.Client, crashWatch time.Duration, quoting logs.Options) *Dependencies {
	policy := retry.PolicyOf(client)
	volumes := volume.New(client, policy)
	appSecrets := secrets.New(client, policy)
	machines := machine.New(client, policy, volumes, crashWatch)
	return &Dependencies{
		Client: client, AddOns: addon.New(client, policy), Postgres: postgres.New(client, policy),
		Apps: app.New(client, policy, volumes), Certificates: cert.New(client, policy), IPs: ip.New(client, policy),
		Logs: logs.New(client, policy, quoting), Machines: machines, Peers: peer.New(client, policy),
		Releases: release.New(client, policy), Secrets: appSecrets, Volumes: volumes,
		Policies: netpolicy.New(client, policy), Tokens: token.New(client, policy),
		Plans: &Plans{client: client, timing: policy.Timing}, names: &lifecycle.Names{},
		Deployer: deploy.New(machines, volumes, appSecrets, policy, func(ctx context.Context, message string) { tflog.Info(ctx, message) }),
	}
}

// ResolveOrg returns the organization to use: the one named, else the provider's, else the token's.
func (d *Dependencies) ResolveOrg(ctx context.Context, named string) (string, error) {
	switch {
	case named != "":
		return named, nil
	case d.Org != "":
		return d.Org, nil
	}
	return d.Client.DefaultOrg(ctx)
}
