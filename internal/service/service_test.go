package service_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/app"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// fakeLookups scripts the lookups that this package makes. Any other call panics.
type fakeLookups struct {
	service.Lookups
	api *fake.API
}

func (f fakeLookups) DefaultOrg(context.Context) (string, error) {
	return fake.Read[string](f.api, "DefaultOrg")
}

func (f fakeLookups) ListApps(_ context.Context, org string) ([]fly.App, error) {
	return fake.List[fly.App](f.api, "ListApps", org)
}

// fakeApps scripts only the check of whether an app is gone.
type fakeApps struct {
	app.API
	api *fake.API
}

func (f fakeApps) ConfirmAppGone(ctx context.Context, name string, err error) error {
	return f.api.ConfirmAppGone(ctx, name, err)
}

var thingSchema = schema.Schema{Attributes: map[string]schema.Attribute{
	"app": schema.StringAttribute{Required: true}, "id": schema.StringAttribute{Computed: true},
}}

func newResource(api *fake.API) *service.Keyed {
	dependencies := &service.Dependencies{Client: fakeLookups{api: api}, Apps: app.New(fakeApps{api: api}, fake.Policy(), nil)}
	return &service.Keyed{
		Resource: service.Resource{TypeName: "fly_thing", Dependencies: dependencies},
		Keys:     service.KeysInApp(service.Key{Attribute: "id", Example: "vol_example"}),
	}
}

// asError returns the errors among the diagnostics as one error, or nil.
func asError(diags diag.Diagnostics) (err error) {
	for _, d := range diags.Errors() {
		err = errors.Join(err, fmt.Errorf("%s: %s", d.Summary(), d.Detail()))
	}
	return err
}

func TestResolveOrgPrefersTheArgumentThenTheProviderThenTheToken(t *testing.T) {
	for _, test := range []struct{ argument, provider, want string }{{"a", "b", "a"}, {"", "b", "b"}, {"", "", "c"}} {
		r := newResource(fake.New(t, fake.Script{"DefaultOrg": {"c"}}))
		r.Org = test.provider
		if got, err := r.ResolveOrg(t.Context(), test.argument); err != nil || got != test.want {
			t.Errorf("%+v: got %q and the error %v", test, got, err)
		}
	}
}

func TestCreateFailedSuggestsAnImportOnlyIfTheObjectMayExist(t *testing.T) {
	for cause, want := range map[error]string{
		&fly.ExistsError{What: "the thing", ImportID: "shop,1"}: "to = fly_thing.NAME\n    id = \"shop,1\"",
		retry.ErrOutcomeUnknown:                                 "import",
		fake.ErrRefused:                                         "",
	} {
		var diags diag.Diagnostics
		if !newResource(nil).CreateFailed(&diags, "the thing", cause) {
			t.Fatalf("%q is not a failure", cause)
		}
		if got := asError(diags).Error(); !strings.Contains(got, want) || want == "" && strings.Contains(got, "import") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
