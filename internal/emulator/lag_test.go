package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestReadsAndListsThatLag(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		id, path := f.launch(nginx)
		former := f.only().InstanceID
		f.check(f.LagReads("web", id, 1))
		updated := f.post(path, `{"config":{"image":"caddy"}}`).is(200).at("instance_id")
		equal(f.t, f.get(path).is(200).at("instance_id"), former)
		equal(f.t, f.get(path).is(200).at("instance_id"), updated)

		f.EmptyMachineLists("web", 1)
		sameJSON(f.t, f.get(machines).is(200).body, `[]`)
		f.get(machines).is(200, id)
	})
}
