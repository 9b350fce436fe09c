package postgres

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const cannotChange = "A Postgres cluster cannot be changed"

func (r *clusterResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, &resp.Diagnostics, clusterModel.describe)
	var prior clusterModel
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[clusterModel](ctx, req.State, diags)
	}
	fate := r.PlanProtection(ctx, req, resp, prior.describe(), nil)
	if fate == service.Deleted {
		r.Plans.Announce(service.SourceDeleted(prior.ID.ValueString()), diags)
	}
	if fate == service.Deleted || fate == service.Vanished {
		return
	}
	plan := framework.Decode[clusterModel](ctx, req.Plan, diags)
	if req.State.Raw.IsNull() {
		if _, err := time.Parse(time.RFC3339, plan.RestoreTime.ValueString()); err != nil && framework.IsSet(plan.RestoreTime) {
			field.Refuse(diags, path.Root("restore_time"), fmt.Sprintf(`must be a time with an offset, such as "2026-03-01T12:00:00Z", not %s`, plan.RestoreTime))
		}
		if fly.IsDeveloperPlan(plan.Plan.ValueString()) && plan.DiskSizeGB.ValueInt64() > fly.MaxDeveloperDiskGB {
			field.Refuse(diags, path.Root("disk_size_gb"),
				fmt.Sprintf("must be at most %d on the plan %s", fly.MaxDeveloperDiskGB, fly.DeveloperPlan))
		}
		r.Plans.Note("new cluster", plan.Name.ValueString())
		r.PlanCopy(ctx, req, resp, plan.SourceClusterID)
		_, isReplacement := framework.Predecessor[struct{}](ctx, req, diags)
		r.Plans.CheckPostgresRegion(ctx, path.Root("region"), plan.Region.ValueString(), isReplacement, diags)
		if plan.DeletionProtection.ValueBool() && framework.IsSet(plan.Name) {
			r.refuseTakenName(ctx, req, plan, diags)
		}
		return
	}

	private := framework.GetPrivate[clusterPrivate](ctx, req.Private, diags)
	// A value that is not known yet is checked when Terraform plans again, at apply.
	if !plan.Org.IsUnknown() && r.ChangesOrg(ctx, plan.Org, prior.Org, private.Org, diags) {
		diags.AddAttributeError(path.Root("org"), cannotChange, fmt.Sprintf("The cluster is in the organization %s, and Fly cannot move it. Write org = %[1]q.", prior.Org.ValueString()))
	}
	for _, each := range plan.differences(private, prior.clusterFacts) {
		if was := prior.argument(each.name); !each.wanted.Equal(was) {
			diags.AddAttributeError(path.Root(each.name), cannotChange, fmt.Sprintf("The cluster has %s = %s, and the configuration has %s. %s", each.name, each.live, each.wanted, each.advice))
		}
	}
	// Fly does not say where an imported cluster came from.
	isUnexplained := private.IsImported && prior.SourceClusterID.IsNull()
	for _, name := range []string{"source_cluster_id", "backup_id", "restore_time"} {
		if was, is := prior.argument(name), plan.argument(name); framework.IsSet(is) && !is.Equal(was) && !isUnexplained {
			diags.AddAttributeError(path.Root(name), cannotChange, name+" counts only when a cluster is created, so remove it now, or write the value that it had. "+
				"To restore or fork, add a second fly_postgres_cluster with another name, and move the attachments to it.")
		}
	}
	if framework.IsSet(plan.PoolMode) && !plan.PoolMode.Equal(prior.PoolMode) {
		diags.AddAttributeWarning(path.Root("pool_mode"), "The pool mode is only recorded", "Fly's API neither changes nor reports it. Set it in Fly's dashboard, if you have not.")
	}
	plan.ID, plan.clusterFacts = prior.ID, prior.clusterFacts
	diags.Append(resp.Plan.Set(ctx, plan)...)
}

// refuseTakenName stops the plan of a protected cluster that exists already. That is how a tainted one is planned,
// and its Delete would refuse only after Terraform had destroyed what is inside it.
func (r *clusterResource) refuseTakenName(ctx context.Context, req resource.ModifyPlanRequest, plan clusterModel, diags *diag.Diagnostics) {
	var configured types.String
	if diags.Append(req.Config.GetAttribute(ctx, path.Root("org"), &configured)...); configured.IsUnknown() || diags.HasError() {
		return
	}
	ctx, cancel := r.Plans.WithLookupTimeout(ctx)
	defer cancel()
	org, err := r.ResolveOrg(ctx, configured.ValueString())
	if err != nil {
		return // The apply reports it.
	}
	clusters, _ := r.Client.ListClusters(ctx, org) // Without the list, the apply decides.
	for _, cluster := range clusters {
		if cluster.Name == plan.Name.ValueString() && !cluster.IsGone() {
			diags.AddError("Cannot create "+plan.describe(), "It exists already, and has deletion_protection. If it is tainted, run `terraform untaint` to keep it. "+
				framework.MovedAdvice+" If it is not in state, import it:\n\n"+framework.ImportBlock(r.TypeName, cluster.ID))
		}
	}
}

func (m clusterModel) argument(name string) attr.Value {
	return map[string]attr.Value{
		"name": m.Name, "region": m.Region, "plan": m.Plan, "disk_size_gb": m.DiskSizeGB, "pg_major_version": m.MajorVersion, "postgis_enabled": m.PostGISEnabled,
		"source_cluster_id": m.SourceClusterID, "backup_id": m.BackupID, "restore_time": m.RestoreTime,
	}[name]
}

// difference is an argument that is not what Fly has.
type difference struct {
	name         string
	wanted, live attr.Value
	advice       string
}

// differences returns the arguments that are set, and that differ from a cluster's.
func (m clusterModel) differences(private clusterPrivate, facts clusterFacts) (found []difference) {
	const (
		inDashboard = "Make the change in Fly's dashboard first, and then write it here."
		newCluster  = "Put the value back, or add a second fly_postgres_cluster and copy the data to it."
	)
	livePlan := facts.CurrentPlan
	if strings.EqualFold(livePlan.ValueString(), m.Plan.ValueString()) {
		livePlan = m.Plan
	}
	for _, each := range []difference{
		{name: "name", live: types.StringValue(private.Name), advice: "Fly's API cannot rename it. " + newCluster},
		{name: "region", live: types.StringValue(private.Region), advice: newCluster},
		{name: "plan", live: livePlan, advice: inDashboard},
		{name: "disk_size_gb", live: facts.CurrentDiskSizeGB, advice: "Fly grows the disk by itself, so put the value back or write the present size."},
		{name: "pg_major_version", live: types.StringValue(private.MajorVersion), advice: newCluster},
		{name: "postgis_enabled", live: types.BoolValue(private.PostGISEnabled), advice: newCluster},
	} {
		if each.wanted = m.argument(each.name); framework.IsSet(each.wanted) && !each.wanted.Equal(each.live) {
			found = append(found, each)
		}
	}
	return found
}
