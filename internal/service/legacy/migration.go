// Package legacy takes over the state of fly-apps/fly and its fork andrewbaxter/fly.
package legacy

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Migration implements both ways in which Terraform passes old state to a resource.
type Migration struct{ TypeName string }

// UpgradeState converts the state after `terraform state replace-provider`.
func (m Migration) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {
		StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
			m.takeOver(ctx, req.RawState, &resp.State, &resp.Diagnostics)
		},
	}}
}

// MoveState converts the state for a moved block from one provider to the other.
func (m Migration) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{
		StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
			// The host and namespace vary with mirrors, and OpenTofu may send neither.
			fromFly := req.SourceProviderAddress == "fly" || strings.HasSuffix(req.SourceProviderAddress, "/fly")
			if fromFly && req.SourceTypeName == m.TypeName && req.SourceSchemaVersion == 0 {
				m.takeOver(ctx, req.SourceRawState, &resp.TargetState, &resp.Diagnostics)
			}
		},
	}}
}

func (m Migration) takeOver(ctx context.Context, old *tfprotov6.RawState, target *tfsdk.State, diags *diag.Diagnostics) {
	doing := "take over the state of this " + m.TypeName
	converted, err := Decode(m.TypeName, old.JSON)
	if framework.Failed(diags, doing, err) {
		return
	}
	raw, err := tfprotov6.RawState{JSON: converted}.Unmarshal(target.Schema.Type().TerraformType(ctx))
	if err != nil {
		// Decode checks only the top-level keys, so an unexpected nested key fails here.
		framework.Failed(diags, doing, foreignError(err.Error()))
		return
	}
	target.Raw = raw
}
