package provider_test

import (
	"encoding/json"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const oneApp = "Import one app with your own files"

// The tests of export and of service/legacy follow the rest of this guide.
var adoptWalks = []walk{{"adopt", []string{oneApp}, func(r *reader) {
	const tag = "deployment-01JD3X7Q2M"
	r.cli.Needs("1.5.0", "1.6.0")
	_, err := r.Fly.SeedApp(emulator.App{Name: shop})
	r.Must(err)
	r.SeedImage(shop, tag, acctest.Image(r.t, "shop"))
	app, err := appconfig.Load(appconfig.Source{Text: r.cli.Read("fly.toml"), App: shop})
	r.Must(err)
	definition, err := json.Marshal(app.Definition)
	r.Must(err)
	group, err := json.Marshal(app.Groups[0].Config)
	r.Must(err)
	config := flyctl.Config{Definition: definition, DefaultGroup: "app", PrimaryRegion: "iad", Groups: map[string]json.RawMessage{"app": group}}
	r.Must(flyctl.Deploy(r.Fly, shop, config, flyctl.Options{Image: "registry.fly.io/" + shop + ":" + tag}))

	r.main = r.parse("")
	r.WantNoWrites(func() { acctest.WantText(r.t, r.take(oneApp).apply(), "Changes no machine", "2 imported") })
	r.wantServing("app")
}}}
