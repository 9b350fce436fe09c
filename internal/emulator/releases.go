package emulator

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/releases"
)

// ReleaseRecord is a copy of a release with all its fields.
type ReleaseRecord = releases.Record

// Releases returns an app's releases, oldest first.
func (s *Server) Releases(appName string) []ReleaseRecord {
	return inspect(s, appName, func(a *app) []ReleaseRecord { return a.releases.All() })
}

// SetReleasesRefused sets whether both REST and GraphQL refuse to create or update a release.
func (s *Server) SetReleasesRefused(refused bool) {
	s.lock()
	defer s.unlock()
	s.releasesRefused = refused
}

// onReleases wraps every REST call about releases.
func (s *Server) onReleases(next handler) handler {
	return func(c *call) (reply, error) {
		switch {
		case c.direct:
		case !strings.HasPrefix(c.Header.Get("Authorization"), "Bearer "):
			return reply{}, unauthenticated()
		case s.quirks.ReleasesNeedGraphQL, s.releasesRefused && c.IsWrite():
			return reply{}, forbidden()
		}
		return next(c)
	}
}

func (s *Server) appOfRelease(id string) *app {
	return find(s.liveApps(), func(a *app) bool { return a.releases.Has(id) })
}

func releaseReply(status int, record ReleaseRecord, err error) (reply, error) {
	if err != nil {
		return reply{}, newAPIError(http.StatusUnprocessableEntity, "%v", err)
	}
	return jsonReply(status, map[string]releases.JSON{"release": record.REST()}), nil
}

func (s *Server) createRelease(c *call) (reply, error) {
	body, err := decodeBody[releases.Create](c)
	if err != nil {
		return reply{}, err
	}
	c.params.app = body.App
	return s.onApp(func(c *call) (reply, error) {
		record, err := c.app.releases.Add(body, s.now)
		return releaseReply(either(s.quirks.ReleaseCreateAnswers201, http.StatusOK, http.StatusCreated), record, err)
	})(c)
}

func (s *Server) updateRelease(c *call) (reply, error) {
	body, err := decodeBody[releases.Update](c)
	a := s.appOfRelease(c.params.id)
	switch {
	case err != nil:
		return reply{}, err
	case a == nil:
		return reply{}, notFound("release")
	case !s.canAccessApp(c.grant, a):
		return reply{}, forbidden()
	}
	record, err := a.releases.Update(c.params.id, body)
	return releaseReply(http.StatusOK, record, err)
}

func (s *Server) listReleases(c *call) (reply, error) {
	limit, err := c.intParam("limit", 0)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, map[string][]releases.JSON{"releases": convert(c.app.releases.Newest(limit), ReleaseRecord.REST)}), nil
}

func (s *Server) getCurrentRelease(c *call) (reply, error) {
	record, found := c.app.releases.Current()
	if !found {
		return reply{}, notFound("release")
	}
	return jsonReply(http.StatusOK, record.REST()), nil
}

// writeRelease runs a mutation of a release, if the token may.
func (r resolvers) writeRelease(write func() (ReleaseRecord, error)) (gql.Value, error) {
	if r.call.grant.ReadOnly || r.s.releasesRefused && !r.call.direct {
		return nil, r.refused("release")
	}
	record, err := write()
	if err != nil {
		return nil, r.fail("UNPROCESSABLE", "%v", err)
	}
	return gql.Object{"release": gql.Holds(record.GraphQL())}, nil
}

func (r resolvers) createRelease(args struct {
	Input struct {
		AppID, Image, Strategy string
		Definition             json.RawMessage
	}
}) (gql.Value, error) {
	a, err := r.visibleApp(args.Input.AppID)
	if err != nil {
		return nil, err
	}
	request := releases.Create{Image: args.Input.Image, Strategy: args.Input.Strategy, Definition: args.Input.Definition}
	return r.writeRelease(func() (ReleaseRecord, error) { return a.releases.Add(request, r.s.now) })
}

func (r resolvers) updateRelease(args struct {
	Input struct {
		releases.Update
		ReleaseID string
	}
}) (gql.Value, error) {
	a := r.s.appOfRelease(args.Input.ReleaseID)
	if a == nil || !r.s.canAccessApp(r.call.grant, a) {
		return nil, r.missing("Release")
	}
	return r.writeRelease(func() (ReleaseRecord, error) { return a.releases.Update(args.Input.ReleaseID, args.Input.Update) })
}
