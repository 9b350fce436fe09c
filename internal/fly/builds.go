package fly

import (
	"context"
	"net/http"
)

// Build is a build that Fly has begun at Depot, which runs its builders.
type Build struct {
	ID string `json:"build_id"`
	// Token is for Depot's API.
	Token string `json:"build_token"`
}

func (b Build) valid() bool { return b.ID != "" && b.Token != "" }

// StartBuild begins a build on the organization's builder. It is safe to retry, because a build gets no machine until its token asks for one.
func (c *Client) StartBuild(ctx context.Context, app string) (build Build, err error) {
	body := struct {
		App    string `json:"app_name"`
		Scope  string `json:"builder_scope"`
		Region string `json:"region"`
	}{App: app, Scope: "organization"}
	err = c.do(ctx, call{api: c.webAPI, method: http.MethodPost, route: "/builds/depot_builder", body: body, read: into(&build)})
	return build, err
}
