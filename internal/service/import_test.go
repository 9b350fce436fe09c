package service_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

func TestImport(t *testing.T) {
	want := framework.Identity{App: "shop", ID: "vol_1"}
	for name, test := range map[string]struct {
		id            string
		identity      *framework.Identity
		configUnknown bool
		errText       string
	}{
		"an ID with a comma":        {id: "shop,vol_1"},
		"an ID with a slash":        {id: "shop/vol_1"},
		"an identity":               {identity: &want},
		"an ID without an app":      {id: "vol_1", errText: `"my-app,vol_example"`},
		"an identity without an ID": {identity: &framework.Identity{App: "shop"}, errText: "Invalid import ID"},
		"an unknown provider block": {id: "shop,vol_1", configUnknown: true, errText: framework.ErrConfigUnknown.Error()[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, r := t.Context(), newResource(nil)
			r.ConfigUnknown = test.configUnknown
			req := resource.ImportStateRequest{ID: test.id}
			resp := resource.ImportStateResponse{State: tfsdk.State{Schema: thingSchema, Raw: tftypes.NewValue(thingSchema.Type().TerraformType(ctx), nil)}}
			if test.identity != nil {
				req.Identity = &tfsdk.ResourceIdentity{Schema: framework.IdentitySchema("The ID.")}
				test.identity.Store(ctx, req.Identity, &resp.Diagnostics)
			}
			r.Import(ctx, req, &resp, "id", "vol_example")
			if test.errText != "" {
				if err := asError(resp.Diagnostics); err == nil || !strings.Contains(err.Error(), test.errText) || !resp.State.Raw.IsNull() {
					t.Errorf("got the state %v and the error %v, want no state and %q", resp.State.Raw, err, test.errText)
				}
				return
			}
			var got framework.Identity
			if err := asError(append(resp.Diagnostics, resp.State.Get(ctx, &got)...)); err != nil || got != want {
				t.Errorf("got %+v and the error %v, want %+v", got, err, want)
			}
		})
	}
}
