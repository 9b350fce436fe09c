package fly

import (
	"cmp"
	"net/http/cookiejar"
	"net/url"
)

const webAPIPath = "/api/v1"

// api is one of Fly's HTTP APIs. Every call names the one that it goes to.
type api struct {
	// baseURL is the prefix of every call's path.
	baseURL *url.URL
	// authorization returns the Authorization header, whose form differs between APIs.
	authorization func(Token) string
	connections   connections
	// route is nil for an API that is reached directly.
	route Route
	// describe names a call in an error message.
	describe func(call call, path string) string
	// parseError reads the body of a reply whose status is not 2xx.
	parseError func(status int, body []byte, secrets []string) *APIError
}

func newMachinesAPI(options Options, direct connections) *api {
	machines := &api{
		baseURL: options.Endpoint, authorization: Token.restHeader, connections: direct, route: options.Route,
		describe:   func(call call, path string) string { return call.method + " /v1" + path },
		parseError: parseAPIError,
	}
	if options.Route != nil {
		machines.connections = newConnections(options.Route.DialContext, nil)
	}
	return machines
}

// withAffinity returns the API with a cookie jar. Fly's affinity cookie sends an
// app's requests to an instance that has seen its latest writes.
func (a api) withAffinity() *api {
	jar, _ := cookiejar.New(nil) // It cannot fail without options.
	a.connections = a.connections.withJar(jar)
	return &a
}

func newGraphQLAPI(options Options, direct connections) *api {
	return &api{
		baseURL: options.GraphQLEndpoint, authorization: Token.graphQLHeader, connections: direct,
		describe: func(call call, _ string) string { return "GraphQL " + call.operation },
		parseError: func(status int, body []byte, secrets []string) *APIError {
			return cmp.Or(parseGraphQLError(status, body, secrets), parseAPIError(status, body, secrets))
		},
	}
}

// newWebAPI returns the undocumented REST API that shares a host with GraphQL. It holds releases and logs, which want different forms of the token.
func newWebAPI(options Options, direct connections, authorization func(Token) string) *api {
	web := &api{
		authorization: authorization, connections: direct, parseError: parseAPIError,
		describe: func(call call, path string) string { return call.method + " " + webAPIPath + path },
	}
	// A client that is unusable has no endpoints.
	if endpoint := options.GraphQLEndpoint; endpoint != nil {
		web.baseURL = &url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: webAPIPath}
	}
	return web
}
