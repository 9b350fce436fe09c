// Package service holds the base types of resources, data sources, lists and actions.
// Each subpackage is one kind of object as Terraform sees it.
package service

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Resource is embedded in a resource or a list resource, to provide its name and its Dependencies.
type Resource struct {
	*Dependencies
	framework.Advisor
	TypeName string
	// MutableIdentity is for an object whose ID can change under the same resource.
	MutableIdentity bool
}

func (r *Resource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = r.TypeName, r.MutableIdentity
}

func (r *Resource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Dependencies, _ = req.ProviderData.(*Dependencies)
}

// CreateFailed is Failed for a create. If the object exists already, it shows the block that imports it.
func (r *Resource) CreateFailed(diags *diag.Diagnostics, what string, err error) bool {
	return r.Failed(diags, "create "+what, err, framework.CreateNotes(r.TypeName, err)...)
}

// DataSource is embedded in a data source, to provide its name and its Dependencies.
type DataSource struct {
	*Dependencies
	TypeName string
}

func (d *DataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = d.TypeName
}

func (d *DataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.Dependencies, _ = req.ProviderData.(*Dependencies)
}

// Action is embedded in an action, to provide its name and its Dependencies.
type Action struct {
	*Dependencies
	framework.Advisor
	TypeName string
}

func (a *Action) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = a.TypeName
}

func (a *Action) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.Dependencies, _ = req.ProviderData.(*Dependencies)
}

// Ephemeral is embedded in an ephemeral resource, to provide its name and its Dependencies.
type Ephemeral struct {
	*Dependencies
	TypeName string
}

func (e *Ephemeral) Metadata(_ context.Context, _ ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = e.TypeName
}

func (e *Ephemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.Dependencies, _ = req.ProviderData.(*Dependencies)
}

// NotTried is the summary of the warning for a config that no machine has booted.
const NotTried = "The new config was not tried"

// NotRunAgainstFly ends the description of a resource whose API is known only from Fly's descriptions.
const NotRunAgainstFly = " It has been tested against the emulator, and has not been run against Fly.io."
