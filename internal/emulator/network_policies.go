package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// NetworkPolicy is a copy of a policy. The emulator stores policies, and filters no traffic.
type NetworkPolicy struct {
	ID, Name string
	// Selector and Rules are JSON, without the keys that Fly drops.
	Selector, Rules string
}

type policyRequest struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Selector policySelector `json:"selector"`
	Rules    []policyRule   `json:"rules"`
}

type policySelector struct {
	All      bool `json:"all,omitempty"`
	Machines []struct {
		ID string `json:"id"`
	} `json:"machines,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Apps     []json.RawMessage `json:"apps,omitempty"`
}

type policyRule struct {
	Action    string `json:"action"`
	Direction string `json:"direction"`
	Ports     []struct {
		Protocol string `json:"protocol"`
		Port     uint16 `json:"port"`
	} `json:"ports"`
}

type policyJSON struct {
	ID             string          `json:"id"`
	Name           string          `json:"name"`
	Selector       json.RawMessage `json:"selector,omitempty"`
	NetpolSelector json.RawMessage `json:"netpolSelector,omitempty"`
	Rules          json.RawMessage `json:"rules"`
}

func (p policyRequest) validate(refusesEmptyLists bool) error {
	if p.Name == "" {
		return newAPIError(http.StatusBadRequest, "name is required")
	}
	if len(p.Selector.Apps) > 0 {
		return newAPIError(http.StatusBadRequest, "apps array not currently supported in selectors")
	}
	hasEmptyList := len(p.Rules) == 0 || !p.Selector.All && len(p.Selector.Machines)+len(p.Selector.Metadata) == 0
	for _, rule := range p.Rules {
		if rule.Action != "allow" || rule.Direction != "ingress" && rule.Direction != "egress" {
			return invalid("a rule must allow ingress or egress")
		}
		for _, port := range rule.Ports {
			if port.Protocol != "tcp" && port.Protocol != "udp" || port.Port == 0 {
				return invalid("a port needs a number, and tcp or udp")
			}
		}
		hasEmptyList = hasEmptyList || len(rule.Ports) == 0
	}
	if hasEmptyList && refusesEmptyLists {
		return invalid("a policy needs a selector, rules and ports")
	}
	return nil
}

func (s *Server) policyToJSON(policy NetworkPolicy) policyJSON {
	body := policyJSON{ID: policy.ID, Name: policy.Name, Rules: json.RawMessage(policy.Rules)}
	*either(s.quirks.PolicyListSaysSelector, &body.NetpolSelector, &body.Selector) = json.RawMessage(policy.Selector)
	return body
}

func (a *app) policyIndex(id string) int {
	return slices.IndexFunc(a.policies, func(policy NetworkPolicy) bool { return policy.ID == id })
}

func (s *Server) listPolicies(c *call) (reply, error) {
	return jsonReply(http.StatusOK, append([]policyJSON{}, convert(c.app.policies, s.policyToJSON)...)), nil
}

// writePolicy creates a policy or, if the request has an ID, updates one.
func (s *Server) writePolicy(c *call) (reply, error) {
	request, err := decodeBody[policyRequest](c)
	if err = cmp.Or(err, request.validate(s.quirks.EmptyPolicyListsRefused)); err != nil {
		return reply{}, err
	}
	i := c.app.policyIndex(request.ID)
	if i < 0 && request.ID != "" && !s.quirks.UnknownPolicyIDCreates {
		return reply{}, notFound("network policy")
	}
	if i < 0 && s.quirks.PolicyNameOverwrites {
		i = slices.IndexFunc(c.app.policies, func(policy NetworkPolicy) bool { return policy.Name == request.Name })
	}
	if i < 0 {
		i = len(c.app.policies)
		c.app.policies = append(c.app.policies, NetworkPolicy{ID: newULID(s.now)})
	}
	policy := &c.app.policies[i]
	policy.Name, policy.Selector, policy.Rules = request.Name, string(encode(request.Selector)), string(encode(request.Rules))
	echo := jsonReply(http.StatusOK, s.policyToJSON(*policy))
	return either(s.quirks.PolicyWritesAnswerNothing, echo, reply{status: http.StatusNoContent}), nil
}

func (s *Server) deletePolicy(c *call) (reply, error) {
	i := c.app.policyIndex(c.params.id)
	if i < 0 {
		return reply{}, notFound("network policy")
	}
	c.app.policies = slices.Delete(c.app.policies, i, i+1)
	return either(s.quirks.PolicyWritesAnswerNothing, okReply(), reply{status: http.StatusNoContent}), nil
}

// NetworkPolicies returns an app's policies.
func (s *Server) NetworkPolicies(appName string) []NetworkPolicy {
	return inspect(s, appName, func(a *app) []NetworkPolicy { return slices.Clone(a.policies) })
}

// SeedNetworkPolicy adds a policy. Only Name is required. By default it lets all machines connect only to port 443.
func (s *Server) SeedNetworkPolicy(appName string, seed NetworkPolicy) (NetworkPolicy, error) {
	s.lock()
	defer s.unlock()
	seed.ID, seed.Selector = cmp.Or(seed.ID, newULID(s.now)), cmp.Or(seed.Selector, `{"all":true}`)
	seed.Rules = cmp.Or(seed.Rules, `[{"action":"allow","direction":"egress","ports":[{"protocol":"tcp","port":443}]}]`)
	a := s.apps[appName]
	if a == nil || a.deleted {
		return NetworkPolicy{}, fmt.Errorf("the emulator has no app %q", appName)
	}
	if !json.Valid([]byte(seed.Selector)) || !json.Valid([]byte(seed.Rules)) {
		return NetworkPolicy{}, fmt.Errorf("the selector and the rules of the policy %q must be JSON", seed.Name)
	}
	a.policies = append(a.policies, seed)
	return seed, nil
}
