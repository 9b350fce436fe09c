package fly

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// ReleaseStatus says how far the deploy of a release has come.
type ReleaseStatus string

// The statuses that flyctl gives a release. A new release has none of them.
const (
	ReleaseRunning     ReleaseStatus = "running"
	ReleaseComplete    ReleaseStatus = "complete"
	ReleaseFailed      ReleaseStatus = "failed"
	ReleaseInterrupted ReleaseStatus = "interrupted"
)

// metadata returns what accompanies a status. A final status has flyctl's fields, but they
// stay empty, because the text of an error could hold a secret.
func (s ReleaseStatus) metadata() json.RawMessage {
	if s == ReleaseRunning {
		return nil
	}
	return json.RawMessage(`{"post_deployment_info":{"flyctl_version":"","error":""}}`)
}

// Release is Fly's record of one deploy.
type Release struct {
	ID        string        `json:"id"`
	Version   int64         `json:"version"`
	Status    ReleaseStatus `json:"status"`
	Image     string        `json:"image_ref"`
	CreatedAt string        `json:"created_at"`
}

func (r *Release) valid() bool { return r.ID != "" }

// ReleaseRequest describes a release to create.
type ReleaseRequest struct {
	App, Image string
	// Strategy is in lower case, as in a fly.toml.
	Strategy string
	// Definition is the app's whole configuration, which flyctl reads back.
	Definition Object
}

// definition returns the definition as an object, because Fly requires one.
func (r ReleaseRequest) definition() Object {
	if r.Definition == nil {
		return Object{}
	}
	return r.Definition
}

// secrets returns the values in the definition that no message may show.
func (r ReleaseRequest) secrets() []string {
	// The round trip makes the result independent of the Go types that the definition was built from.
	var decoded Object
	if encoded, err := json.Marshal(r.Definition); err != nil || json.Unmarshal(encoded, &decoded) != nil {
		return nil
	}
	return privateStrings(map[string]any(decoded), false)
}

// privateStrings returns the env values, build arguments and file contents in a JSON value, or
// all of its strings if the value itself is private.
func privateStrings(value any, private bool) (found []string) {
	switch value := value.(type) {
	case string:
		if private {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			found = append(found, privateStrings(item, private)...)
		}
	case map[string]any:
		for key, child := range value {
			found = append(found, privateStrings(child, private || key == "env" || key == "args" || key == "raw_value")...)
		}
	}
	return found
}

type createdRelease struct {
	Release Release `json:"release"`
}

func (r *createdRelease) valid() bool { return r.Release.valid() }

type releaseList struct {
	Releases []Release `json:"releases"`
}

// CreateRelease creates a release. It is not retried if it may have taken effect.
func (c *Client) CreateRelease(ctx context.Context, request ReleaseRequest) (Release, error) {
	body := struct {
		App        string `json:"app_name"`
		Image      string `json:"image"`
		Strategy   string `json:"strategy"`
		Definition Object `json:"definition"`
		BuildID    int64  `json:"build_id"`
	}{App: request.App, Image: request.Image, Strategy: strings.ToUpper(request.Strategy), Definition: request.definition()}
	var created createdRelease
	err := c.do(ctx, call{
		api: c.webAPI, method: http.MethodPost, route: "/releases", body: body,
		atMostOnce: true, secrets: request.secrets(), read: into(&created),
	})
	return created.Release, err
}

// SetReleaseStatus sets a release's status.
func (c *Client) SetReleaseStatus(ctx context.Context, id string, status ReleaseStatus) error {
	body := struct {
		Status   ReleaseStatus   `json:"status"`
		Metadata json.RawMessage `json:"metadata"`
	}{status, status.metadata()}
	return c.do(ctx, call{api: c.webAPI, method: http.MethodPatch, route: "/releases/%s", args: []string{id}, body: body})
}

// ListReleases returns an app's newest releases, up to a limit.
func (c *Client) ListReleases(ctx context.Context, app string, limit int) ([]Release, error) {
	var list releaseList
	err := c.do(ctx, call{
		api: c.webAPI, method: http.MethodGet, route: "/apps/%s/releases", args: []string{app},
		query: url.Values{"limit": {strconv.Itoa(limit)}}, read: into(&list),
	})
	return list.Releases, err
}

// GetCurrentRelease reads an app's current release. Fly answers 404 if it has none.
func (c *Client) GetCurrentRelease(ctx context.Context, app string) (release Release, err error) {
	err = c.do(ctx, call{api: c.webAPI, method: http.MethodGet, route: "/apps/%s/releases/current", args: []string{app}, read: into(&release)})
	return release, err
}

