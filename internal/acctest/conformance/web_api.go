package conformance

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// webAPI describes the routes under /api/v1 as flyctl calls them. Fly publishes no description of them.
var webAPI = &restSpec{endpoints: []endpoint{
	webEndpoint(http.MethodPost, "/builds/depot_builder", closedObject(map[string]*openapi3.Schema{
		"app_name":      openapi3.NewStringSchema().WithMinLength(1),
		"builder_scope": openapi3.NewStringSchema().WithEnum("organization", "app"),
		"region":        openapi3.NewStringSchema().WithPattern(`^(fly-\w+)?$`),
	})),
	webEndpoint(http.MethodPost, "/releases", closedObject(map[string]*openapi3.Schema{
		"app_name":   openapi3.NewStringSchema().WithMinLength(1),
		"image":      openapi3.NewStringSchema(),
		"strategy":   openapi3.NewStringSchema().WithEnum("BLUEGREEN", "CANARY", "IMMEDIATE", "ROLLING"),
		"definition": openapi3.NewObjectSchema(),
		"build_id":   openapi3.NewIntegerSchema(),
	})),
	webEndpoint(http.MethodPatch, "/releases/{id}", closedObject(map[string]*openapi3.Schema{
		"status": openapi3.NewStringSchema().WithEnum("running", "complete", "failed", "interrupted"),
		"metadata": closedObject(map[string]*openapi3.Schema{
			"post_deployment_info": closedObject(map[string]*openapi3.Schema{
				"flyctl_version": openapi3.NewStringSchema(),
				"error":          openapi3.NewStringSchema(),
			}),
		}).WithNullable(),
	})),
	webEndpoint(http.MethodGet, "/apps/{app}/releases", nil, openapi3.NewQueryParameter("limit").WithSchema(openapi3.NewIntegerSchema())),
	webEndpoint(http.MethodGet, "/apps/{app}/releases/current", nil),
	webEndpoint(http.MethodGet, "/apps/{app}/logs", nil,
		openapi3.NewQueryParameter("instance").WithRequired(true).WithSchema(openapi3.NewStringSchema()), openapi3.NewQueryParameter("next_token").WithSchema(openapi3.NewInt64Schema())),
}}

func webEndpoint(method, path string, body *openapi3.Schema, parameters ...*openapi3.Parameter) endpoint {
	return describe(method, "/api/v1"+path, body, parameters...)
}

func describe(method, path string, body *openapi3.Schema, parameters ...*openapi3.Parameter) endpoint {
	operation := openapi3.NewOperation()
	if body != nil {
		operation.RequestBody = &openapi3.RequestBodyRef{Value: openapi3.NewRequestBody().WithRequired(true).WithJSONSchema(body)}
	}
	for _, parameter := range parameters {
		operation.AddParameter(parameter)
	}
	return endpoint{method, path, strings.Split(path, "/"), operation}
}

// closedObject returns the schema of an object that has exactly the given fields.
func closedObject(fields map[string]*openapi3.Schema) *openapi3.Schema {
	object := openapi3.NewObjectSchema().WithProperties(fields).WithoutAdditionalProperties()
	for name := range fields {
		object.Required = append(object.Required, name)
	}
	return object
}

var macaroon = regexp.MustCompile(`^fm(?:2|1[ra])_`)

// hasMachinesAuthorization reports whether a header has the form that flyctl sends to the Machines API.
func hasMachinesAuthorization(header string) bool {
	scheme, tokens, _ := strings.Cut(header, " ")
	for token := range strings.SplitSeq(tokens, ",") {
		if macaroon.MatchString(token) != (scheme == "FlyV1") {
			return false
		}
	}
	return scheme == "FlyV1" || scheme == "Bearer"
}

func checkWebAPI(request emulator.Request) error {
	switch {
	case request.ViaTunnel:
		return errors.New("the tunnel serves only the Machines API")
	case strings.HasSuffix(request.Path, "/logs"):
		if !hasMachinesAuthorization(request.Header.Get("Authorization")) {
			return errors.New("the Authorization header is not FlyV1 with only macaroons, or Bearer with none")
		}
	case !strings.HasPrefix(request.Header.Get("Authorization"), "Bearer "):
		return errors.New("the Authorization header does not start with Bearer")
	}
	return webAPI.check(request)
}
