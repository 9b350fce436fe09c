// Package postgres takes Managed Postgres clusters, and what is inside them, through their lives.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	CreateCluster(ctx context.Context, request fly.ClusterRequest) (fly.Cluster, error)
	CopyCluster(ctx context.Context, source string, request fly.CopyRequest) (fly.Cluster, error)
	GetCluster(ctx context.Context, id string) (fly.Cluster, error)
	ListClusters(ctx context.Context, org string) ([]fly.Cluster, error)
	DeleteCluster(ctx context.Context, id string) error

	ListDatabases(ctx context.Context, cluster string) ([]fly.Database, error)
	CreateDatabase(ctx context.Context, cluster, name string) error
	DeleteDatabase(ctx context.Context, cluster, name string) error
	ListPostgresUsers(ctx context.Context, cluster string) ([]fly.PostgresUser, error)
	CreatePostgresUser(ctx context.Context, cluster string, user fly.PostgresUser) error
	SetPostgresRole(ctx context.Context, cluster, user, role string) error
	DeletePostgresUser(ctx context.Context, cluster, user string) error
	GetPostgresPassword(ctx context.Context, cluster, user string) (string, error)
	RotatePostgresPassword(ctx context.Context, cluster, user string) error
	ListExtensions(ctx context.Context, cluster, database string) ([]fly.Extension, error)
	CreateExtension(ctx context.Context, cluster, database, name, schema string) error
	DeleteExtension(ctx context.Context, cluster, database, name string, force bool) error
	AttachCluster(ctx context.Context, cluster, app string) error
	DetachCluster(ctx context.Context, cluster, app string) error
}

var (
	// ErrHidden marks a cluster that Fly does not show, and that is not known to be gone.
	ErrHidden = errors.New("the token cannot see the cluster")
	// ErrFailed marks a cluster that will never be ready.
	ErrFailed = errors.New("the cluster has failed")
)

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// creating lets one create of a name run at a time.
	creating  lifecycle.PerKey[lifecycle.Lock]
	passwords lifecycle.PerKey[passwordUse]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Ref names a cluster.
type Ref struct {
	ID string
	// Org is the real slug of its organization, whose list can prove that it is gone. It is empty if that is not known.
	Org string
}

// Create creates exactly one cluster, and does not wait for it.
func (m *Manager) Create(ctx context.Context, request fly.ClusterRequest) (retry.Created[fly.Cluster], error) {
	return m.create(ctx, request.Org, request.Name, func() (fly.Cluster, error) { return m.api.CreateCluster(ctx, request) })
}

// Copy creates exactly one fork or restore of a cluster, and does not wait for it.
func (m *Manager) Copy(ctx context.Context, source fly.Cluster, request fly.CopyRequest) (retry.Created[fly.Cluster], error) {
	return m.create(ctx, source.Organization.Slug, request.Name, func() (fly.Cluster, error) { return m.api.CopyCluster(ctx, source.ID, request) })
}

// create refuses a name that is taken, because Fly may not.
func (m *Manager) create(ctx context.Context, org, name string, send func() (fly.Cluster, error)) (retry.Created[fly.Cluster], error) {
	release, err := m.creating.Get(name).Acquire(ctx)
	if err != nil {
		return retry.Created[fly.Cluster]{}, err
	}
	defer release()
	matches := func(cluster fly.Cluster) bool { return cluster.Name == name && !cluster.IsGone() }
	return retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.Cluster]{
		Matches: matches, Send: send,
		List: func(ctx context.Context) ([]fly.Cluster, error) { return m.api.ListClusters(ctx, org) },
		Identify: func(cluster fly.Cluster) retry.Candidate {
			return retry.Candidate{What: "the cluster " + cluster.Name + " (" + cluster.ID + ")", ImportID: cluster.ID}
		},
		Check: func(before []fly.Cluster) error {
			if i := slices.IndexFunc(before, matches); i >= 0 {
				return &fly.ExistsError{What: "a cluster named " + name, ImportID: before[i].ID}
			}
			return nil
		},
	})
}

// Get reads a cluster. It returns fly.ErrGone only on proof, since Fly also answers 404 for another organization's.
func (m *Manager) Get(ctx context.Context, ref Ref) (fly.Cluster, error) {
	cluster, err := m.api.GetCluster(ctx, ref.ID)
	switch {
	case err == nil && cluster.IsGone(), fly.HasStatus(err, http.StatusGone):
		return cluster, fly.ErrGone
	case !fly.IsNotFound(err):
		return cluster, err
	case ref.Org == "":
		return cluster, fmt.Errorf("%w: %w", ErrHidden, err)
	}
	listed, listErr := m.api.ListClusters(ctx, ref.Org)
	if fly.IsTransient(listErr) {
		return cluster, listErr
	}
	if listErr != nil || slices.ContainsFunc(listed, func(each fly.Cluster) bool { return each.ID == ref.ID && !each.IsGone() }) {
		return cluster, fmt.Errorf("%w: %w", ErrHidden, err)
	}
	return cluster, fly.ErrGone
}

// AwaitReady waits until a cluster takes connections. It returns the cluster as last read, also with an error.
func (m *Manager) AwaitReady(ctx context.Context, id string) (cluster fly.Cluster, err error) {
	err = m.policy.Until(ctx, "the cluster "+id+" to be ready", func() (bool, string, error) {
		now, err := m.Get(ctx, Ref{ID: id})
		switch {
		case errors.Is(err, fly.ErrGone):
			return false, "", fmt.Errorf("the cluster %s has been deleted", id)
		case err != nil:
			return false, "", err
		}
		if cluster = now; cluster.Status == fly.ClusterFailed || cluster.Status == fly.ClusterError {
			return false, "", fmt.Errorf("%w, with the status %s", ErrFailed, cluster.Status)
		}
		return cluster.IsReady(), "status " + string(cluster.Status), nil
	})
	return cluster, err
}

// AwaitNew is AwaitReady for a cluster that was just created. It also waits for the default user, which comes last.
func (m *Manager) AwaitNew(ctx context.Context, id string) (fly.Cluster, error) {
	cluster, err := m.AwaitReady(ctx, id)
	if err != nil {
		return cluster, err
	}
	return cluster, m.policy.Until(ctx, "the users of the cluster "+id, func() (bool, string, error) {
		users, err := m.api.ListPostgresUsers(ctx, id)
		return len(users) > 0, "there are none", err
	})
}

// Delete deletes a cluster, and waits until that is done, since its name may be taken until then.
func (m *Manager) Delete(ctx context.Context, ref Ref) error {
	if err := m.api.DeleteCluster(ctx, ref.ID); err != nil && !fly.HasStatus(err, http.StatusGone) {
		if _, readErr := m.Get(ctx, ref); fly.IsNotFound(err) && readErr != nil {
			return fly.IgnoreGone(readErr)
		}
		return err
	}
	return m.policy.Until(ctx, "the cluster "+ref.ID+" to be deleted", func() (bool, string, error) {
		cluster, err := m.api.GetCluster(ctx, ref.ID)
		if fly.IsNotFound(err) || fly.HasStatus(err, http.StatusGone) {
			return true, "", nil
		}
		return cluster.Status == fly.ClusterDeleted, "status " + string(cluster.Status), err
	})
}
