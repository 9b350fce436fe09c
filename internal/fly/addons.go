package fly

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly/graphql"
)

// AddOnType is a kind of service that a partner of Fly runs. It is also the name of that partner's provider.
type AddOnType string

// The kinds of add-on that the provider manages.
const (
	Redis  AddOnType = "upstash_redis"
	Tigris AddOnType = "tigris"
)

// AddOn is a Redis database or a bucket. An entry of a list has only its ID and name.
type AddOn struct {
	ID, Name, Status string
	Type             AddOnType
	// Org is the organization's real slug, which for a personal one is not "personal".
	Org         string
	Plan        AddOnPlan
	Region      string
	ReadRegions []string
	Options     Object
	// URL holds a password.
	URL string
	// Environment holds a bucket's keys. Only the reply to its create has it.
	Environment map[string]string
}

// AddOnPlan is what an add-on is billed by.
type AddOnPlan struct{ ID, Name, DisplayName string }

// IsNamed reports whether a text names the plan, whatever its case, spaces and dashes.
func (p AddOnPlan) IsNamed(text string) bool {
	fold := func(text string) string {
		return strings.ToLower(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), ""))
	}
	return text != "" && (text == p.ID || fold(text) == fold(p.Name) || fold(text) == fold(p.DisplayName))
}

// AddOnSettings is what an update can change.
type AddOnSettings struct {
	PlanID      string
	ReadRegions []string
	Options     Object
}

// AddOnRequest describes an add-on to create.
type AddOnRequest struct {
	AddOnSettings
	Type                AddOnType
	OrgID, Name, Region string
}

func (c *Client) addOnFrom(fields graphql.AddOnFields) (AddOn, error) {
	addOn := AddOn{
		ID: fields.Id, Name: fields.Name, Status: fields.Status, Type: AddOnType(fields.AddOnProvider.Name), Org: fields.Organization.RawSlug,
		Plan: planFrom(fields.AddOnPlan.PlanFields), Region: fields.PrimaryRegion, ReadRegions: fields.ReadRegions, URL: fields.PublicUrl,
	}
	_ = json.Unmarshal(fields.Options, &addOn.Options) // Anything but an object counts as no options.
	if c.RememberSecrets(addOn.URL); addOn.ID == "" {
		return addOn, &TransportError{Call: "GraphQL", Sent: true, Err: errIncompleteReply}
	}
	return addOn, nil
}

func planFrom(fields graphql.PlanFields) AddOnPlan {
	return AddOnPlan{fields.Id, fields.Name, fields.DisplayName}
}

// CreateAddOn creates an add-on that is linked to no app. It is not retried if it may have taken effect.
func (c *Client) CreateAddOn(ctx context.Context, request AddOnRequest) (AddOn, error) {
	options, err := json.Marshal(request.Options.Clone())
	if err != nil {
		return AddOn{}, err
	}
	answer, err := graphql.CreateAddOn(ctx, graphQLTransport{client: c, atMostOnce: true}, graphql.CreateAddOnInput{
		Type: graphql.AddOnType(request.Type), OrganizationId: request.OrgID, Name: request.Name,
		PlanId: request.PlanID, PrimaryRegion: request.Region, ReadRegions: request.ReadRegions, Options: options,
	})
	if err != nil {
		return AddOn{}, err
	}
	addOn, err := c.addOnFrom(answer.CreateAddOn.AddOn.AddOnFields)
	var environment Object
	_ = json.Unmarshal(answer.CreateAddOn.AddOn.Environment, &environment) // Anything but an object counts as no keys.
	addOn.Environment = environment.StringMap()
	c.RememberSecrets(addOn.Environment["AWS_ACCESS_KEY_ID"], addOn.Environment["AWS_SECRET_ACCESS_KEY"])
	return addOn, err
}

// GetAddOn reads an add-on. Fly says that it cannot find one that the token may not see.
func (c *Client) GetAddOn(ctx context.Context, id string) (AddOn, error) {
	answer, err := graphql.GetAddOn(ctx, c.repeatable(), id)
	if err != nil {
		return AddOn{}, err
	}
	return c.addOnFrom(answer.AddOn.AddOnFields)
}

// ListAddOns lists an organization's add-ons of one kind.
func (c *Client) ListAddOns(ctx context.Context, org string, kind AddOnType) ([]AddOn, error) {
	org, err := c.realSlug(ctx, org)
	if err != nil {
		return nil, err
	}
	return allNodes(func(after string) (addOns []AddOn, info graphql.PageInfo, err error) {
		answer, err := graphql.ListAddOns(ctx, c.repeatable(), org, graphql.AddOnType(kind), after)
		if err != nil {
			return nil, info, err
		} else if answer.Organization.Id == "" {
			return nil, info, fmt.Errorf("%w: %s", ErrUnknownOrg, org)
		}
		for _, node := range answer.Organization.AddOns.Nodes {
			addOns = append(addOns, AddOn{ID: node.Id, Name: node.Name, Type: kind})
		}
		return addOns, answer.Organization.AddOns.PageInfo, nil
	})
}

// ListAddOnPlans lists the plans of one kind of add-on.
func (c *Client) ListAddOnPlans(ctx context.Context, kind AddOnType) (plans []AddOnPlan, err error) {
	answer, err := graphql.ListAddOnPlans(ctx, c.repeatable(), graphql.AddOnType(kind))
	if err != nil {
		return nil, err
	}
	for _, node := range answer.AddOnPlans.Nodes {
		plans = append(plans, planFrom(node.PlanFields))
	}
	return plans, nil
}

// UpdateAddOn replaces an add-on's settings.
func (c *Client) UpdateAddOn(ctx context.Context, id string, settings AddOnSettings) error {
	options, err := json.Marshal(settings.Options.Clone())
	if err != nil {
		return err
	}
	// The options of a bucket may hold the keys of another that it shadows.
	transport := graphQLTransport{client: c, secrets: slices.Collect(maps.Values(settings.Options.StringMap("shadow_bucket")))}
	_, err = graphql.UpdateAddOn(ctx, transport, graphql.UpdateAddOnInput{AddOnId: id, PlanId: settings.PlanID, ReadRegions: append([]string{}, settings.ReadRegions...), Options: options})
	return err
}

// DeleteAddOn deletes an add-on with its data. It takes only an ID, because a name may also be that of another kind.
func (c *Client) DeleteAddOn(ctx context.Context, id string) error {
	if id == "" {
		return ErrGone
	}
	_, err := graphql.DeleteAddOn(ctx, c.repeatable(), id)
	return err
}

// AcceptAddOnTerms agrees to the terms of a partner for an organization.
func (c *Client) AcceptAddOnTerms(ctx context.Context, orgID string, kind AddOnType) error {
	_, err := graphql.AcceptAddOnTerms(ctx, c.repeatable(), string(kind), orgID)
	return err
}
