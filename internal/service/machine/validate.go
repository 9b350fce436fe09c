package machine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

// ValidateConfig rejects arguments that contradict each other. Values that Fly would reject are
// checked in the plan, which can tell a new value from one that Fly already has.
func (*machineResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags := &resp.Diagnostics
	config, values := layout().Split(ctx, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	machineconfig.CheckSpellings(values, diags)
	checkDesiredState(config.desiredState(), values, diags)
	if framework.IsSet(config.Rollout) && config.waitFor() != lifecycle.WaitHealthy {
		field.Refuse(diags, path.Root("wait_for"), `must be "healthy" or omitted beside rollout, which is gated on health`)
	}
}

func checkDesiredState(desired fly.State, values machineconfig.Values, diags *diag.Diagnostics) {
	rejectWith := func(conflict bool, what, why string) {
		if conflict {
			field.Refuse(diags, path.Root("desired_state"), "cannot be \""+string(desired)+"\" beside "+what+", "+why+"; omit desired_state")
		}
	}
	scheduled := framework.IsSet(values.Schedule())
	switch desired {
	case fly.StateStarted:
		const why = "since Fly stops such a machine and every plan would start it again"
		rejectWith(machineconfig.HasAutostop(values), "autostop", why)
		rejectWith(scheduled, "schedule", why)
		rejectWith(values.HasStandbys(), "standbys", why)
	case fly.StateSuspended:
		const why = "since Fly cannot suspend such a machine"
		rejectWith(scheduled, "schedule", why)
		rejectWith(values.SwapSizeMB().ValueInt64() > 0, "swap_size_mb", why)
	case fly.StateStopped:
		rejectWith(values.AutoDestroy(), "auto_destroy", "since stopping such a machine destroys it")
	default:
		// desired_state is omitted or unknown, so nothing conflicts with it.
	}
}
