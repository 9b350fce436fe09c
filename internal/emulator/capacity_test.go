package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestMachineLimitAndPlacements(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		place := func(keys string) string {
			return f.post("/v1/platform/placements", `{"org_slug":"personal",`+keys+`}`).is(200).at("Regions")
		}
		f.SetMachineLimit(3)
		f.SetRegionFull("ams", true)
		_, stopped := f.seed("stopped", nginx)
		sameJSON(f.t, place(`"region":"ams,fra,lhr","count":1`), `[{"Region":"fra","Count":1,"Concurrency":1}]`)
		sameJSON(f.t, place(`"region":"fra","count":5`), `[{"Region":"fra","Count":2,"Concurrency":2}]`)
		sameJSON(f.t, place(`"region":"fra,lhr,fra"`), `[{"Region":"fra","Count":2,"Concurrency":2},{"Region":"lhr","Count":2,"Concurrency":2}]`)
		f.post("/v1/platform/placements", `{}`).is(400, "org_slug")

		f.launch(nginx)
		f.launch(nginx)
		f.post(machines, `{"config":`+nginx+`}`).is(422, "machine limit")
		sameJSON(f.t, place(`"count":1`), `[]`)
		f.delete(stopped).is(200)
		f.Settle()
		f.launch(nginx)
	})
}
