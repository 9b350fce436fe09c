package deployment

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/list"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// NewList lists deployments for terraform query.
func NewList() list.ListResource { return newResource() }

func (*deploymentResource) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = service.ListSchema("Lists the apps that have deployed machines, each with a `config` " +
		"that is recovered from the running app. It leaves out unmanaged Postgres apps.")
}

func (r *deploymentResource) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	r.StreamList(ctx, req, stream, func(ctx context.Context, app string) ([]service.ListItem, error) {
		machines, err := r.Client.ListMachines(ctx, app, fly.MachineFilter{})
		if len(deploy.MembersAmong(machines)) == 0 || fly.IsPostgresApp(machines) {
			return nil, err
		}
		return []service.ListItem{r.ListItemByRead(req, r, app, app)}, err
	})
}
