package fly

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	clustersRoute = "/postgres"
	clusterRoute  = clustersRoute + "/%s"
)

// Every new cluster has this database and this user.
const (
	DefaultDatabase     = "fly-db"
	DefaultPostgresUser = "fly-user"
)

// The Developer plan has a small disk, whose first size Fly chooses, and no pooler.
const (
	DeveloperPlan      = "dev-256"
	MaxDeveloperDiskGB = 5
)

// IsDeveloperPlan reports whether a plan, in any case, is the Developer plan.
func IsDeveloperPlan(plan string) bool { return strings.EqualFold(plan, DeveloperPlan) }

// ClusterStatus is a Postgres cluster's status. One that is not named here means that the cluster exists, and is not ready.
type ClusterStatus string

// The statuses that the provider acts on.
const (
	ClusterReady    ClusterStatus = "ready"
	ClusterFailed   ClusterStatus = "failed"
	ClusterError    ClusterStatus = "error"
	ClusterDeleting ClusterStatus = "deleting"
	ClusterDeleted  ClusterStatus = "deleted"
)

// Cluster is a Managed Postgres cluster. An entry of a list has only its ID, name, status, region and plan.
type Cluster struct {
	ID             string        `json:"id"`
	Name           string        `json:"name"`
	Status         ClusterStatus `json:"status"`
	Region         string        `json:"region"`
	Plan           string        `json:"plan"`
	MajorVersion   string        `json:"pg_major_version"`
	PostGISEnabled bool          `json:"postgis_enabled"`
	DiskSizeGB     int64         `json:"disk_size_gb"`
	Organization   struct {
		Slug string `json:"slug"`
	} `json:"organization"`
	AttachedApps []struct {
		Name string `json:"name"`
	} `json:"attached_apps"`
	Endpoints struct {
		Primary struct {
			Direct PostgresEndpoint `json:"direct"`
			Pooler PostgresEndpoint `json:"pooler"`
		} `json:"primary"`
	} `json:"endpoints"`
}

func (c Cluster) valid() bool { return c.ID != "" }

// IsGone reports whether the cluster is deleted or being deleted.
func (c Cluster) IsGone() bool { return c.Status == ClusterDeleting || c.Status == ClusterDeleted }

// IsReady reports whether the cluster takes connections. Fly may say ready before it gives a host.
func (c Cluster) IsReady() bool {
	return c.Status == ClusterReady && c.Endpoints.Primary.Direct.Host != ""
}

// Pooler returns the endpoint of the cluster's pooler, which is zero if it has none.
func (c Cluster) Pooler() PostgresEndpoint {
	if IsDeveloperPlan(c.Plan) {
		return PostgresEndpoint{}
	}
	return c.Endpoints.Primary.Pooler
}

// IsAttachedTo reports whether the cluster lists an app.
func (c Cluster) IsAttachedTo(app string) bool {
	for _, attached := range c.AttachedApps {
		if attached.Name == app {
			return true
		}
	}
	return false
}

// PostgresEndpoint is an address in the organization's private network. It is zero until the cluster is ready.
type PostgresEndpoint struct {
	Host string `json:"host"`
	Port int64  `json:"port"`
}

// URL returns the connection string for a user and a database.
func (e PostgresEndpoint) URL(user, password, database string) string {
	port := "5432"
	if e.Port != 0 {
		port = strconv.FormatInt(e.Port, 10)
	}
	return (&url.URL{Scheme: "postgresql", User: url.UserPassword(user, password), Host: net.JoinHostPort(e.Host, port), Path: "/" + database}).String()
}

// ClusterRequest is the body of a request to create a cluster.
type ClusterRequest struct {
	Org            string `json:"org_slug"`
	Name           string `json:"name"`
	Region         string `json:"region"`
	Plan           string `json:"plan"`
	DiskSizeGB     int64  `json:"disk_size_gb,omitempty"`
	MajorVersion   string `json:"pg_major_version"`
	PostGISEnabled bool   `json:"postgis_enabled"`
	PoolMode       string `json:"pool_mode,omitempty"`
}

// CopyRequest is the body of a request for a copy of a cluster. With neither a backup nor a time, it is a fork.
type CopyRequest struct {
	Name     string `json:"name"`
	BackupID string `json:"backup_id,omitempty"`
	Time     string `json:"pitr_time,omitempty"`
}

// Backup is a backup of a cluster.
type Backup struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Status     string `json:"status"`
	SizeBytes  int64  `json:"size_bytes"`
	StartedAt  string `json:"started_at"`
	FinishedAt string `json:"finished_at"`
}

// enveloped is how the Postgres routes wrap a reply.
type enveloped[T any] struct {
	Data *T `json:"data"`
}

func (e enveloped[T]) valid() bool {
	if e.Data == nil {
		return false
	}
	checked, ok := any(e.Data).(validator)
	return !ok || checked.valid()
}

// postgresData sends a call to a Postgres route, and returns what its reply wraps.
func postgresData[T any](ctx context.Context, c *Client, request call) (data T, err error) {
	var reply enveloped[T]
	request.api, request.read = c.machinesAPI, into(&reply)
	if err = c.do(ctx, request); err == nil {
		data = *reply.Data
	}
	return data, err
}

// CreateCluster creates a cluster, which takes minutes to be ready. It is not retried if it may have taken effect.
func (c *Client) CreateCluster(ctx context.Context, request ClusterRequest) (Cluster, error) {
	return postgresData[Cluster](ctx, c, call{method: http.MethodPost, route: clustersRoute, body: request, atMostOnce: true})
}

// CopyCluster forks or restores a cluster into a new one. It is not retried if it may have taken effect.
func (c *Client) CopyCluster(ctx context.Context, source string, request CopyRequest) (Cluster, error) {
	route := clusterRoute + "/restore"
	if request.BackupID == "" && request.Time == "" {
		route = clusterRoute + "/fork"
	}
	return postgresData[Cluster](ctx, c, call{method: http.MethodPost, route: route, args: []string{source}, body: request, atMostOnce: true})
}

// GetCluster reads a cluster. Fly also answers 404 for one that the token may not see.
func (c *Client) GetCluster(ctx context.Context, id string) (Cluster, error) {
	return postgresData[Cluster](ctx, c, call{method: http.MethodGet, route: clusterRoute, args: []string{id}})
}

// ListClusters lists an organization's clusters.
func (c *Client) ListClusters(ctx context.Context, org string) ([]Cluster, error) {
	return postgresData[[]Cluster](ctx, c, call{method: http.MethodGet, route: clustersRoute, query: url.Values{"org_slug": {org}}})
}

// DeleteCluster begins to delete a cluster with all its data.
func (c *Client) DeleteCluster(ctx context.Context, id string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodDelete, route: clusterRoute, args: []string{id}})
}

// ListBackups lists a cluster's backups.
func (c *Client) ListBackups(ctx context.Context, id string) ([]Backup, error) {
	return postgresData[[]Backup](ctx, c, call{method: http.MethodGet, route: clusterRoute + "/backups", args: []string{id}})
}
