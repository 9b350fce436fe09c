package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
)

// passwordUse keeps a run from ending a password that it has taken for an app.
// Terraform orders the two only if the attachment refers to the user.
type passwordUse struct {
	lifecycle.Lock
	isTaken bool
}

var (
	errPasswordTaken = errors.New("an attachment has just given this password to its app, so it was kept; " +
		"in that attachment, refer to the user as fly_postgres_user.NAME.name, and apply again")
	errPasswordUnchanged = errors.New("this apply was to give the user a new password, and it still has the former one; " +
		"if its fly_postgres_user has failed, mend that, and refer to it as fly_postgres_user.NAME.name")
)

// Connection is how a user reaches a database. All of its fields hold the password.
type Connection struct {
	Password, DirectURL string
	// PooledURL is the same as DirectURL for a cluster that has no pooler.
	PooledURL string
}

// Connect returns the connection of a user to a database of a cluster that is ready.
func (m *Manager) Connect(ctx context.Context, cluster fly.Cluster, user, database string) (connection Connection, err error) {
	if _, found, err := m.Database(Ref{ID: cluster.ID}, database).find(ctx); err != nil {
		return connection, err
	} else if !found {
		return connection, fmt.Errorf("the cluster has no database named %s; if this configuration creates it, refer to it as fly_postgres_database.NAME.name", database)
	}
	return m.ConnectionOf(ctx, cluster, user, database)
}

// ConnectionOf is Connect for a database that need not exist.
func (m *Manager) ConnectionOf(ctx context.Context, cluster fly.Cluster, user, database string) (connection Connection, err error) {
	if connection.Password, err = m.api.GetPostgresPassword(ctx, cluster.ID, user); err != nil {
		return connection, err
	}
	connection.DirectURL = cluster.Endpoints.Primary.Direct.URL(user, connection.Password, database)
	connection.PooledURL = connection.DirectURL
	if pooler := cluster.Pooler(); pooler.Host != "" {
		connection.PooledURL = pooler.URL(user, connection.Password, database)
	}
	return connection, nil
}

// TakeConnection is Connect for a URL that goes to an app. The run cannot end its password afterwards.
// It asks until isWanted agrees, which lets it wait for a rotation that the same apply makes.
func (m *Manager) TakeConnection(ctx context.Context, cluster fly.Cluster, user, database string, isWanted func(Connection) bool) (connection Connection, err error) {
	window, cancel := context.WithTimeout(ctx, m.policy.Windows.Busy)
	defer cancel()
	use, isFormer := m.passwords.Get(cluster.ID, user), false
	err = m.policy.Until(window, "the user's new password", func() (bool, string, error) {
		const seen = "the former password"
		release, err := use.Acquire(ctx)
		if err != nil {
			return false, seen, err
		}
		defer release()
		if connection, err = m.Connect(ctx, cluster, user, database); err != nil {
			return false, seen, err
		}
		isFormer = !isWanted(connection)
		use.isTaken = use.isTaken || !isFormer
		return !isFormer, seen, nil
	})
	if err != nil && isFormer && window.Err() != nil && ctx.Err() == nil {
		err = errPasswordUnchanged
	}
	return connection, err
}

// endPassword calls end, unless the run has taken the user's password for an app.
func (m *Manager) endPassword(ctx context.Context, cluster Ref, user string, end func() error) error {
	use := m.passwords.Get(cluster.ID, user)
	release, err := use.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if use.isTaken {
		return errPasswordTaken
	}
	return end()
}

// RotatePassword gives a user exactly one new password.
func (m *Manager) RotatePassword(ctx context.Context, cluster Ref, user string) error {
	return m.endPassword(ctx, cluster, user, func() error {
		former, err := m.api.GetPostgresPassword(ctx, cluster.ID, user)
		if err != nil {
			return err
		}
		return m.policy.DoAtMostOnce(ctx, func() error { return m.api.RotatePostgresPassword(ctx, cluster.ID, user) }, func(ctx context.Context) (bool, error) {
			now, err := m.api.GetPostgresPassword(ctx, cluster.ID, user)
			return err == nil && now != former, err
		})
	})
}
