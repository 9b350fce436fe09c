package deployment

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/data"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

var errNeverDeployed = errors.New("the app has no complete release, and no machines that a deploy has made")

type deploymentData struct{ service.DataSource }

var _ datasource.DataSourceWithConfigure = (*deploymentData)(nil)

// NewDataSource is the data source fly_deployment.
func NewDataSource() datasource.DataSource {
	return &deploymentData{service.DataSource{TypeName: "fly_deployment"}}
}

type deploymentDetails struct {
	App            string                  `tfsdk:"app"`
	Image          types.String            `tfsdk:"image"`
	ImageDigest    types.String            `tfsdk:"image_digest"`
	ReleaseVersion types.Int64             `tfsdk:"release_version"`
	Config         types.String            `tfsdk:"config"`
	ProcessGroups  map[string]groupDetails `tfsdk:"process_groups"`
}

type groupDetails struct {
	Regions counts `tfsdk:"regions"`
}

func (*deploymentData) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	regions := schema.MapAttribute{
		MarkdownDescription: "The number of its machines in each region, without standbys.", Computed: true, ElementType: types.Int64Type,
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reads what an app runs, whether Terraform or `fly deploy` has deployed it.",
		Attributes: data.Attributes{
			"app": data.App(),
			"image": data.String("The image with its digest, for the `image` of another deployment in the organization. " +
				"While the machines differ, it is that of the oldest release among them. " +
				"Without machines, it is that of the newest complete release."),
			"image_digest":    data.String("The digest in `image`. It is null for a tag that only machines with containers run."),
			"release_version": data.Int64("The version of the newest release that a machine has. It is null if there is none."),
			"config": data.String("The configuration of the newest complete release as JSON, with the values of its `env`. " +
				"It is null if there is none."),
			"process_groups": schema.MapNestedAttribute{
				MarkdownDescription: "The process groups that have machines, by name.", Computed: true,
				NestedObject: schema.NestedAttributeObject{Attributes: data.Attributes{regionsAttribute: regions}},
			},
		},
	}
}

func (d *deploymentData) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	app := data.StringArgument(ctx, req, resp, "app")
	data.Read(ctx, resp, "the deployment of the app "+app, func(ctx context.Context) (deploymentDetails, error) {
		details := deploymentDetails{App: app, ProcessGroups: map[string]groupDetails{}}
		machines := deploy.Deployment(app)
		observed, err := d.Deployer.Observe(ctx, machines, plan.Snapshot{}, plan.Record{})
		if err != nil {
			return details, err
		}
		if len(observed.Members()) > 0 {
			details.fromMachines(machines, observed)
		} else if err := d.fromRelease(ctx, &details); err != nil {
			return details, err
		}
		_, digest, _ := strings.Cut(details.Image.ValueString(), "@")
		definition, err := d.Client.DeployedDefinition(ctx, app)
		details.ImageDigest, details.Config = framework.StringOrNull(digest), framework.StringOrNull(definition.JSON)
		return details, err
	})
}

func (m *deploymentDetails) fromMachines(machines deploy.Fleet, observed deploy.Observed) {
	state := fleet.Found(machines.Snapshot(observed, plan.Snapshot{}, configs{applied: &plan.Applied{}}), fly.ImplicitGroup)
	image := fly.RunningImage{Reference: state.Record.Image.Reference}
	for _, machine := range observed.Members() {
		// Members can have one tag and different digests, and the record has that of the oldest release.
		isFirstOrRecorded := image.Digest == "" || machine.ImageRef.Digest == state.Record.Image.Digest
		if isFirstOrRecorded && showsDigestOf(machine, image.Reference) {
			image.Digest = machine.ImageRef.Digest
		}
	}
	m.Image = framework.StringOrNull(image.Pinned())
	for name, members := range state.Snapshot.ByGroup(fly.ImplicitGroup) {
		m.ProcessGroups[name] = groupDetails{Regions: state.Record.Counts(name, members)}
	}
	for _, member := range state.Snapshot.Members() {
		if member.ReleaseVersion > m.ReleaseVersion.ValueInt64() {
			m.ReleaseVersion = types.Int64Value(member.ReleaseVersion)
		}
	}
}

// fromRelease is for an app that is scaled to zero.
func (d *deploymentData) fromRelease(ctx context.Context, details *deploymentDetails) error {
	releases, err := d.Releases.List(ctx, details.App, releasesShown)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(releases, func(release fly.Release) bool { return release.Status == fly.ReleaseComplete })
	if i < 0 {
		return errNeverDeployed
	}
	details.Image, details.ReleaseVersion = framework.StringOrNull(releases[i].Image), types.Int64Value(releases[i].Version)
	return nil
}
