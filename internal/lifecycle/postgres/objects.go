package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// ErrNotReady marks a read of something inside a cluster that cannot answer now.
var ErrNotReady = errors.New("the cluster is not ready")

// Object is a database, a user or an extension. Fly reads those only by listing them, and their names are their keys.
type Object[T any] struct {
	*Manager
	cluster Ref
	// what and importID are for the error of a create that finds the object there.
	what, importID string
	list           func(context.Context) ([]T, error)
	matches        func(T) bool
}

// Database returns a database of a cluster.
func (m *Manager) Database(cluster Ref, name string) Object[fly.Database] {
	return Object[fly.Database]{
		Manager: m, cluster: cluster, what: "a database named " + name, importID: cluster.ID + "," + name,
		list:    func(ctx context.Context) ([]fly.Database, error) { return m.api.ListDatabases(ctx, cluster.ID) },
		matches: func(database fly.Database) bool { return database.Name == name },
	}
}

// User returns a user of a cluster.
func (m *Manager) User(cluster Ref, name string) Object[fly.PostgresUser] {
	return Object[fly.PostgresUser]{
		Manager: m, cluster: cluster, what: "a user named " + name, importID: cluster.ID + "," + name,
		list:    func(ctx context.Context) ([]fly.PostgresUser, error) { return m.api.ListPostgresUsers(ctx, cluster.ID) },
		matches: func(user fly.PostgresUser) bool { return user.Name == name },
	}
}

// Extension returns an extension of a database.
func (m *Manager) Extension(cluster Ref, database, name string) Object[fly.Extension] {
	return Object[fly.Extension]{
		Manager: m, cluster: cluster, what: "the extension " + name, importID: cluster.ID + "," + database + "," + name,
		list: func(ctx context.Context) ([]fly.Extension, error) {
			// Fly does not document its answer for a database that is gone.
			if _, found, err := m.Database(cluster, database).find(ctx); !found {
				return nil, err
			}
			return m.api.ListExtensions(ctx, cluster.ID, database)
		},
		matches: func(extension fly.Extension) bool { return extension.Name == name && extension.Installed != nil },
	}
}

func (o Object[T]) find(ctx context.Context) (object T, found bool, err error) {
	listed, err := o.list(ctx)
	if i := slices.IndexFunc(listed, o.matches); i >= 0 {
		return listed[i], true, nil
	}
	return object, false, err
}

// Read returns the object and its cluster. It returns fly.ErrGone if the cluster is gone, or if two lists lack the object.
func (o Object[T]) Read(ctx context.Context) (object T, cluster fly.Cluster, err error) {
	if cluster, err = o.Get(ctx, o.cluster); err != nil {
		return object, cluster, err
	} else if !cluster.IsReady() {
		return object, cluster, fmt.Errorf("%w (status %s)", ErrNotReady, cluster.Status)
	}
	errFound := errors.New("found")
	err = o.policy.Twice(ctx, func() (err error) {
		var found bool
		if object, found, err = o.find(ctx); found {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) {
		return object, cluster, nil
	} else if err == nil {
		err = fly.ErrGone
	}
	return object, cluster, err
}

// create waits for the cluster, and creates the object unless it is there. It returns the cluster.
func (o Object[T]) create(ctx context.Context, send func() error) (fly.Cluster, error) {
	cluster, err := o.AwaitReady(ctx, o.cluster.ID)
	if err != nil {
		return cluster, err
	}
	release, err := o.creating.Get(o.what, o.importID).Acquire(ctx)
	if err != nil {
		return cluster, err
	}
	defer release()
	if _, found, err := o.find(ctx); found {
		return cluster, &fly.ExistsError{What: o.what, ImportID: o.importID}
	} else if err != nil {
		return cluster, err
	}
	return cluster, o.policy.DoAtMostOnce(ctx, send, func(ctx context.Context) (bool, error) {
		_, found, err := o.find(ctx)
		return found, err
	})
}

// deleted returns the error of a delete, or nil if the object is gone all the same.
func (o Object[T]) deleted(ctx context.Context, err error) error {
	if err == nil || fly.IsTransient(err) {
		return err
	}
	if _, _, readErr := o.Read(ctx); errors.Is(readErr, fly.ErrGone) || errors.Is(readErr, ErrHidden) {
		return fly.IgnoreGone(readErr)
	}
	return err
}

// CreateDatabase creates a database, and returns its cluster.
func (m *Manager) CreateDatabase(ctx context.Context, cluster Ref, name string) (fly.Cluster, error) {
	return m.Database(cluster, name).create(ctx, func() error { return m.api.CreateDatabase(ctx, cluster.ID, name) })
}

// DeleteDatabase drops a database with its data.
func (m *Manager) DeleteDatabase(ctx context.Context, cluster Ref, name string) error {
	return m.Database(cluster, name).deleted(ctx, m.api.DeleteDatabase(ctx, cluster.ID, name))
}

// CreateUser creates a user, and returns its cluster.
func (m *Manager) CreateUser(ctx context.Context, cluster Ref, user fly.PostgresUser) (fly.Cluster, error) {
	return m.User(cluster, user.Name).create(ctx, func() error { return m.api.CreatePostgresUser(ctx, cluster.ID, user) })
}

// DeleteUser deletes a user.
func (m *Manager) DeleteUser(ctx context.Context, cluster Ref, name string) error {
	return m.endPassword(ctx, cluster, name, func() error {
		return m.User(cluster, name).deleted(ctx, m.api.DeletePostgresUser(ctx, cluster.ID, name))
	})
}

// SetRole changes a user's role.
func (m *Manager) SetRole(ctx context.Context, cluster Ref, user, role string) error {
	return m.api.SetPostgresRole(ctx, cluster.ID, user, role)
}

// CreateExtension installs an extension, and returns its cluster. schema may be empty.
func (m *Manager) CreateExtension(ctx context.Context, cluster Ref, database, name, schema string) (fly.Cluster, error) {
	return m.Extension(cluster, database, name).create(ctx, func() error { return m.api.CreateExtension(ctx, cluster.ID, database, name, schema) })
}

// DeleteExtension removes an extension and, with force, whatever depends on it.
func (m *Manager) DeleteExtension(ctx context.Context, cluster Ref, database, name string, force bool) error {
	return m.Extension(cluster, database, name).deleted(ctx, m.api.DeleteExtension(ctx, cluster.ID, database, name, force))
}

// Attach records that an app uses a cluster.
func (m *Manager) Attach(ctx context.Context, cluster Ref, app string) error {
	return m.policy.For(ctx, m.policy.WhileAppIsNew, func() error { return m.api.AttachCluster(ctx, cluster.ID, app) })
}

// Detach removes the record of an app. One that is not there counts as removed.
func (m *Manager) Detach(ctx context.Context, cluster Ref, app string) error {
	err := m.api.DetachCluster(ctx, cluster.ID, app)
	if fly.IsNotFound(err) || fly.HasStatus(err, http.StatusGone) {
		_, err = m.Get(ctx, cluster)
	}
	return fly.IgnoreGone(err)
}
