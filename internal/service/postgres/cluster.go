package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type clusterResource struct{ service.Protected }

var (
	_ resource.ResourceWithConfigure   = (*clusterResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*clusterResource)(nil)
	_ resource.ResourceWithImportState = (*clusterResource)(nil)
	_ resource.ResourceWithIdentity    = (*clusterResource)(nil)
)

// NewCluster is fly_postgres_cluster.
func NewCluster() resource.Resource { return newCluster() }

func newCluster() *clusterResource {
	return &clusterResource{service.Protected{
		Keyed: keyed("fly_postgres_cluster", "id"), Origins: []string{"source_cluster_id"},
		HowToRestore: "If another cluster has the data, set source_cluster_id to its ID, and apply. " +
			"Otherwise ask Fly's support whether it has a backup. " +
			"If that gives you a new cluster, run `terraform state rm` on the resource, and import the new one.",
	}}
}

func (r *clusterResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[clusterModel](ctx, req.Plan, diags)
	ctx, cancel := context.WithTimeout(ctx, framework.Create.Timeout(plan.Timeouts, clusterTimeout))
	defer cancel()
	create := r.createEmpty
	if !plan.SourceClusterID.IsNull() {
		create = r.createCopy
	}
	var created retry.Created[fly.Cluster]
	err := r.CreateUnique(ctx, plan.describe(), func() (err error) {
		created, err = create(ctx, &plan)
		return err
	})
	if r.CreateFailed(diags, plan.describe(), err) {
		return
	}
	framework.Warn(diags, "Check "+plan.describe(), created.Warning)

	// However the wait ends, the cluster goes into state.
	cluster, err := r.Postgres.AwaitNew(ctx, created.Object.ID)
	if r.Failed(diags, "finish creating "+plan.describe(), err, service.UntaintNote); cluster.ID == "" {
		cluster = created.Object
	}
	plan.ID, plan.clusterFacts = types.StringValue(cluster.ID), clusterFacts{}
	plan.fromAPI(cluster)
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, privateOf(cluster), diags)
}

func (r *clusterResource) createEmpty(ctx context.Context, plan *clusterModel) (retry.Created[fly.Cluster], error) {
	org, err := r.ResolveOrg(ctx, plan.Org.ValueString())
	if err != nil {
		return retry.Created[fly.Cluster]{}, err
	}
	plan.Org = types.StringValue(org)
	diskGB := plan.DiskSizeGB.ValueInt64()
	if diskGB == 0 && !fly.IsDeveloperPlan(plan.Plan.ValueString()) {
		diskGB = defaultDiskGB
	}
	return r.Postgres.Create(ctx, fly.ClusterRequest{
		Org: org, Name: plan.Name.ValueString(), Region: plan.Region.ValueString(), Plan: plan.Plan.ValueString(),
		DiskSizeGB: diskGB, MajorVersion: cmp.Or(plan.MajorVersion.ValueString(), defaultVersion),
		PostGISEnabled: plan.PostGISEnabled.ValueBool(), PoolMode: plan.PoolMode.ValueString(),
	})
}

// createCopy refuses an argument that is not the source's, which Fly would ignore.
func (r *clusterResource) createCopy(ctx context.Context, plan *clusterModel) (none retry.Created[fly.Cluster], err error) {
	source, err := r.Postgres.AwaitReady(ctx, plan.SourceClusterID.ValueString())
	if err != nil {
		return none, fmt.Errorf("reading the source: %w", err)
	}
	var facts clusterFacts
	facts.fromAPI(source)
	for _, each := range plan.differences(privateOf(source), facts) {
		if each.name != "name" && (each.name != "disk_size_gb" || plan.DiskSizeGB.ValueInt64() > source.DiskSizeGB) {
			return none, fmt.Errorf("a copy has the settings of its source, whose %s is %s, not %s; remove that argument", each.name, each.live, each.wanted)
		}
	}
	framework.SetIfUnknown(&plan.Org, types.StringValue(source.Organization.Slug))
	if same, err := r.Client.SameOrg(ctx, plan.Org.ValueString(), source.Organization.Slug); err != nil {
		return none, err
	} else if !same {
		return none, fmt.Errorf("a copy is in the organization of its source, %s; remove org", source.Organization.Slug)
	}
	return r.Postgres.Copy(ctx, source, fly.CopyRequest{Name: plan.Name.ValueString(), BackupID: plan.BackupID.ValueString(), Time: plan.RestoreTime.ValueString()})
}

func (r *clusterResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[clusterModel](ctx, req.State, diags), framework.GetPrivate[clusterPrivate](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	cluster, err := r.Postgres.Get(ctx, private.ref(state.ID))
	if r.ReadFailed(ctx, resp, "the Postgres cluster "+cmp.Or(state.Name.ValueString(), state.ID.ValueString()), err) {
		return
	}
	now := privateOf(cluster)
	if now.IsImported = private.IsImported; state.Name.IsNull() {
		state.Org, state.Name, state.Region = types.StringValue(now.Org), types.StringValue(now.Name), types.StringValue(now.Region)
		state.Plan, state.DiskSizeGB, state.MajorVersion = types.StringValue(cluster.Plan), types.Int64Value(cluster.DiskSizeGB), types.StringValue(now.MajorVersion)
		state.PostGISEnabled, state.DeletionProtection, now.IsImported = types.BoolValue(now.PostGISEnabled), types.BoolValue(true), true
	}
	if state.fromAPI(cluster); cluster.Status == fly.ClusterFailed || cluster.Status == fly.ClusterError {
		diags.AddWarning("A Postgres cluster has failed", "Fly reports "+state.describe()+" with the status "+string(cluster.Status)+". Look at it in Fly's dashboard.")
	}
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, now, diags)
}

// Update makes no API call. The plan has refused every change that Fly would have to make.
func (r *clusterResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior := framework.Decode[clusterModel](ctx, req.State, &resp.Diagnostics)
	if !r.RefuseIfVanished(ctx, req, resp, prior.describe()) {
		resp.State.Raw = req.Plan.Raw
	}
	r.StoreIdentity(ctx, resp.State, resp.Identity, &resp.Diagnostics)
}

func (r *clusterResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[clusterModel](ctx, req.State, diags), framework.GetPrivate[clusterPrivate](ctx, req.Private, diags)
	if !r.MayDelete(ctx, req, resp, state.describe()) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, framework.Delete.Timeout(state.Timeouts, clusterTimeout))
	defer cancel()
	next := framework.Successor[service.Successor](ctx, req, resp)
	if r.Failed(diags, "replace "+state.describe(), r.checkSuccessor(ctx, next, state, private)) {
		return
	}
	r.Failed(diags, "destroy "+state.describe(), r.DeleteUnique(state.describe(), func() error { return r.Postgres.Delete(ctx, private.ref(state.ID)) }))
}

// checkSuccessor refuses a replacement that would delete the successor's source, or a database that Terraform has not dropped.
// With -target, Terraform does not plan the cluster's databases at all, so nothing tells whether one is protected.
func (r *clusterResource) checkSuccessor(ctx context.Context, next service.Successor, state clusterModel, private clusterPrivate) error {
	if err := next.RequireOtherSource(state.ID.ValueString()); err != nil {
		return err
	}
	wasNeverReady := state.Host.IsNull()
	if !next.IsPlanned || wasNeverReady {
		return nil
	}
	return r.Postgres.RequireNoDatabases(ctx, private.ref(state.ID))
}
