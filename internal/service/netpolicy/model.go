package netpolicy

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

type model struct {
	App      types.String   `tfsdk:"app"`
	Name     types.String   `tfsdk:"name"`
	Selector types.Object   `tfsdk:"selector"`
	Rules    types.List     `tfsdk:"rules"`
	ID       types.String   `tfsdk:"id"`
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

type selectorModel struct {
	All      types.Bool        `tfsdk:"all"`
	Machines []string          `tfsdk:"machines"`
	Metadata map[string]string `tfsdk:"metadata"`
}

type ruleModel struct {
	Action    types.String `tfsdk:"action"`
	Direction string       `tfsdk:"direction"`
	Ports     []portModel  `tfsdk:"ports"`
}

type portModel struct {
	Protocol string `tfsdk:"protocol"`
	Port     int64  `tfsdk:"port"`
}

func (m model) describe() string {
	name := cmp.Or(m.Name.ValueString(), m.ID.ValueString())
	return "the network policy " + name + " of the app " + m.App.ValueString()
}

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Name) {
		return ""
	}
	return m.describe()
}

func (m model) isKnown() bool {
	return framework.IsWhollyKnown(m.Selector) && framework.IsWhollyKnown(m.Rules)
}

// toAPI needs a model that isKnown.
func (m model) toAPI(ctx context.Context, diags *diag.Diagnostics) fly.NetworkPolicy {
	var selector selectorModel
	diags.Append(m.Selector.As(ctx, &selector, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true})...)
	policy := fly.NetworkPolicy{ID: m.ID.ValueString(), Name: m.Name.ValueString(), Rules: m.rules(ctx, diags)}
	policy.Selector = fly.PolicySelector{All: selector.All.ValueBool(), Metadata: selector.Metadata}
	for _, id := range selector.Machines {
		policy.Selector.Machines = append(policy.Selector.Machines, fly.SelectedMachine{ID: id})
	}
	return policy
}

func (m model) rules(ctx context.Context, diags *diag.Diagnostics) []fly.PolicyRule {
	var rules []ruleModel
	diags.Append(m.Rules.ElementsAs(ctx, &rules, false)...)
	return framework.MapSlice(rules, func(rule ruleModel) fly.PolicyRule {
		ports := framework.MapSlice(rule.Ports, func(port portModel) fly.PolicyPort { return fly.PolicyPort(port) })
		return fly.PolicyRule{Action: cmp.Or(rule.Action.ValueString(), fly.AllowAction), Direction: rule.Direction, Ports: ports}
	})
}

// refresh keeps the selector and the rules as the user wrote them, while Fly's mean the same.
func (m *model) refresh(ctx context.Context, live fly.NetworkPolicy, diags *diag.Diagnostics) {
	prior := m.toAPI(ctx, diags)
	m.Name = types.StringValue(live.Name)
	if m.Selector.IsNull() || !prior.Selector.Equal(live.Selector) {
		selector := selectorModel{Machines: live.Selector.MachineIDs()}
		if live.Selector.All {
			selector.All = types.BoolValue(true)
		}
		if len(live.Selector.Metadata) > 0 {
			selector.Metadata = live.Selector.Metadata
		}
		value, problems := types.ObjectValueFrom(ctx, m.Selector.AttributeTypes(ctx), selector)
		diags.Append(problems...)
		m.Selector = value
	}
	if m.Rules.IsNull() || !fly.SameRules(prior.Rules, live.Rules) {
		value, problems := types.ListValueFrom(ctx, m.Rules.ElementType(ctx), framework.MapSlice(live.Rules, ruleFromAPI))
		diags.Append(problems...)
		m.Rules = value
	}
}

func ruleFromAPI(live fly.PolicyRule) ruleModel {
	rule := ruleModel{Direction: live.Direction}
	rule.Ports = framework.MapSlice(live.Ports, func(port fly.PolicyPort) portModel { return portModel(port) })
	if live.Action != fly.AllowAction {
		rule.Action = types.StringValue(live.Action)
	}
	return rule
}
