package machine

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/reported"
)

// NewList lists machines for terraform query.
func NewList() list.ListResource { return newResource() }

func (*machineResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = tfconv.ListSchema("Lists machines, except the members of a `fly_machine_group`.")
}

func (r *machineResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]tfconv.Found, error) {
		machines, err := r.Client.ListMachines(ctx, app, fly.MachineFilter{})
		machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool { return machine.Metadata(deploy.GroupKey) != "" })
		slices.SortFunc(machines, byName)
		return reported.Each(machines, func(machine fly.Machine) tfconv.Found {
			return tfconv.Found{Name: app + " " + machine.Name, Describe: func(ctx context.Context, result *list.ListResult) {
				diags := &result.Diagnostics
				state := layout().Blank(ctx, diags)
				state.App = types.StringValue(app)
				values := state.adopt(machine)
				state.identity().Store(ctx, result.Identity, diags)
				layout().Join(ctx, state, values, &result.Resource.Raw, diags)
				if req.IncludeResource && !machine.IsReachable() {
					tfconv.Failed(diags, "read "+state.describe(), deploy.ErrHostUnreachable)
				}
			}}
		}), err
	})
}
