package fly

import (
	"context"
	"net/http"
	"net/url"
)

const (
	databasesRoute   = clusterRoute + "/databases"
	usersRoute       = clusterRoute + "/users"
	extensionsRoute  = databasesRoute + "/%s/extensions"
	attachmentsRoute = clusterRoute + "/attachments"
)

// Database is a database in a cluster.
type Database struct {
	Name string `json:"name"`
}

// PostgresUser is a user of a cluster.
type PostgresUser struct {
	Name string `json:"username,omitempty"`
	Role string `json:"role"`
}

// Extension is a Postgres extension that a database has, or could have.
type Extension struct {
	Name string `json:"name"`
	// IsSystem is set for one that is always on.
	IsSystem bool `json:"system"`
	// Installed is nil if the database lacks it.
	Installed *struct {
		Version string `json:"version"`
		Schema  string `json:"schema"`
	} `json:"installed"`
}

type credentials struct {
	Password string `json:"password"`
}

func (c credentials) valid() bool { return c.Password != "" }

func (c *Client) postgresWrite(ctx context.Context, request call) error {
	request.api = c.machinesAPI
	return c.do(ctx, request)
}

// ListDatabases lists a cluster's databases.
func (c *Client) ListDatabases(ctx context.Context, cluster string) ([]Database, error) {
	return postgresData[[]Database](ctx, c, call{method: http.MethodGet, route: databasesRoute, args: []string{cluster}})
}

// CreateDatabase creates a database. It is not retried if it may have taken effect.
func (c *Client) CreateDatabase(ctx context.Context, cluster, name string) error {
	return c.postgresWrite(ctx, call{method: http.MethodPost, route: databasesRoute, args: []string{cluster}, body: Database{name}, atMostOnce: true})
}

// DeleteDatabase drops a database with its data.
func (c *Client) DeleteDatabase(ctx context.Context, cluster, name string) error {
	return c.postgresWrite(ctx, call{method: http.MethodDelete, route: databasesRoute + "/%s", args: []string{cluster, name}})
}

// ListPostgresUsers lists a cluster's users.
func (c *Client) ListPostgresUsers(ctx context.Context, cluster string) ([]PostgresUser, error) {
	return postgresData[[]PostgresUser](ctx, c, call{method: http.MethodGet, route: usersRoute, args: []string{cluster}})
}

// CreatePostgresUser creates a user. It is not retried if it may have taken effect.
func (c *Client) CreatePostgresUser(ctx context.Context, cluster string, user PostgresUser) error {
	return c.postgresWrite(ctx, call{method: http.MethodPost, route: usersRoute, args: []string{cluster}, body: user, atMostOnce: true})
}

// SetPostgresRole changes a user's role.
func (c *Client) SetPostgresRole(ctx context.Context, cluster, user, role string) error {
	return c.postgresWrite(ctx, call{method: http.MethodPatch, route: usersRoute + "/%s", args: []string{cluster, user}, body: PostgresUser{Role: role}})
}

// DeletePostgresUser deletes a user.
func (c *Client) DeletePostgresUser(ctx context.Context, cluster, user string) error {
	return c.postgresWrite(ctx, call{method: http.MethodDelete, route: usersRoute + "/%s", args: []string{cluster, user}})
}

// GetPostgresPassword returns a user's password.
func (c *Client) GetPostgresPassword(ctx context.Context, cluster, user string) (string, error) {
	found, err := postgresData[credentials](ctx, c, call{method: http.MethodGet, route: usersRoute + "/%s/credentials", args: []string{cluster, user}})
	c.RememberSecrets(found.Password)
	return found.Password, err
}

// RotatePostgresPassword gives a user a new password, and leaves its open sessions alone. It is
// not retried if it may have taken effect, because a late repeat would outdate a password that has been read.
func (c *Client) RotatePostgresPassword(ctx context.Context, cluster, user string) error {
	_, err := postgresData[credentials](ctx, c, call{method: http.MethodPost, route: usersRoute + "/%s/rotate_password", args: []string{cluster, user}, body: struct{}{}, atMostOnce: true})
	return err
}

// ListExtensions lists every extension that a database has or could have.
func (c *Client) ListExtensions(ctx context.Context, cluster, database string) ([]Extension, error) {
	return postgresData[[]Extension](ctx, c, call{method: http.MethodGet, route: extensionsRoute, args: []string{cluster, database}})
}

// CreateExtension installs an extension, and creates its schema if one is given. It is not retried if it may have taken effect.
func (c *Client) CreateExtension(ctx context.Context, cluster, database, name, schema string) error {
	return c.postgresWrite(ctx, call{method: http.MethodPost, route: extensionsRoute, args: []string{cluster, database}, atMostOnce: true, body: struct {
		Name         string `json:"name"`
		Schema       string `json:"schema,omitempty"`
		CreateSchema bool   `json:"create_schema,omitempty"`
	}{name, schema, schema != ""}})
}

// DeleteExtension removes an extension and, with force, whatever depends on it.
func (c *Client) DeleteExtension(ctx context.Context, cluster, database, name string, force bool) error {
	remove := call{method: http.MethodDelete, route: extensionsRoute + "/%s", args: []string{cluster, database, name}}
	if force {
		remove.query = url.Values{"force": {"true"}}
	}
	return c.postgresWrite(ctx, remove)
}

// AttachCluster records that an app uses a cluster. It sets no secret.
func (c *Client) AttachCluster(ctx context.Context, cluster, app string) error {
	return c.postgresWrite(ctx, call{method: http.MethodPost, route: attachmentsRoute, args: []string{cluster}, body: map[string]string{"app_name": app}})
}

// DetachCluster removes the record that AttachCluster made.
func (c *Client) DetachCluster(ctx context.Context, cluster, app string) error {
	return c.postgresWrite(ctx, call{method: http.MethodDelete, route: attachmentsRoute + "/%s", args: []string{cluster, app}})
}
