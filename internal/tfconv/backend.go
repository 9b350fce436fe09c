// Package tfconv holds what the services share in speaking to Terraform.
package tfconv

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrConfigUnknown is the answer to any call while the provider block depends
// on something that has not been applied yet.
var ErrConfigUnknown = errors.New("the provider block has an argument that is not known until apply")

// Backend is what a configured provider hands to its services.
type Backend struct {
	Client   *fly.Client
	Deployer *deploy.Deployer
	// Org is the provider's organization, or "" if it names none.
	Org string
	// ConfigUnknown is set while every call fails with ErrConfigUnknown.
	ConfigUnknown bool
}

// ResolveOrg gives the organization to use: the one named, else the provider's, else the token's.
func (b *Backend) ResolveOrg(ctx context.Context, named string) (string, error) {
	switch {
	case named != "":
		return named, nil
	case b.Org != "":
		return b.Org, nil
	}
	return b.Client.DefaultOrg(ctx)
}

// Resource gives a resource, or a list resource, its name and its Backend.
type Resource struct {
	*Backend
	TypeName string
	// MutableIdentity is for an object whose ID can change under the same resource.
	MutableIdentity bool
}

func (r *Resource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = r.TypeName, r.MutableIdentity
}

func (r *Resource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Backend, _ = req.ProviderData.(*Backend)
}

// DataSource gives a data source its name and its Backend.
type DataSource struct {
	*Backend
	TypeName string
}

func (d *DataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = d.TypeName
}

func (d *DataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.Backend, _ = req.ProviderData.(*Backend)
}

// Action gives an action its name and its Backend.
type Action struct {
	*Backend
	TypeName string
}

func (a *Action) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = a.TypeName
}

func (a *Action) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.Backend, _ = req.ProviderData.(*Backend)
}

// Ephemeral gives an ephemeral resource its name and its Backend.
type Ephemeral struct {
	*Backend
	TypeName string
}

func (e *Ephemeral) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = e.TypeName
}

func (e *Ephemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.Backend, _ = req.ProviderData.(*Backend)
}
