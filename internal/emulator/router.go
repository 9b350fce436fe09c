package emulator

import (
	"net/url"
	"strings"
)

// pathParams are the variable parts of a request's path.
type pathParams struct {
	// app and org name the owner of the object.
	app, org string
	// id is the ID of a machine, a volume, a release or a cluster.
	id       string
	database string
	// name is a metadata key, a hostname, an address, or the name of anything else.
	name string
}

func (p *pathParams) set(placeholder, value string) {
	switch placeholder {
	case "{app}":
		p.app = value
	case "{org}":
		p.org = value
	case "{id}":
		p.id = value
	case "{database}":
		p.database = value
	default:
		p.name = value
	}
}

// A router is a tree of routes with one level for each segment of a path.
type router struct {
	literals map[string]*router
	// variable is the branch for any segment that no literal matches, and placeholder is its
	// name in the patterns.
	variable    *router
	placeholder string
	// routes are those that end here, one for each method.
	routes []route
}

func newRouter(routes []route) *router {
	root := &router{}
	for _, each := range routes {
		_, path, _ := strings.Cut(each.pattern, " ")
		node := root
		for segment := range strings.SplitSeq(path, "/") {
			node = node.branch(segment)
		}
		node.routes = append(node.routes, each)
	}
	return root
}

// branch returns the branch for a segment of a pattern, and adds it if it is new.
func (r *router) branch(segment string) *router {
	if strings.HasPrefix(segment, "{") {
		if r.variable == nil {
			r.variable, r.placeholder = &router{}, segment
		}
		return r.variable
	}
	if r.literals == nil {
		r.literals = map[string]*router{}
	}
	if r.literals[segment] == nil {
		r.literals[segment] = &router{}
	}
	return r.literals[segment]
}

// match finds the route for an escaped path and fills in params. It returns nil if there is none.
func (r *router) match(method, path string, params *pathParams) *route {
	segment, rest, more := strings.Cut(path, "/")
	follow := func(next *router) *route {
		switch {
		case next == nil:
			return nil
		case more:
			return next.match(method, rest, params)
		default:
			return next.routeFor(method)
		}
	}
	if found := follow(r.literals[segment]); found != nil || segment == "" {
		return found
	}
	found := follow(r.variable)
	if found != nil {
		// An escaped path from net/url always unescapes.
		value, _ := url.PathUnescape(segment)
		params.set(r.placeholder, value)
	}
	return found
}

func (r *router) routeFor(method string) *route {
	for i := range r.routes {
		if own, _, _ := strings.Cut(r.routes[i].pattern, " "); own == method {
			return &r.routes[i]
		}
	}
	return nil
}
