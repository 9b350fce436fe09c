package machine

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewList lists machines for terraform query.
func NewList() list.ListResource { return newResource() }

func (*machineResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists machines, except those of a deployment, a `fly_machine_group` or a task, " +
		"and those that flyctl has deployed or runs for one command.")
}

func (r *machineResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]service.ListItem, error) {
		machines, err := r.Client.ListMachines(ctx, app, fly.MachineFilter{})
		machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool { return !lifecycle.StandsAlone(machine) })
		slices.SortFunc(machines, byName)
		return framework.MapSlice(machines, func(machine fly.Machine) service.ListItem {
			return service.ListItem{Name: app + " " + machine.Name, Fill: func(ctx context.Context, result *list.ListResult) {
				diags := &result.Diagnostics
				state := layout().Blank(ctx, diags)
				state.App = types.StringValue(app)
				values := state.fromAPI(machine)
				layout().Join(ctx, state, values, &result.Resource.Raw, diags)
				if req.IncludeResource && !machine.IsReachable() {
					r.Failed(diags, "read "+state.describe(), fly.ErrHostUnreachable)
				}
			}}
		}), err
	})
}
