package fly

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Fly's documentation ends this route with a slash, which Fly answers with 404.
const policiesRoute = "/apps/%s/network_policies"

// AllowAction is the only action that Fly documents for a rule.
const AllowAction = "allow"

// NetworkPolicy limits the traffic of some of an app's machines.
type NetworkPolicy struct {
	ID       string         `json:"id,omitempty"`
	Name     string         `json:"name"`
	Selector PolicySelector `json:"selector"`
	Rules    []PolicyRule   `json:"rules"`
}

// PolicySelector says which machines a policy is for.
type PolicySelector struct {
	All      bool              `json:"all,omitempty"`
	Machines []SelectedMachine `json:"machines,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// SelectedMachine names one machine in a selector.
type SelectedMachine struct {
	ID string `json:"id"`
}

// PolicyRule opens some ports in one direction, and closes the others.
type PolicyRule struct {
	Action    string       `json:"action"`
	Direction string       `json:"direction"`
	Ports     []PolicyPort `json:"ports"`
}

// PolicyPort is one port of a rule.
type PolicyPort struct {
	Protocol string `json:"protocol"`
	Port     int64  `json:"port"`
}

// MachineIDs returns the selector's machines, sorted.
func (s PolicySelector) MachineIDs() (ids []string) {
	for _, machine := range s.Machines {
		ids = append(ids, machine.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Equal reports whether two selectors mean the same.
func (s PolicySelector) Equal(other PolicySelector) bool {
	return s.All == other.All && slices.Equal(s.MachineIDs(), other.MachineIDs()) && maps.Equal(s.Metadata, other.Metadata)
}

// SameRules reports whether two lists of rules mean the same, whatever their order and grouping.
func SameRules(a, b []PolicyRule) bool { return maps.Equal(effectsOf(a), effectsOf(b)) }

func effectsOf(rules []PolicyRule) map[string]bool {
	effects := map[string]bool{}
	for _, rule := range rules {
		effects[rule.Direction] = true // A rule without ports may still close its direction.
		for _, port := range rule.Ports {
			effects[fmt.Sprintf("%s %s %s %d", rule.Action, rule.Direction, port.Protocol, port.Port)] = true
		}
	}
	return effects
}

// HasEffectOf reports whether two policies do the same to the same machines.
func (p NetworkPolicy) HasEffectOf(other NetworkPolicy) bool {
	return p.Selector.Equal(other.Selector) && SameRules(p.Rules, other.Rules)
}

// listedPolicy is an entry of the list, which has been seen to hold the selector under another key.
type listedPolicy struct {
	NetworkPolicy
	NetpolSelector *PolicySelector `json:"netpolSelector"`
}

// ListNetworkPolicies lists an app's policies.
func (c *Client) ListNetworkPolicies(ctx context.Context, app string) ([]NetworkPolicy, error) {
	list := call{api: c.machinesAPI, method: http.MethodGet, route: policiesRoute, args: []string{app}}
	listed, err := listAll[listedPolicy, bareList[listedPolicy]](ctx, c, list)
	if err != nil {
		return nil, err
	}
	var policies []NetworkPolicy
	for _, entry := range listed {
		if entry.ID == "" {
			return nil, fmt.Errorf("the network policy %q is listed without an ID, so it could not be changed or deleted", entry.Name)
		}
		entry.Selector = *cmp.Or(entry.NetpolSelector, &entry.Selector)
		policies = append(policies, entry.NetworkPolicy)
	}
	return policies, nil
}

// CreateNetworkPolicy creates a policy, and returns its ID if the reply has one. It is not retried if it may have taken effect.
func (c *Client) CreateNetworkPolicy(ctx context.Context, app string, policy NetworkPolicy) (string, error) {
	var created NetworkPolicy
	err := c.do(ctx, call{
		api: c.machinesAPI, method: http.MethodPost, route: policiesRoute, args: []string{app}, body: policy, atMostOnce: true,
		read: func(r reply) error {
			if len(r.body) > 0 && !json.Valid(r.body) {
				return errIncompleteReply
			}
			_ = json.Unmarshal(r.body, &created) // Fly does not document this reply, so any other shape counts as having no ID.
			return nil
		},
	})
	return created.ID, err
}

// UpdateNetworkPolicy replaces the policy that has this one's ID.
func (c *Client) UpdateNetworkPolicy(ctx context.Context, app string, policy NetworkPolicy) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: policiesRoute, args: []string{app}, body: policy})
}

// DeleteNetworkPolicy deletes a policy.
func (c *Client) DeleteNetworkPolicy(ctx context.Context, app, id string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodDelete, route: policiesRoute + "/%s", args: []string{app, id}})
}
