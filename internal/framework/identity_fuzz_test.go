package framework_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

func FuzzParseImportID(f *testing.F) {
	for _, seed := range []string{
		"app,3d8d9016b25e89", "app/vol_1", " app , *.example.com\n", "app,2001:db8::1", "", ",", "app", "app, ", "/id", "a,b/c", "\xff,\u00a0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := framework.ParseImportID(text)

		var want framework.Identity
		if at := strings.IndexAny(text, ",/"); at >= 0 && at == strings.LastIndexAny(text, ",/") {
			want = framework.Identity{App: strings.TrimSpace(text[:at]), ID: strings.TrimSpace(text[at+1:])}
		}
		if valid := want.App != "" && want.ID != ""; ok != valid || ok && got != want {
			t.Fatalf("%q gave %+v, %t; want %+v, %t", text, got, ok, want, valid)
		}
		if !ok {
			return
		}
		for _, separator := range []string{",", "/"} {
			if again, ok := framework.ParseImportID(got.App + separator + got.ID); !ok || again != got {
				t.Fatalf("%+v, written with %q, reads back as %+v, %t", got, separator, again, ok)
			}
		}
	})
}
