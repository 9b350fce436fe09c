package emulator

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

const (
	graphQLPath     = "/graphql"
	graphQLPageSize = 50
)

//go:embed schema.graphql
var schemaSource string

func loadSchema() *ast.Schema {
	return gqlparser.MustLoadSchema(&ast.Source{Name: "schema.graphql", Input: schemaSource})
}

// SetGraphQLDown sets whether every GraphQL request gets a 502.
func (s *Server) SetGraphQLDown(down bool) {
	s.lock()
	defer s.unlock()
	s.graphQLDown = down
}

// routeGraphQL sets the handler of a GraphQL call. It sets none inside the tunnel, which
// serves only the Machines API.
func (s *Server) routeGraphQL(c *call) {
	if c.Method != http.MethodPost || c.ViaTunnel {
		return
	}
	var request gql.Request
	malformed := json.Unmarshal(c.Body, &request)
	c.Route, c.mutation = request.Describe()
	c.handle = func(c *call) (reply, error) {
		switch {
		case s.graphQLDown && !c.direct:
			return badGateway(), nil
		case malformed != nil:
			return reply{}, invalid("%v", malformed)
		case !c.direct && !s.authenticate(c):
			status := either(s.quirks.GraphQLBadTokenIs401, http.StatusOK, http.StatusUnauthorized)
			return jsonReply(status, gql.Response{Errors: []gql.ResponseError{
				{Message: "You must be authenticated to view this.", Extensions: gql.Extensions{Code: "UNAUTHORIZED"}},
			}}), nil
		}
		return jsonReply(http.StatusOK, gql.Execute(s.schema(), request, resolvers{s, c}.root())), nil
	}
}

// resolvers answers one GraphQL call, under the server's lock.
type resolvers struct {
	s    *Server
	call *call
}

func (r resolvers) root() gql.Object {
	return gql.Object{
		"organization":         gql.With(r.findOrganization),
		"organizations":        gql.With(r.listOrganizations),
		"personalOrganization": gql.With(r.personalOrganization),
		"app":                  gql.With(r.findApp),
		"ipAddress":            gql.With(r.findIP),
		"nearestRegion":        gql.With(r.nearestRegion),

		"canPerformBluegreenDeployment": gql.With(r.canPerformBlueGreen),

		"addWireGuardPeer":       gql.With(r.addPeer),
		"removeWireGuardPeer":    gql.With(r.removePeer),
		"validateWireGuardPeers": gql.With(r.validatePeers),

		"addOn":                       gql.With(r.findAddOn),
		"addOnPlans":                  gql.With(r.listAddOnPlans),
		"createAddOn":                 gql.With(r.createAddOn),
		"updateAddOn":                 gql.With(r.updateAddOn),
		"deleteAddOn":                 gql.With(r.deleteAddOn),
		"createExtensionTosAgreement": gql.With(r.acceptAddOnTerms),

		"createLimitedAccessToken": gql.With(r.createToken),
		"deleteLimitedAccessToken": gql.With(r.revokeToken),

		"createRelease": gql.With(r.createRelease),
		"updateRelease": gql.With(r.updateRelease),
	}
}

func (r resolvers) fail(code, format string, args ...any) error {
	return &gql.Error{Code: either(r.s.quirks.GraphQLErrorsLackCodes, code, ""), Message: fmt.Sprintf(format, args...)}
}

func (r resolvers) missing(what string) error { return r.fail("NOT_FOUND", "Could not find %s", what) }

func (r resolvers) refused(what string) error {
	return r.fail("UNAUTHORIZED", "Not authorized to access this %s", what)
}

type pageArgs struct {
	First int
	After string
}

func connection[T ordered](r resolvers, items []T, args pageArgs, node func(T) gql.Object) (gql.Value, error) {
	if args.First < 0 {
		return nil, r.fail("INVALID_ARGUMENTS", "first must not be negative")
	}
	limit := r.s.capPage(r.call, cmp.Or(args.First, graphQLPageSize))
	if r.s.quirks.SmallGraphQLPages {
		limit = min(limit, 2)
	}
	page, more, err := pageAfter(items, args.After, limit)
	if err != nil {
		return nil, r.fail("INVALID_ARGUMENTS", "Invalid cursor")
	}
	var end string
	if len(page) > 0 {
		end = cursorOf(page[len(page)-1])
	}
	return gql.Object{
		"nodes":      gql.Holds(gql.List(convert(page, func(item T) gql.Value { return node(item) }))),
		"totalCount": gql.Is(len(items)),
		"pageInfo":   gql.Holds(gql.Object{"hasNextPage": gql.Is(more), "endCursor": gql.Optional(end)}),
	}, nil
}
