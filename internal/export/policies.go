package export

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func (w appWriter) addPolicies() {
	slices.SortFunc(w.policies, func(a, b fly.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) })
	for _, policy := range w.policies {
		if !isWritable(policy) {
			w.leaveOut("The network policy %s of the app %s, which stays in force. "+
				"A fly_network_policy needs a name, one kind of selector, and rules that allow ports.", policy.Name, w.Name)
			continue
		}
		r := w.addInApp(w.newAddress("fly_network_policy", w.Name, policy.Name), policy.ID)
		r.set("name", text(policy.Name))
		r.set("selector", w.selectorOf(policy.Selector))
		var rules []expression
		for _, rule := range policy.Rules {
			rules = append(rules, ruleOf(rule))
		}
		r.set("rules", hclwrite.TokensForTuple(rules))
	}
}

// isWritable reports whether the resource's arguments can say what a policy does.
func isWritable(policy fly.NetworkPolicy) bool {
	namesSome := len(policy.Selector.Machines)+len(policy.Selector.Metadata) > 0
	hasOddRule := slices.ContainsFunc(policy.Rules, func(rule fly.PolicyRule) bool {
		return rule.Action != fly.AllowAction || len(rule.Ports) == 0
	})
	return policy.Name != "" && policy.Selector.All != namesSome && len(policy.Rules) > 0 && !hasOddRule
}

func (w appWriter) selectorOf(selector fly.PolicySelector) expression {
	attributes := map[string]expression{}
	if selector.All {
		attributes["all"] = boolean(true)
	}
	var machines []expression
	for _, id := range selector.MachineIDs() {
		if target, isExported := w.byID[id]; isExported {
			machines = append(machines, target.attribute("id"))
		} else {
			machines = append(machines, text(id))
		}
	}
	if len(machines) > 0 {
		attributes["machines"] = hclwrite.TokensForTuple(machines)
	}
	metadata := map[string]expression{}
	for key, value := range selector.Metadata {
		metadata[key] = text(value)
	}
	if len(metadata) > 0 {
		attributes["metadata"] = object(metadata)
	}
	return object(attributes)
}

func ruleOf(rule fly.PolicyRule) expression {
	var ports []expression
	for _, port := range rule.Ports {
		ports = append(ports, object(map[string]expression{"protocol": text(port.Protocol), "port": number(port.Port)}))
	}
	return object(map[string]expression{"direction": text(rule.Direction), "ports": hclwrite.TokensForTuple(ports)})
}
