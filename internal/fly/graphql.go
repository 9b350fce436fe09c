package fly

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	genqlient "github.com/Khan/genqlient/graphql"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// graphQLTransport sends genqlient's operations through the same retries as REST calls.
type graphQLTransport struct {
	client     *Client
	atMostOnce bool
	// secrets are redacted from any text that the server returns.
	secrets []string
}

func (c *Client) repeatable() graphQLTransport { return graphQLTransport{client: c} }

func (t graphQLTransport) MakeRequest(ctx context.Context, request *genqlient.Request, response *genqlient.Response) error {
	operation := call{api: t.client.graphQLAPI, method: http.MethodPost, operation: request.OpName, body: request, atMostOnce: t.atMostOnce, secrets: t.secrets}
	operation.read = func(r reply) error {
		if refusal := parseGraphQLError(http.StatusOK, r.body, t.client.secretsOf(operation)); refusal != nil {
			refusal.Call, refusal.RequestID = operation.describe(""), r.requestID
			return refusal
		}
		var envelope struct {
			Data   *json.RawMessage `json:"data"`
			Errors []struct{}       `json:"errors"`
		}
		if err := into(&envelope)(r); err != nil {
			return err
		}
		if envelope.Data == nil || len(envelope.Errors) > 0 || json.Unmarshal(*envelope.Data, response.Data) != nil {
			return errIncompleteReply
		}
		return nil
	}
	return t.client.do(ctx, operation)
}

// parseGraphQLError returns a reply's first error, or nil.
func parseGraphQLError(status int, body []byte, secrets []string) *APIError {
	var envelope struct {
		Errors []struct {
			Message    string `json:"message"`
			Extensions struct {
				Code string `json:"code"`
			} `json:"extensions"`
		} `json:"errors"`
	}
	if json.Unmarshal(body, &envelope) == nil && len(envelope.Errors) > 0 {
		first := envelope.Errors[0]
		return &APIError{Status: status, FromFly: true, Code: Printable(first.Extensions.Code, secrets), Message: Printable(first.Message, secrets)}
	}
	return nil
}

// allNodes returns the nodes of every page of a GraphQL connection.
func allNodes[T any](fetch func(after string) ([]T, graphql.PageInfo, error)) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	for after := ""; ; {
		seen[after] = true
		nodes, info, err := fetch(after)
		if err != nil {
			return nil, err
		}
		all = append(all, nodes...)
		if !info.HasNextPage {
			return all, nil
		}
		if seen[info.EndCursor] {
			return nil, errors.New("the pages of a GraphQL list go round in a circle")
		}
		after = info.EndCursor
	}
}

// CurrentRelease returns the ID of the app's latest flyctl release, or "" if it has none.
func (c *Client) CurrentRelease(ctx context.Context, app string) (string, error) {
	ctx, cancel := c.optionalLookup(ctx)
	defer cancel()
	answer, err := graphql.GetCurrentRelease(ctx, c.repeatable(), app)
	if err != nil {
		return "", err
	}
	return answer.App.CurrentRelease.Id, nil
}

// HasRoomForBlueGreen reports whether the organization's machine limit allows a blue-green deploy of an app.
func (c *Client) HasRoomForBlueGreen(ctx context.Context, app string) (bool, error) {
	ctx, cancel := c.optionalLookup(ctx)
	defer cancel()
	answer, err := graphql.CanPerformBlueGreen(ctx, c.repeatable(), app)
	if err != nil {
		return false, err
	}
	if answer.CanPerformBluegreenDeployment == nil {
		return false, errIncompleteReply
	}
	return *answer.CanPerformBluegreenDeployment, nil
}

// ResolveIPID returns the address for an ip_ ID, which older providers kept in state.
func (c *Client) ResolveIPID(ctx context.Context, id string) (string, error) {
	answer, err := graphql.GetIPAddress(ctx, c.repeatable(), id)
	if err != nil {
		return "", err
	}
	if answer.IpAddress.Address == "" {
		return "", ErrGone
	}
	return answer.IpAddress.Address, nil
}

// optionalLookup returns a context with a short timeout, for a lookup that the caller can do without.
// It keeps a GraphQL outage from delaying work that needs only REST.
func (c *Client) optionalLookup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.options.Timing.OptionalLookup)
}
