package emulator

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
)

// IsDepot reports whether the request went to the API of Fly's builder.
func (r Request) IsDepot() bool { return strings.HasPrefix(r.Path, builder.DepotPath) }

// Builder returns Fly's builder, for inspecting its builds and for making them go wrong.
func (s *Server) Builder() *builder.Service { return s.builder }

func (s *Server) newBuilder() *builder.Service {
	// Start refuses an address that cannot be split, and one without a host means every interface.
	host, _, _ := net.SplitHostPort(cmp.Or(s.opts.Listen, "127.0.0.1:0"))
	host = either(s.opts.InMemory, cmp.Or(host, "0.0.0.0"), "")
	return builder.New(builder.Options{Host: host, Daemon: s.opts.BuildKit, Registry: s.PlainTransport(), ForgetsSolves: s.opts.DisableLog})
}

func (s *Server) startBuild(c *call) (reply, error) {
	body, err := decodeBody[struct {
		App   string `json:"app_name"`
		Scope string `json:"builder_scope"`
	}](c)
	switch {
	case !c.direct && !strings.HasPrefix(c.Header.Get("Authorization"), "Bearer "):
		return reply{}, unauthenticated()
	case err != nil:
		return reply{}, err
	case body.Scope != "organization" && body.Scope != "app":
		return reply{}, invalid("%q is not a builder's scope", body.Scope)
	}
	c.params.app = body.App
	return s.onApp(func(c *call) (reply, error) {
		id, token := s.builder.Start(c.app.name)
		return jsonReply(http.StatusOK, map[string]string{"build_id": id, "build_token": token}), nil
	})(c)
}

// routeDepot leaves the token to Depot, which takes only a build's own.
func (s *Server) routeDepot(c *call) {
	c.Route = c.Method + " " + c.Path
	c.handle = func(c *call) (reply, error) {
		return reply{await: func(ctx context.Context) reply {
			answer := s.builder.ServeDepot(ctx, c.Method, c.Path, c.Header, c.Body)
			return reply{status: answer.Code, header: answer.Header(), body: answer.Body.Bytes()}
		}}, nil
	}
}
