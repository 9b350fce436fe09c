package platform_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

// fakeLookups scripts the lookups that this package makes. Any other call panics.
type fakeLookups struct {
	service.Lookups
	api *fake.API
}

func (f fakeLookups) DefaultOrg(context.Context) (string, error) {
	return fake.Read[string](f.api, "DefaultOrg")
}

func (f fakeLookups) GetOrganization(_ context.Context, slug string) (fly.Organization, error) {
	return fake.Read[fly.Organization](f.api, "GetOrganization", slug)
}

func (f fakeLookups) ListRegions(context.Context) (fly.Regions, error) {
	return fake.Read[fly.Regions](f.api, "ListRegions")
}

// read reads a data source with the given string arguments, and returns the string attributes at the paths.
func read(ctx context.Context, api *fake.API, source datasource.DataSource, arguments map[string]string, paths ...path.Path) ([]string, error) {
	configurable, ok := source.(datasource.DataSourceWithConfigure)
	if !ok {
		return nil, fmt.Errorf("%T cannot be configured", source)
	}
	configurable.Configure(ctx, datasource.ConfigureRequest{ProviderData: &service.Dependencies{Client: fakeLookups{api: api}}}, &datasource.ConfigureResponse{})
	var described datasource.SchemaResponse
	source.Schema(ctx, datasource.SchemaRequest{}, &described)

	resp := datasource.ReadResponse{State: tfsdk.State{Schema: described.Schema, Raw: tftypes.NewValue(described.Schema.Type().TerraformType(ctx), nil)}}
	for name, value := range arguments {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(name), value)...)
	}
	source.Read(ctx, datasource.ReadRequest{Config: tfsdk.Config(resp.State)}, &resp)
	values := make([]string, len(paths))
	for i, attribute := range paths {
		if resp.Diagnostics.Append(resp.State.GetAttribute(ctx, attribute, &values[i])...); resp.Diagnostics.HasError() {
			return nil, errors.New(resp.Diagnostics.Errors()[0].Detail())
		}
	}
	return values, nil
}

var personal = fly.Organization{ID: "id-1", Slug: "personal", RawSlug: "jane-doe", Personal: true}

func readOrganization(arguments map[string]string) func(context.Context, *fake.API) (any, error) {
	return func(ctx context.Context, api *fake.API) (any, error) {
		return read(ctx, api, platform.NewOrganization(), arguments, path.Root("id"), path.Root("slug"), path.Root("raw_slug"))
	}
}

func TestOrganizationBySlug(t *testing.T) {
	fake.Cases{
		"the slug keeps its spelling": {Script: fake.Script{"GetOrganization jane-doe": {personal}}, Want: []string{"id-1", "jane-doe", "jane-doe"}},
		"an unknown slug gets advice": {Script: fake.Script{"GetOrganization": {fly.ErrUnknownOrg}}, ErrText: "fly orgs list"},
	}.Run(t, readOrganization(map[string]string{"slug": "jane-doe"}))
}

func TestOrganizationWithoutASlug(t *testing.T) {
	fake.Cases{
		"it is the token's":    {Script: fake.Script{"DefaultOrg": {"personal"}, "GetOrganization personal": {personal}}, Want: []string{"id-1", "personal", "jane-doe"}},
		"the token is invalid": {Script: fake.Script{"DefaultOrg": {fake.ErrUnauthenticated}}, ErrText: "FLY_API_TOKEN"},
	}.Run(t, readOrganization(nil))
}

func TestRegions(t *testing.T) {
	code := func(i int) path.Path { return path.Root("regions").AtListIndex(i).AtName("code") }
	fake.Cases{
		"they are sorted by code": {
			Script: fake.Script{"ListRegions": {fly.Regions{Nearest: "iad", Regions: []fly.Region{{Code: "syd"}, {Code: "ams"}, {Code: "iad"}}}}},
			Want:   []string{"iad", "ams", "iad", "syd"},
		},
		"an outage is an error": {Script: fake.Script{"ListRegions": {fake.ErrUnavailable}}, ErrText: "HTTP 503"},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return read(ctx, api, platform.NewRegions(), nil, path.Root("nearest"), code(0), code(1), code(2))
	})
}
