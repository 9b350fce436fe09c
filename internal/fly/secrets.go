package fly

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const secretsRoute = appRoute + "/secrets"

// Secret describes a secret. Fly never returns its value.
type Secret struct {
	Name      string `json:"name"`
	Digest    string `json:"digest"`
	UpdatedAt string `json:"updated_at"`
}

// IsNewerThan reports whether Fly dates this write of a secret after the other. It reports false if either has no date.
func (s Secret) IsNewerThan(other Secret) bool {
	updated, err := time.Parse(time.RFC3339, other.UpdatedAt)
	return err == nil && s.WasSetAfter(updated)
}

// WasSetAfter reports whether Fly dates the secret's last write in a later second than a time.
func (s Secret) WasSetAfter(at time.Time) bool {
	updated, err := time.Parse(time.RFC3339, s.UpdatedAt)
	return err == nil && updated.Unix() > at.Unix()
}

// Secrets is a list of an app's secrets. Version is set only in the reply to a write.
type Secrets struct {
	Secrets []Secret `json:"secrets"`
	Version int64    `json:"version"`
}

// Digests returns the digest of each secret by its name.
func (s Secrets) Digests() map[string]string {
	digests := make(map[string]string, len(s.Secrets))
	for _, secret := range s.Secrets {
		digests[secret.Name] = secret.Digest
	}
	return digests
}

// ListSecrets reads an app's secrets as of a version or later.
func (c *Client) ListSecrets(ctx context.Context, app string, minVersion int64) (secrets Secrets, err error) {
	query := url.Values{}
	if minVersion > 0 {
		// Fly's API description says min_version, but its own client sends version, so both are sent.
		query.Set("min_version", strconv.FormatInt(minVersion, 10))
		query.Set("version", strconv.FormatInt(minVersion, 10))
	}
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: secretsRoute, args: []string{app}, query: query, read: into(&secrets)})
	return secrets, err
}

// HasSecrets reports whether an app's machines may hold a secret. That is so after any write by this
// client, because the list lags behind a write, and a machine keeps a removed secret until its next update.
func (c *Client) HasSecrets(ctx context.Context, app string) (bool, error) {
	if _, hasWritten := c.secrets.apps.Load(app); hasWritten {
		return true, nil
	}
	listed, err := c.ListSecrets(ctx, app, 0)
	return len(listed.Secrets) > 0, err
}

// WriteSecrets sets and removes secrets in one call, and leaves the others alone.
func (c *Client) WriteSecrets(ctx context.Context, app string, set map[string]string, remove []string) (secrets Secrets, err error) {
	write := call{api: c.machinesAPI, method: http.MethodPost, route: secretsRoute, args: []string{app}, read: into(&secrets)}
	values := map[string]*string{}
	for _, name := range remove {
		values[name] = nil
	}
	for name, value := range set {
		values[name] = &value
		write.secrets = append(write.secrets, value)
	}
	write.body = struct {
		Values map[string]*string `json:"values"`
	}{values}
	c.RememberSecrets(write.secrets...)
	c.secrets.apps.Store(app, true)
	err = c.do(ctx, write)
	return secrets, err
}
