// Package postgres is Managed Postgres: the cluster, what is inside it, and its attachment to an app.
package postgres

import (
	"context"
	"errors"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/postgres"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// partOfCluster ends the description of something inside a cluster.
const partOfCluster = " It is billed only as part of its cluster." + service.NotRunAgainstFly

// The names that Fly's API takes. SQL can make others, which no resource can manage.
var (
	DatabaseNamePattern = regexp.MustCompile(`^[a-zA-Z0-9]([\w-]{0,61}[a-zA-Z0-9])?$`)
	UserNamePattern     = regexp.MustCompile(`^[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?$`)
)

var (
	databaseName = stringvalidator.RegexMatches(DatabaseNamePattern,
		"must be up to 63 letters, digits, dashes and underscores, and begin and end with a letter or a digit")
	userName = stringvalidator.RegexMatches(UserNamePattern,
		"must be up to 63 lower-case letters, digits, dashes and underscores, and begin and end with a letter or a digit")
)

func keyed(typeName string, keys ...string) service.Keyed {
	return service.Keyed{Resource: service.Resource{TypeName: typeName, Advisor: advice}, Keys: service.KeysOf(keys...)}
}

// inCluster is the private state of something inside a cluster.
type inCluster struct {
	// Org is the real slug of the cluster's organization.
	Org string `json:"org"`
	// IsImported is set if the object was imported. A user loses it with its first password_version.
	IsImported bool `json:"imported,omitempty"`
}

func (p inCluster) ref(clusterID types.String) lifecycle.Ref {
	return lifecycle.Ref{ID: clusterID.ValueString(), Org: p.Org}
}

func requiredString(doc string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: doc, Required: true, Validators: append(validators, framework.NotEmpty()...)}
}

func defaultedString(doc, value string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: doc + " Default `" + value + "`.",
		Optional:            true, Computed: true, Default: stringdefault.StaticString(value), Validators: append(validators, framework.NotEmpty()...),
	}
}

// keptAtImport keeps an argument's default from changing an imported object.
func keptAtImport(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.MarkdownDescription += " An import that omits it keeps the value that Fly has."
	attribute.PlanModifiers = append(attribute.PlanModifiers, service.KeepImported{})
	return attribute
}

func replacing(attribute schema.StringAttribute) schema.StringAttribute {
	attribute.MarkdownDescription += " Changing it replaces the resource."
	attribute.PlanModifiers = append(attribute.PlanModifiers, framework.RequiresReplace()...)
	return attribute
}

func clusterIDAttribute() schema.StringAttribute {
	return replacing(requiredString("The cluster's `id`."))
}

// createUnique is CreateUnique for something inside a cluster, whose create returns the cluster.
func createUnique(ctx context.Context, r *service.Keyed, name string, create func() (fly.Cluster, error)) (cluster fly.Cluster, err error) {
	err = r.CreateUnique(ctx, name, func() (err error) {
		cluster, err = create()
		return err
	})
	return cluster, err
}

// readFailed is ReadFailed for something inside a cluster.
func readFailed(ctx context.Context, r *service.Keyed, resp *resource.ReadResponse, what string, isImport bool, err error) bool {
	return isUnready(resp, what, isImport, err) || r.ReadFailed(ctx, resp, what, err)
}

// isUnready reports, with a warning, whether a refresh has failed because the cluster is not ready. What was known then stays in state.
func isUnready(resp *resource.ReadResponse, what string, isImport bool, err error) bool {
	if !errors.Is(err, lifecycle.ErrNotReady) || isImport {
		return false
	}
	resp.Diagnostics.AddWarning("A Postgres cluster is not ready", framework.Explain(err, "The plan uses the last known state of "+what+"."))
	return true
}

// advice returns what to try after an error that is particular to Managed Postgres.
func advice(err error) string {
	switch {
	case errors.Is(err, lifecycle.ErrHidden), fly.MessageContains(err, "cluster not found"):
		return "Check the cluster's ID. The token may belong to another organization, or to one app. A cluster from before Managed Postgres v2 cannot be managed through this API."
	case errors.Is(err, lifecycle.ErrHoldsDatabases):
		return "The cluster was not deleted. If it is tainted, `terraform untaint` keeps it. To start afresh, run `terraform destroy -target` " +
			"on the cluster, which respects the deletion_protection of its databases, and then apply."
	case errors.Is(err, lifecycle.ErrFailed):
		return "Look at the cluster in Fly's dashboard, or ask Fly's support."
	case fly.MessageContains(err, "pitr_time"):
		return "restore_time must be in the past, after the source was created, and inside Fly's recovery window."
	case fly.MessageContains(err, "owns objects"):
		return "Give the user's objects to another user with REASSIGN OWNED, or drop them, and apply again."
	case fly.MessageContains(err, "postgis is not enabled"):
		return "PostGIS needs postgis_enabled = true when the cluster is created."
	case fly.MessageContains(err, "depend"):
		return "Drop what depends on the extension, or apply force_destroy = true, which drops that too."
	case fly.MessageContains(err, "user not found"):
		return "Check the user's name. If this configuration creates the user, refer to it as fly_postgres_user.NAME.name so that it comes first."
	}
	return ""
}
