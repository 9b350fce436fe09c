package conformance

import (
	"net/http"

	"github.com/getkin/kin-openapi/openapi3"
)

// networkPolicyEndpoints describes the routes of network policies, which only Fly's documentation has.
func networkPolicyEndpoints() []endpoint {
	const policies = "/v1/apps/{app}/network_policies"
	type fields = map[string]*openapi3.Schema
	text := openapi3.NewStringSchema
	listOf := func(item fields) *openapi3.Schema {
		return openapi3.NewArraySchema().WithItems(closedObject(item)).WithMinItems(1)
	}
	selector := closedObject(fields{
		"all":      openapi3.NewBoolSchema(),
		"machines": listOf(fields{"id": text()}),
		"metadata": openapi3.NewObjectSchema().WithAdditionalProperties(text()),
	}).WithRequired(nil)
	rules := listOf(fields{
		"action":    text().WithEnum("allow"),
		"direction": text().WithEnum("ingress", "egress"),
		"ports":     listOf(fields{"protocol": text().WithEnum("tcp", "udp"), "port": openapi3.NewIntegerSchema()}),
	})
	policy := closedObject(fields{"id": text(), "name": text(), "selector": selector, "rules": rules})
	return []endpoint{
		describe(http.MethodGet, policies, nil),
		describe(http.MethodPost, policies, policy.WithRequired([]string{"name", "selector", "rules"})),
		describe(http.MethodDelete, policies+"/{id}", nil),
	}
}
