package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type attachmentResource struct{ service.Keyed }

var (
	_ resource.ResourceWithConfigure   = (*attachmentResource)(nil)
	_ resource.ResourceWithModifyPlan  = (*attachmentResource)(nil)
	_ resource.ResourceWithImportState = (*attachmentResource)(nil)
	_ resource.ResourceWithIdentity    = (*attachmentResource)(nil)
)

// NewAttachment is fly_postgres_attachment.
func NewAttachment() resource.Resource {
	r := &attachmentResource{keyed("fly_postgres_attachment", "cluster_id", "app", "secret_name")}
	r.MutableIdentity = true // It moves to another cluster in place.
	return r
}

func (r *attachmentResource) requireSameOrg(ctx context.Context, name string, cluster fly.Cluster) error {
	app, err := r.Apps.Get(ctx, name, false)
	if err != nil {
		return fmt.Errorf("reading the app %s: %w", name, err)
	}
	same, err := r.Client.SameOrg(ctx, app.Organization.Slug, cluster.Organization.Slug)
	if err == nil && !same {
		return fmt.Errorf("the app is in the organization %s and the cluster in %s, whose private network it cannot reach", app.Organization.Slug, cluster.Organization.Slug)
	}
	return err
}

// record lists the app at the cluster. The app works without that, so a failure only warns, as in flyctl.
func (r *attachmentResource) record(ctx context.Context, m attachmentModel, private *attachmentPrivate, diags *diag.Diagnostics) {
	r.Plans.Note("attached", m.ClusterID.ValueString(), m.App.ValueString())
	err := r.Postgres.Attach(ctx, private.ref(m.ClusterID), m.App.ValueString())
	if private.LacksRecord = err != nil; err != nil {
		diags.AddWarning("The cluster may not list the app", r.Explain(err, "The secret is set, and the app can use it. The next apply tries again."))
	}
}

func (r *attachmentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[attachmentModel](ctx, req.Plan, diags)
	ctx, cancel := context.WithTimeout(ctx, framework.Create.Timeout(plan.Timeouts, service.DeliveryTimeout))
	defer cancel()
	var private attachmentPrivate
	err := r.CreateUnique(ctx, plan.describeSecret(), func() error { return r.write(ctx, &plan, attachmentModel{}, &private, diags) })
	if r.Failed(diags, "create "+plan.describe(), err) {
		return
	}
	r.record(ctx, plan, &private, diags)
	// The machines have a URL only if this attachment replaces another.
	if private.OwesRestart = r.Plans.Count("attachment destroyed", plan.describeSecret()) > 0; private.OwesRestart {
		r.restartMachines(ctx, plan, &private, diags)
	} else {
		r.WarnOfUndeliveredSecrets(ctx, plan.App.ValueString(), 0, plan.SecretsVersion.ValueInt64(), diags)
	}
	plan.ID = plan.SecretName
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *attachmentResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[attachmentModel](ctx, req.State, diags), framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()

	app, name, isImport := state.App.ValueString(), state.SecretName.ValueString(), state.ID.IsNull()
	live, err := r.Secrets.Get(ctx, app, map[string]string{name: state.SecretDigest.ValueString()}, state.SecretsVersion.ValueInt64())
	if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}
	secret := live[name]
	cluster, err := r.Postgres.Get(ctx, private.ref(state.ClusterID))
	if errors.Is(err, fly.ErrGone) && !isImport {
		// It stays in state, so that it can replace the dead URL in the secret and in the machines, or remove it.
		diags.AddWarning("The cluster of an attachment is gone", "The secret "+name+" of the app "+app+" names a cluster that has been deleted.")
		private.AwaitsPassword = false
		framework.SetPrivate(ctx, resp.Private, private, diags)
		return
	} else if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}

	private.Org = cluster.Organization.Slug
	private.LacksRecord = private.LacksRecord && !cluster.IsAttachedTo(app)
	if isImport {
		state.ID, state.SecretDigest = state.SecretName, framework.StringOrNull(secret.Digest)
		state.SecretsVersion = types.Int64Value(0) // Fly tells a version only to a write, and max() takes no null.
	} else if r.Failed(diags, "read "+state.describe(), r.examine(ctx, state, cluster, secret.Digest, &private)) {
		return
	}
	if private.ForeignDigest != "" {
		warnOfForeignSecret(state, diags)
	}
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *attachmentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Plan, diags)
	private := framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := context.WithTimeout(ctx, framework.Update.Timeout(plan.Timeouts, service.DeliveryTimeout))
	defer cancel()

	former, moves := private.ref(prior.ClusterID), !plan.ClusterID.Equal(prior.ClusterID)
	if plan.SecretsVersion.IsUnknown() && r.Failed(diags, "update "+plan.describe(), r.write(ctx, &plan, prior, &private, diags)) {
		framework.SetPrivate(ctx, resp.Private, private, diags)
		return
	}
	if private.OwesRestart {
		r.restartMachines(ctx, plan, &private, diags)
	}
	if !plan.isLeftAlone() {
		r.record(ctx, plan, &private, diags)
	}
	if moves {
		if err := r.Postgres.Detach(ctx, former, plan.App.ValueString()); err != nil {
			diags.AddWarning("The former cluster still lists the app", r.Explain(err, "The app no longer uses it. `fly mpg detach` removes the entry."))
		}
	}
	plan.ID = plan.SecretName
	service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *attachmentResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state, private := framework.Decode[attachmentModel](ctx, req.State, diags), framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	ctx, cancel := framework.Delete.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	app, name := state.App.ValueString(), state.SecretName.ValueString()
	isHandedOver := framework.Successor[service.SecretsSuccessor](ctx, req, resp).Sets(app, name)
	if isHandedOver && state.isLeftAlone() {
		diags.AddError(needsLogin, state.adviceToGiveLogin()+" Apply that before you replace the attachment. If it is tainted, run `terraform untaint`.")
		return
	}
	r.Plans.Note("attachment destroyed", state.describeSecret())
	r.Failed(diags, "destroy "+state.describe(), r.DeleteUnique(state.describeSecret(), func() error {
		var err error
		if isHandedOver {
			r.Plans.HandOverSecret(app, name, state.SecretDigest.ValueString())
		} else {
			err = r.Secrets.RemoveIfUnchanged(ctx, app, name, state.SecretDigest.ValueString(), state.SecretsVersion.ValueInt64())
		}
		if errors.As(err, new(*secrets.NotOursError)) {
			diags.AddWarning("The secret of an attachment was kept", "Somebody else has set "+state.describeSecret()+" since Terraform did, so it was not removed.")
		} else if err != nil {
			return err
		}
		if r.Plans.Count("attached", state.ClusterID.ValueString(), app) > 0 {
			return nil // The record is now that of the attachment which replaces this one.
		}
		return r.Postgres.Detach(ctx, private.ref(state.ClusterID), app)
	}))
}
