package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

// Cluster is a copy of a Managed Postgres cluster, with all that is in it.
type Cluster = postgres.Cluster

func (s *Server) newPostgres() *postgres.Service {
	q := s.quirks
	return &postgres.Service{
		Quirks: postgres.Quirks{
			NamesRepeat: q.ClusterNamesRepeat, DeletedIs404: q.DeletedClusterIs404, ReadyBeforeHost: q.ClusterReadyBeforeHost,
			DuplicateDatabaseAccepted: q.DuplicateDatabaseAccepted, AbsentExtensionRefused: q.AbsentExtensionRefused,
		},
		Now:   func() time.Time { return s.now },
		After: func(bootTimes float64, step func()) { s.after(s.delay(bootTimes), step) },
	}
}

type postgresHandler func(postgres.Call) (postgres.Reply, error)

func (s *Server) postgresRoutes() []route {
	const (
		cluster    = "/v1/postgres/{id}"
		database   = cluster + "/databases/{database}"
		user       = cluster + "/users/{name}"
		extensions = database + "/extensions"
	)
	p := s.postgres
	return []route{
		{"POST /v1/postgres", s.createCluster},
		{"GET /v1/postgres", s.listClusters},
		{"GET " + cluster, s.onCluster(p.Get)},
		{"DELETE " + cluster, s.onCluster(p.Delete)},
		{"GET " + cluster + "/backups", s.onCluster(p.ListBackups)},
		{"POST " + cluster + "/backups", s.onCluster(p.CreateBackup)},
		{"POST " + cluster + "/fork", s.onCluster(p.Fork)},
		{"POST " + cluster + "/restore", s.onCluster(p.Restore)},
		{"POST " + cluster + "/attachments", s.onAttachment(p.Attach)},
		{"DELETE " + cluster + "/attachments/{name}", s.onAttachment(p.Detach)},

		{"GET " + cluster + "/databases", s.inCluster(p.ListDatabases)},
		{"POST " + cluster + "/databases", s.inCluster(p.CreateDatabase)},
		{"DELETE " + database, s.inCluster(p.DeleteDatabase)},
		{"GET " + extensions, s.inCluster(p.ListExtensions)},
		{"POST " + extensions, s.inCluster(p.CreateExtension)},
		{"DELETE " + extensions + "/{name}", s.inCluster(p.DeleteExtension)},
		{"GET " + cluster + "/users", s.inCluster(p.ListUsers)},
		{"POST " + cluster + "/users", s.inCluster(p.CreateUser)},
		{"PATCH " + user, s.inCluster(p.SetRole)},
		{"DELETE " + user, s.inCluster(p.DeleteUser)},
		{"GET " + user + "/credentials", s.getCredentials},
		{"POST " + user + "/rotate_password", s.inCluster(p.RotatePassword)},
	}
}

func postgresReply(answer postgres.Reply, err error) (reply, error) {
	refusal, refused := errors.AsType[*postgres.Error](err)
	switch {
	case refused:
		refusing := errorReply(newAPIError(refusal.Status, "%s", refusal.Text))
		if refusal.Status == http.StatusServiceUnavailable {
			refusing.header.Set("Retry-After", "1")
		}
		return refusing, nil
	case answer.Body == nil:
		return reply{status: answer.Status}, err
	}
	return jsonReply(answer.Status, answer.Body), err
}

// postgresOrganization answers 404 for an organization that the token cannot see, because these routes have no 403.
func (s *Server) postgresOrganization(c *call, slug string) (string, error) {
	org, err := s.authorizeOrganization(c, slug)
	if err == nil {
		return org.rawSlug, nil
	}
	return "", either(slug == "", notFound("Organization"), err)
}

func (s *Server) createCluster(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Org string `json:"org_slug"`
	}](c)
	org, orgErr := s.postgresOrganization(c, body.Org)
	if err = cmp.Or(err, orgErr); err != nil {
		return reply{}, err
	}
	return postgresReply(s.postgres.Create(org, c.Body))
}

func (s *Server) listClusters(c *call) (reply, error) {
	org, err := s.postgresOrganization(c, c.Query.Get("org_slug"))
	if err != nil {
		return reply{}, err
	}
	return postgresReply(s.postgres.List(org, c.boolParam("include_deleted")))
}

func (s *Server) onCluster(next postgresHandler) handler {
	return func(c *call) (reply, error) {
		cluster := s.postgres.Find(c.params.id)
		if cluster == nil || c.grant.App != "" || !s.canAccessOrganization(c.grant, s.knownOrganization(cluster.Org)) {
			return reply{}, notFound("Cluster")
		}
		return postgresReply(next(postgres.Call{Cluster: cluster, Database: c.params.database, Name: c.params.name, Force: c.boolParam("force"), Body: c.Body}))
	}
}

// inCluster is onCluster for a call that needs the cluster's admin service.
func (s *Server) inCluster(next postgresHandler) handler {
	return s.onCluster(func(call postgres.Call) (postgres.Reply, error) {
		if err := call.Cluster.RequireAdmin(); err != nil {
			return postgres.Reply{}, err
		}
		return next(call)
	})
}

func (s *Server) getCredentials(c *call) (reply, error) {
	if c.grant.ReadOnly && s.quirks.ReadOnlyTokenSeesNoPasswords {
		return reply{}, forbidden()
	}
	return s.inCluster(s.postgres.GetCredentials)(c)
}

// onAttachment is onCluster for a call that names an app, in its path or its body.
func (s *Server) onAttachment(next postgresHandler) handler {
	return func(c *call) (reply, error) {
		body, err := decodeBody[struct {
			App string `json:"app_name"`
		}](c)
		if err != nil {
			return reply{}, err
		}
		c.params.name = cmp.Or(c.params.name, body.App)
		return s.onCluster(func(call postgres.Call) (postgres.Reply, error) {
			if a := s.apps[call.Name]; a == nil || a.deleted || a.org.rawSlug != call.Cluster.Org {
				return postgres.Reply{}, notFound("App")
			}
			return next(call)
		})(c)
	}
}

// Clusters returns the Postgres clusters of all organizations that are not deleted.
func (s *Server) Clusters() []Cluster {
	s.lock()
	defer s.unlock()
	return s.postgres.Live()
}

// SeedCluster adds a cluster that is ready at once. Only Name is required.
func (s *Server) SeedCluster(seed Cluster) Cluster {
	s.lock()
	defer s.unlock()
	seed.Org = s.ensureOrganization(cmp.Or(seed.Org, personalSlug)).rawSlug
	return s.postgres.Seed(seed)
}

// EditCluster changes a cluster as Fly, its dashboard or a user of its databases could. edit must not call the server.
func (s *Server) EditCluster(id string, edit func(*Cluster)) error {
	s.lock()
	defer s.unlock()
	cluster := s.postgres.Find(id)
	if cluster == nil {
		return fmt.Errorf("the emulator has no cluster %q", id)
	}
	edit(cluster)
	return nil
}