// CreateReleaseByGraphQL is CreateRelease for a token that the REST API refuses.
func (c *Client) CreateReleaseByGraphQL(ctx context.Context, request ReleaseRequest) (Release, error) {
	definition, err := json.Marshal(request.definition())
	if err != nil {
		return Release{}, fmt.Errorf("encoding the definition of a release: %w", err)
	}
	answer, err := graphql.CreateRelease(ctx, graphQLTransport{client: c, atMostOnce: true, secrets: request.secrets()}, graphql.CreateReleaseInput{
		AppId: request.App, Image: request.Image, Definition: definition, PlatformVersion: "machines",
		Strategy: graphql.DeploymentStrategy(strings.ToUpper(request.Strategy)),
	})
	if err != nil {
		return Release{}, err
	}
	created := answer.CreateRelease.Release
	if created.Id == "" {
		return Release{}, &TransportError{Call: "GraphQL CreateRelease", Sent: true, Err: errIncompleteReply}
	}
	return Release{ID: created.Id, Version: int64(created.Version), Image: request.Image}, nil
}

// SetReleaseStatusByGraphQL is SetReleaseStatus for a token that the REST API refuses.
func (c *Client) SetReleaseStatusByGraphQL(ctx context.Context, id string, status ReleaseStatus) error {
	_, err := graphql.UpdateRelease(ctx, c.repeatable(), graphql.UpdateReleaseInput{ReleaseId: id, Status: string(status), Metadata: status.metadata()})
	return err
}

// ListReleasesByGraphQL is ListReleases for a token that the REST API refuses.
func (c *Client) ListReleasesByGraphQL(ctx context.Context, app string, limit int) ([]Release, error) {
	answer, err := graphql.ListReleases(ctx, c.repeatable(), app, limit)
	if err != nil {
		return nil, err
	}
	var releases []Release
	for _, node := range answer.App.ReleasesUnprocessed.Nodes {
		if node.Id != "" {
			releases = append(releases, Release{
				ID: node.Id, Version: int64(node.Version), Status: ReleaseStatus(node.Status), Image: node.ImageRef,
				CreatedAt: formatTime(node.CreatedAt),
			})
		}
	}
	return releases, nil
}

func formatTime(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format(time.RFC3339)
}

// definitionsSearched is how many of the newest releases DeployedDefinition looks through.
const definitionsSearched = 50

// Definition is the configuration of a release.
type Definition struct {
	// JSON is empty if the release has no configuration.
	JSON    string
	Version int64
}

// DeployedDefinition returns the configuration of the app's newest complete release, or zero if there is none.
func (c *Client) DeployedDefinition(ctx context.Context, app string) (Definition, error) {
	current, err := graphql.GetCurrentDefinition(ctx, c.repeatable(), app)
	if err != nil {
		return Definition{}, err
	}
	newest := current.App.CurrentReleaseUnprocessed
	// The current release may be one that has failed, or that is still running.
	if ReleaseStatus(newest.Status) != ReleaseComplete {
		listed, err := graphql.ListDefinitions(ctx, c.repeatable(), app, definitionsSearched)
		if err != nil {
			return Definition{}, err
		}
		newest = graphql.Definition{}
		for _, each := range listed.App.ReleasesUnprocessed.Nodes {
			if ReleaseStatus(each.Status) == ReleaseComplete && each.Version > newest.Version {
				newest = each
			}
		}
	}
	return definitionOf(newest), nil
}

// CurrentDefinitions returns what DeployedDefinition would for each of an organization's apps, in few requests.
// It leaves out an app whose current release is not complete.
func (c *Client) CurrentDefinitions(ctx context.Context, org string) (map[string]Definition, error) {
	org, err := c.realSlug(ctx, org)
	if err != nil {
		return nil, err
	}
	definitions := map[string]Definition{}
	_, err = allNodes(func(after string) (names []string, info graphql.PageInfo, err error) {
		answer, err := graphql.ListCurrentDefinitions(ctx, c.repeatable(), org, after)
		if err != nil {
			return nil, info, err
		}
		for _, app := range answer.Organization.Apps.Nodes {
			current := app.CurrentReleaseUnprocessed
			if ReleaseStatus(current.Status) == ReleaseComplete {
				definitions[app.Name] = definitionOf(current)
			}
		}
		return nil, answer.Organization.Apps.PageInfo, nil
	})
	return definitions, err
}

func definitionOf(release graphql.Definition) Definition {
	definition := Definition{Version: int64(release.Version)}
	if text := string(release.ConfigDefinition); text != "null" {
		definition.JSON = text
	}
	return definition
}

// ResolveImage returns the digest that Fly finds for a reference now, or "" if it finds none.
func (c *Client) ResolveImage(ctx context.Context, app, reference string) (string, error) {
	ctx, cancel := c.optionalLookup(ctx)
	defer cancel()
	answer, err := graphql.ResolveImage(ctx, c.repeatable(), app, reference)
	if err != nil {
		return "", err
	}
	return answer.App.Image.Digest, nil
}
