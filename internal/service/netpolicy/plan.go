package netpolicy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const needsRestart = "Machines take this up only when they boot, so restart those that are running."

// ModifyPlan says what a new or changed policy closes, and that machines need a restart.
func (r *policyResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.uniqueName)
	if req.Plan.Raw.IsNull() {
		prior := framework.Decode[model](ctx, req.State, diags)
		diags.AddWarning("Machines need a restart to lose a network policy", "The plan deletes "+prior.describe()+". "+needsRestart)
		return
	}
	plan := framework.Decode[model](ctx, req.Plan, diags)
	if !req.State.Raw.IsNull() && plan.isKnown() && len(framework.ChangedArguments(req, "app", "name")) == 0 {
		prior := framework.Decode[model](ctx, req.State, diags)
		if plan.toAPI(ctx, diags).HasEffectOf(prior.toAPI(ctx, diags)) {
			return
		}
	}
	diags.AddWarning("A network policy closes ports, and machines need a restart", plan.whatItCloses(ctx, diags)+"\n\n"+needsRestart)
}

func (m model) whatItCloses(ctx context.Context, diags *diag.Diagnostics) string {
	sentences := []string{"One rule closes the rest of its direction."}
	if !framework.IsWhollyKnown(m.Rules) {
		return sentences[0]
	}
	open := map[string][]string{}
	for _, rule := range m.rules(ctx, diags) {
		open[rule.Direction] = append(open[rule.Direction], framework.MapSlice(rule.Ports, describePort)...)
	}
	for _, direction := range []string{ingress, egress} {
		if ports := open[direction]; len(ports) > 0 {
			sentences = append(sentences, fmt.Sprintf("The selected machines lose all %s except %s.", direction, strings.Join(ports, ", ")))
		}
	}
	dns := describePort(fly.PolicyPort{Protocol: "udp", Port: 53})
	if len(open[egress]) > 0 && !slices.Contains(open[egress], dns) {
		sentences = append(sentences, "Without "+dns+", they may be unable to look up names.")
	}
	return strings.Join(sentences, " ")
}

func describePort(port fly.PolicyPort) string { return fmt.Sprintf("%s %d", port.Protocol, port.Port) }
