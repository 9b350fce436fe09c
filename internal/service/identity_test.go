package service_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// thing is both the state and the identity of a fly_thing.
type thing struct {
	App string `tfsdk:"app"`
	ID  string `tfsdk:"id"`
}

func thingIdentitySchema(ctx context.Context) identityschema.Schema {
	var resp resource.IdentitySchemaResponse
	newResource(nil).IdentitySchema(ctx, resource.IdentitySchemaRequest{}, &resp)
	return resp.IdentitySchema
}

func importThing(t *testing.T, r *service.Keyed, req resource.ImportStateRequest) (got thing, err error) {
	t.Helper()
	empty := tftypes.NewValue(thingSchema.Type().TerraformType(t.Context()), nil)
	resp := resource.ImportStateResponse{State: tfsdk.State{Schema: thingSchema, Raw: empty}}
	r.ImportState(t.Context(), req, &resp)
	if resp.Diagnostics.HasError() {
		if !resp.State.Raw.IsNull() {
			t.Errorf("a failed import has left the state %v", resp.State.Raw)
		}
		return got, asError(resp.Diagnostics)
	}
	err = asError(resp.State.Get(t.Context(), &got))
	return got, err
}

func TestImport(t *testing.T) {
	want := thing{App: "shop", ID: "vol_1"}
	for name, test := range map[string]struct {
		id            string
		identity      *thing
		configUnknown bool
		errText       string
	}{
		"an ID with a comma":        {id: "shop,vol_1"},
		"an ID with a slash":        {id: "shop/vol_1"},
		"an ID with spaces":         {id: " shop , vol_1\n"},
		"an identity":               {identity: &want},
		"an ID without an app":      {id: "vol_1", errText: `"my-app,vol_example"`},
		"an ID with too many parts": {id: "acme,shop,vol_1", errText: `"app,id"`},
		"an identity without an ID": {identity: &thing{App: "shop"}, errText: "Invalid import ID"},
		"an unknown provider block": {id: "shop,vol_1", configUnknown: true, errText: framework.ErrConfigUnknown.Error()[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			r := newResource(nil)
			r.ConfigUnknown = test.configUnknown
			req := resource.ImportStateRequest{ID: test.id}
			if test.identity != nil {
				req.Identity = &tfsdk.ResourceIdentity{Schema: thingIdentitySchema(t.Context())}
				if err := asError(req.Identity.Set(t.Context(), test.identity)); err != nil {
					t.Fatal(err)
				}
			}
			got, err := importThing(t, r, req)
			if test.errText == "" && (err != nil || got != want) {
				t.Errorf("got %+v and the error %v, want %+v", got, err, want)
			}
			if test.errText != "" && (err == nil || !strings.Contains(err.Error(), test.errText)) {
				t.Errorf("got the error %v, want %q", err, test.errText)
			}
		})
	}
}

func TestIdentityHasTheCanonicalSpelling(t *testing.T) {
	ctx, r := t.Context(), newResource(nil)
	r.Keys = service.KeysInApp(service.Key{Attribute: "id", Canonical: strings.ToLower})
	schema := thingIdentitySchema(t.Context())
	identity := &tfsdk.ResourceIdentity{Schema: schema, Raw: tftypes.NewValue(schema.Type().TerraformType(ctx), nil)}
	var diags diag.Diagnostics
	service.Save(ctx, r, thing{App: "shop", ID: "Example.COM"}, &tfsdk.State{Schema: thingSchema}, identity, &diags)

	var got thing
	diags.Append(identity.Get(ctx, &got)...)
	if err := asError(diags); err != nil || got != (thing{App: "shop", ID: "example.com"}) {
		t.Errorf("got %+v and the error %v", got, err)
	}
}

func FuzzImportID(f *testing.F) {
	for _, seed := range []string{
		"app,3d8d9016b25e89", "app/vol_1", " app , *.example.com\n", "app,2001:db8::1", "", ",", "app", "app, ", "/id", "a,b/c", "\xff,\u00a0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := importThing(t, newResource(nil), resource.ImportStateRequest{ID: text})
		if err != nil {
			return
		}
		if got.App == "" || got.ID == "" || !strings.Contains(text, got.App) || !strings.Contains(text, got.ID) {
			t.Fatalf("%q gave %+v", text, got)
		}
		again, err := importThing(t, newResource(nil), resource.ImportStateRequest{ID: got.App + "," + got.ID})
		if err != nil || again != got {
			t.Fatalf("%+v reads back as %+v, with the error %v", got, again, err)
		}
	})
}
