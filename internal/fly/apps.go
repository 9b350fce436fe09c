package fly

import (
	"context"
	"net/http"
	"net/url"
)

const (
	appRoute = "/apps/%s"
	// DefaultNetwork is Fly's name for the network of an app that was created without one.
	DefaultNetwork = "default"
)

// AppStatus is pending, deployed or suspended.
type AppStatus string

// AppPending is the status of an app that has never been deployed.
const AppPending AppStatus = "pending"

// App is a Fly app. ListApps does not fill in Status and Organization.
type App struct {
	Name         string    `json:"name"`
	Status       AppStatus `json:"status"`
	Network      string    `json:"network"`
	MachineCount int64     `json:"machine_count"`
	VolumeCount  int64     `json:"volume_count"`
	Organization struct {
		Slug string `json:"slug"`
	} `json:"organization"`
}

func (a App) valid() bool { return a.Name != "" }

type appPage struct {
	Apps       []App  `json:"apps"`
	NextCursor string `json:"next_cursor"`
}

func (p appPage) Contents() ([]App, string) { return p.Apps, p.NextCursor }

// AppHostname is the name under which Fly's proxy serves an app.
func AppHostname(app string) string { return app + ".fly.dev" }

// CreateApp creates an app. It is not retried if it may have taken effect.
// A repeat with the same key succeeds if the app exists and was made with that key.
func (c *Client) CreateApp(ctx context.Context, name, org, network, key string) error {
	if network == DefaultNetwork {
		network = ""
	}
	// Fly's own client sends name, but its documentation says app_name, so both are sent.
	body := struct {
		Name    string `json:"name"`
		AppName string `json:"app_name"`
		OrgSlug string `json:"org_slug"`
		Network string `json:"network,omitempty"`
		Key     string `json:"idempotency_key,omitempty"`
	}{name, name, org, network, key}
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: "/apps", query: url.Values{"wait": {"true"}}, body: body, atMostOnce: true})
}

// GetApp reads an app. Fly answers 404 only if the name is free, and 403 if the app is somebody else's.
func (c *Client) GetApp(ctx context.Context, name string) (app App, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: appRoute, args: []string{name}, read: into(&app)})
	return app, err
}

// ProbeApp is GetApp without the affinity cookie, so it tells whether the next run would see the app.
func (c *Client) ProbeApp(ctx context.Context, name string) error {
	return c.do(ctx, call{api: c.machinesAPIWithoutAffinity, method: http.MethodGet, route: appRoute, args: []string{name}, read: into(new(App))})
}

// ListApps lists an organization's apps.
func (c *Client) ListApps(ctx context.Context, org string) ([]App, error) {
	return listAll[App, appPage](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: "/apps", query: url.Values{"org_slug": {org}}})
}

// DeleteApp deletes an app and everything in it, volumes and snapshots included.
func (c *Client) DeleteApp(ctx context.Context, name string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodDelete, route: appRoute, args: []string{name}, query: url.Values{"force": {"true"}}})
}

// CreateDeployToken creates a token for one app. It is safe to retry, because a retry only leaves an
// extra token that nobody has received.
func (c *Client) CreateDeployToken(ctx context.Context, app, expiry string) (string, error) {
	var minted deployToken
	body := struct {
		Expiry string `json:"expiry"`
	}{expiry}
	err := c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: appRoute + "/deploy_token", args: []string{app}, body: body, read: into(&minted)})
	return minted.Token, err
}

type deployToken struct {
	Token string `json:"token"`
}

func (t deployToken) valid() bool { return t.Token != "" }
