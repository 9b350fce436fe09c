package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/secrets"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// This file decides whose an attachment's secret is, writes it, and takes it to the machines.

// foreignSecretError reports a secret that the resource did not set.
type foreignSecretError struct{ exists *fly.ExistsError }

func (m attachmentModel) foreignSecret() foreignSecretError {
	id := strings.Join([]string{m.ClusterID.ValueString(), m.App.ValueString(), m.SecretName.ValueString()}, ",")
	return foreignSecretError{&fly.ExistsError{What: m.describeSecret(), ImportID: id}}
}

func (e foreignSecretError) Unwrap() error { return e.exists }

func (e foreignSecretError) Error() string {
	return "this resource did not set " + e.exists.What + ", so it is never overwritten. Remove it with `fly secrets unset --stage`, choose another secret_name, " +
		"or take it over with an import, after `terraform state rm` if the resource is in state:\n\n" + framework.ImportBlock("fly_postgres_attachment", e.exists.ImportID) +
		"\n\nThe apply after that import writes the secret if the resource has both user and database"
}

// connectionString is a URL with a hash of it. Fly's passwords are random, so the hash tells nothing of them.
type connectionString struct{ url, hash string }

func (m attachmentModel) connectionString(connection lifecycle.Connection) connectionString {
	url := connection.DirectURL
	if m.Pooled.ValueBool() {
		url = connection.PooledURL
	}
	return connectionString{url, fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.describe()+url)))}
}

// examine is for a refresh. digest is that of the secret, or empty if there is none.
func (r *attachmentResource) examine(ctx context.Context, state attachmentModel, cluster fly.Cluster, digest string, private *attachmentPrivate) error {
	app, name, written := state.App.ValueString(), state.SecretName.ValueString(), state.SecretDigest.ValueString()
	private.IsInDoubt, private.AwaitsPassword = false, state.login().getsNewPassword(r.Plans)
	if len(r.Plans.SharedSecrets(app, []string{name}, state.SecretsVersion.ValueInt64())) > 0 {
		private.MayHaveWritten = true // The value is one of this configuration's.
	}
	// A token that may not read the password, or a user that is gone, changes nothing that is known.
	hasNewURL := private.IsOutdated && digest == written
	if cluster.IsReady() && !state.User.IsNull() {
		if now, err := r.Postgres.ConnectionOf(ctx, cluster, state.User.ValueString(), state.Database.ValueString()); err == nil {
			hasNewURL = state.connectionString(now).hash != private.URLHash
		}
	}
	if digest == "" || digest == written || private.MayHaveWritten {
		private.IsOutdated, private.ForeignDigest = hasNewURL || digest != written || private.MayHaveWritten, ""
		return nil
	}

	// The secret has another value than state knows, as it has after a write that was killed.
	wasAnnounced, hasMachines, err := r.Machines.FindSecretWrite(ctx, app, name, state.SecretsVersion.ValueInt64())
	switch {
	case err != nil:
		return err
	case wasAnnounced && private.ForeignDigest == "":
		private.IsOutdated, private.MayHaveWritten = true, true
	case hasNewURL && !hasMachines && private.ForeignDigest == "":
		private.IsOutdated, private.IsInDoubt = true, true
	default:
		private.IsOutdated, private.ForeignDigest = false, digest
	}
	return nil
}

func warnOfForeignSecret(m attachmentModel, diags *diag.Diagnostics) {
	diags.AddWarning("The secret of an attachment was set by somebody else", fmt.Sprintf("The secret %s of the app %s is no longer the one that Terraform wrote, and is left alone. "+
		"To have it written again, remove it with `fly secrets unset %[1]s -a %[2]s --stage`, and apply.", m.SecretName.ValueString(), m.App.ValueString()))
}

