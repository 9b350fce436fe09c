package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestSettledNeverAnswers(t *testing.T) {
	t.Parallel()
	for _, isOn := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{SettledNeverAnswers: isOn}}, func(f fly) {
			_, path := f.seed("started", nginx)
			f.get(path + "/wait?state=settled").is(pick(isOn, 200, 408))
			f.get(path + "/wait?state=settled&state=started").is(200)
		})
	}
}

func TestAWaitTakesAListOfStates(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		_, path := f.seed("suspended", nginx)
		f.get(path + "/wait?state=started,suspended").is(200)
		f.get(path + "/wait?state=started,stopped").is(408)
		f.get(path + "/wait?state=started,asleep").is(400)
	})
}
