package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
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

// foreignSecretError reports a secret that the resource did not set.
type foreignSecretError struct{ exists *fly.ExistsError }

func (e foreignSecretError) Unwrap() error { return e.exists }

func (e foreignSecretError) Error() string {
	return "this resource did not set " + e.exists.What + ", so it is never overwritten. Remove it with `fly secrets unset --stage`, choose another secret_name, " +
		"or take it over with an import, after `terraform state rm` if the resource is in state:\n\n" + framework.ImportBlock("fly_postgres_attachment", e.exists.ImportID) +
		"\n\nThe apply after that import writes the secret"
}

// url returns the connection string, and its hash. Fly's passwords are random, so the hash tells nothing of them.
func (r *attachmentResource) url(ctx context.Context, m attachmentModel, cluster fly.Cluster) (url, hash string, err error) {
	connection, err := r.Postgres.Connect(ctx, cluster, m.User.ValueString(), m.Database.ValueString())
	if url = connection.DirectURL; m.Pooled.ValueBool() {
		url = connection.PooledURL
	}
	return url, fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.describe()+url))), err
}

// write sets the secret, unless it has the URL already. For a create, prior and private are zero.
func (r *attachmentResource) write(ctx context.Context, plan *attachmentModel, prior attachmentModel, private *attachmentPrivate) error {
	app, name := plan.App.ValueString(), plan.SecretName.ValueString()
	cluster, err := r.Postgres.AwaitReady(ctx, plan.ClusterID.ValueString())
	if err == nil && !plan.ClusterID.Equal(prior.ClusterID) {
		err = r.requireSameOrg(ctx, app, cluster)
	}
	if err != nil {
		return err
	}
	url, hash, err := r.url(ctx, *plan, cluster)
	if err != nil || hash == private.URLHash && !private.IsOutdated {
		plan.SecretsVersion, plan.SecretDigest = prior.SecretsVersion, prior.SecretDigest
		return err
	}
	// Only Fly's reply tells this write from somebody else's, so Ctrl-C must not cut it off.
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	written, err := r.Secrets.Write(ctx, app, secrets.Change{
		Set: map[string]string{name: url}, Version: prior.SecretsVersion.ValueInt64(), MustHaveDigest: map[string]string{name: prior.SecretDigest.ValueString()},
	})
	if errors.Is(err, secrets.ErrNotOurs) {
		return foreignSecretError{&fly.ExistsError{What: plan.describeSecret(), ImportID: cluster.ID + "," + app + "," + name}}
	} else if err != nil {
		return err
	}
	plan.SecretsVersion, plan.SecretDigest = types.Int64Value(written.Version), types.StringValue(written.Set[name].Digest)
	private.Org, private.URLHash, private.IsOutdated = cluster.Organization.Slug, hash, false
	return nil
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
	err := r.Postgres.Attach(ctx, private.ref(m.ClusterID), m.App.ValueString())
	if private.LacksRecord = err != nil; err != nil {
		diags.AddWarning("The cluster does not list the app", r.Explain(err, "The secret is set, and the app can use it. The next apply tries again."))
	}
}

func (r *attachmentResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	plan := framework.Decode[attachmentModel](ctx, req.Plan, diags)
	ctx, cancel := framework.Create.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	var private attachmentPrivate
	err := r.CreateUnique(ctx, plan.describeSecret(), func() error { return r.write(ctx, &plan, attachmentModel{}, &private) })
	if !r.Failed(diags, "create "+plan.describe(), err) {
		r.record(ctx, plan, &private, diags)
		plan.ID = plan.SecretName
		service.Save(ctx, &r.Keyed, plan, &resp.State, resp.Identity, diags)
		framework.SetPrivate(ctx, resp.Private, private, diags)
	}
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
	secret, hasSecret := live[name]
	cluster, err := r.Postgres.Get(ctx, private.ref(state.ClusterID))
	if errors.Is(err, fly.ErrGone) && hasSecret && !isImport {
		// It stays in state, so that it can replace or remove the dead URL, which would block a new attachment.
		diags.AddWarning("The cluster of an attachment is gone", "The secret "+name+" of the app "+app+" names a cluster that has been deleted.")
		return
	} else if r.ReadFailed(ctx, resp, state.describe(), err) {
		return
	}

	private.Org, private.LacksRecord = cluster.Organization.Slug, !cluster.IsAttachedTo(app)
	switch {
	case isImport:
		state.ID, state.SecretDigest = state.SecretName, framework.StringOrNull(secret.Digest)
	case !hasSecret:
		private.IsOutdated = true
	case secret.Digest != state.SecretDigest.ValueString():
		private.IsOutdated = false
		diags.AddWarning("The secret of an attachment was set by somebody else", fmt.Sprintf("The secret %s of the app %s is no longer the one that Terraform wrote, and is left alone. "+
			"To have it written again, remove it with `fly secrets unset %[1]s -a %[2]s --stage`, and apply.", name, app))
	case cluster.IsReady() && !state.User.IsNull():
		// A token that may not read the password, or a user or a database that is gone, changes nothing that is known.
		if _, hash, err := r.url(ctx, state, cluster); err == nil {
			private.IsOutdated = hash != private.URLHash
		}
	}
	diags.Append(resp.State.Set(ctx, state)...)
	framework.SetPrivate(ctx, resp.Private, private, diags)
}

func (r *attachmentResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, plan := framework.Decode[attachmentModel](ctx, req.State, diags), framework.Decode[attachmentModel](ctx, req.Plan, diags)
	private := framework.GetPrivate[attachmentPrivate](ctx, req.Private, diags)
	r.StoreIdentity(ctx, req.State, resp.Identity, diags)
	ctx, cancel := framework.Update.WithTimeout(ctx, plan.Timeouts)
	defer cancel()
	former, moves := private.ref(prior.ClusterID), !plan.ClusterID.Equal(prior.ClusterID)
	if plan.SecretsVersion.IsUnknown() && r.Failed(diags, "update "+plan.describe(), r.write(ctx, &plan, prior, &private)) {
		return
	}
	if private.LacksRecord || moves {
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
	r.Failed(diags, "destroy "+state.describe(), r.DeleteUnique(state.describeSecret(), func() error {
		err := r.Secrets.RemoveIfUnchanged(ctx, app, name, state.SecretDigest.ValueString(), state.SecretsVersion.ValueInt64())
		if errors.Is(err, secrets.ErrNotOurs) {
			diags.AddWarning("The secret of an attachment was kept", "Somebody else has set "+state.describeSecret()+" since Terraform did, so it was not removed.")
		} else if err != nil {
			return err
		}
		return r.Postgres.Detach(ctx, private.ref(state.ClusterID), app)
	}))
}