// write sets the secret, unless it has the URL already. For a create, prior and private are zero.
func (r *attachmentResource) write(ctx context.Context, plan *attachmentModel, prior attachmentModel, private *attachmentPrivate, diags *diag.Diagnostics) error {
	cluster, err := r.Postgres.AwaitReady(ctx, plan.ClusterID.ValueString())
	if err == nil && !plan.ClusterID.Equal(prior.ClusterID) {
		err = r.requireSameOrg(ctx, plan.App.ValueString(), cluster)
	}
	if err != nil {
		return err
	}
	connection, err := r.Postgres.TakeConnection(ctx, cluster, plan.User.ValueString(), plan.Database.ValueString(), func(now lifecycle.Connection) bool {
		return !private.AwaitsPassword || plan.connectionString(now).hash != private.URLHash
	})
	wanted := plan.connectionString(connection)
	plan.SecretsVersion, plan.SecretDigest = prior.SecretsVersion, prior.SecretDigest
	if err != nil || wanted.hash == private.URLHash && !private.IsOutdated {
		return err
	}

	if prior.SecretsVersion.ValueInt64() > 0 && private.ForeignDigest == "" {
		// The password may have ended already, so the write goes on even if there can be no record.
		wasAnnounced, _ := r.Machines.AnnounceSecretWrite(ctx, prior.App.ValueString(), prior.SecretName.ValueString(), prior.SecretsVersion.ValueInt64())
		private.MayHaveWritten = private.MayHaveWritten || wasAnnounced
	}
	asksForRotation := private.AwaitsPassword || !plan.PasswordVersion.Equal(prior.PasswordVersion)
	mayBeOwn := private.MayHaveWritten || asksForRotation && private.IsInDoubt
	written, err := r.writeIfOwn(ctx, *plan, wanted.url, mayBeOwn)
	asksForChange := asksForRotation || plan.login() != prior.login() || !plan.Database.Equal(prior.Database) || !plan.Pooled.Equal(prior.Pooled)
	if foreign, isForeign := errors.AsType[*secrets.NotOursError](err); isForeign {
		private.IsOutdated, private.ForeignDigest = false, foreign.Digest
		if asksForChange {
			return plan.foreignSecret()
		}
		warnOfForeignSecret(*plan, diags)
		return nil
	}
	if err != nil {
		private.MayHaveWritten = private.MayHaveWritten || errors.Is(err, secrets.ErrMayHaveWritten)
		return err
	}

	digest := written.Set[plan.SecretName.ValueString()].Digest
	plan.SecretsVersion, plan.SecretDigest = types.Int64Value(written.Version), types.StringValue(digest)
	isSameURL := prior.isLeftAlone() && digest == prior.SecretDigest.ValueString()
	*private = attachmentPrivate{inCluster: inCluster{Org: cluster.Organization.Slug}, URLHash: wanted.hash, OwesRestart: private.OwesRestart || !isSameURL}
	return nil
}

// writeIfOwn sets the secret if it is absent, has the digest in m or its predecessor's, or is proved to hold the URL already. With force, it sets it in any case.
func (r *attachmentResource) writeIfOwn(ctx context.Context, m attachmentModel, url string, force bool) (secrets.Written, error) {
	// Only Fly's reply tells this write from somebody else's, so Ctrl-C must not cut it off.
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	app, name := m.App.ValueString(), m.SecretName.ValueString()
	change := secrets.Change{Set: map[string]string{name: url}, Version: m.SecretsVersion.ValueInt64()}
	if !force {
		change.MustHaveDigest = map[string]string{name: m.SecretDigest.ValueString()}
	}
	written, err := r.Secrets.Write(ctx, app, change)
	foreign, isForeign := errors.AsType[*secrets.NotOursError](err)
	if !isForeign {
		return written, err
	}
	if !r.Plans.WasHandedOver(app, name, foreign.Digest) {
		if holdsURL, probeErr := r.Secrets.Holds(ctx, app, name, url); !holdsURL || probeErr != nil {
			return written, cmp.Or(probeErr, err)
		}
	}
	change.MustHaveDigest[name] = foreign.Digest
	return r.Secrets.Write(ctx, app, change)
}

// restartMachines gives the URL to the app's machines. If that fails, the next apply takes it up again.
func (r *attachmentResource) restartMachines(ctx context.Context, m attachmentModel, private *attachmentPrivate, diags *diag.Diagnostics) {
	private.OwesRestart = !r.DeliverSecrets(ctx, m.App.ValueString(), m.SecretsVersion.ValueInt64(), m.SecretName.ValueString(), diags)
}
