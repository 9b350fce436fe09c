package emulator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

type checkResult struct {
	Name, Status string
	UpdatedAt    string `json:"updated_at"`
}

func (f fly) checks(path string) []checkResult {
	return decode[struct{ Checks []checkResult }](f.get(path).is(200).body).Checks
}

func TestChecksReportOneByOne(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		path := machines + "/" + f.post(machines, `{"config":`+checked+`}`).at("id")
		var seen []string
		for range 100 {
			var statuses []string
			for _, result := range f.checks(path) {
				statuses = append(statuses, result.Status)
			}
			seen = append(seen, strings.Join(statuses, " "))
			equal(f.t, f.Machines("web")[0].Healthy, seen[len(seen)-1] == "passing passing")
			time.Sleep(20 * time.Millisecond)
		}
		equal(f.t, slices.Compact(seen), []string{"", "critical", "critical critical", "passing critical", "passing passing"})
	})
}

func TestCheckTimeChangesOnlyWithItsStatus(t *testing.T) {
	t.Parallel()
	simulate(t, emulator.Options{}, func(f fly) {
		_, path := f.launch(strings.Replace(checked, "nginx", "emulator/unhealthy", 1))
		before := f.checks(path)
		f.post(path+"/restart", "").is(200)
		f.Settle()
		equal(f.t, f.checks(path), before)
		f.post(path+"/stop", "").is(200)
		f.Settle()
		equal(f.t, f.checks(path)[0].UpdatedAt > before[0].UpdatedAt, true)
	})
}

func TestSilenceCheck(t *testing.T) {
	t.Parallel()
	for _, stale := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{StaleChecks: stale}}, func(f fly) {
			_, path := f.launch(checked)
			f.SilenceCheck("up", true)
			f.post(path, `{"config":`+checked+`}`).is(200)
			equal(f.t, f.only().Healthy, false)
			f.get(path).is(200, `"name":"servicecheck-00-http-8080","status":"passing"`).lacks(`"name":"up"`)

			f.SilenceCheck("up", false)
			equal(f.t, f.only().Healthy, true)
			f.get(path).is(200, `"name":"up","status":"passing"`)
		})
	}
}

func TestMetadataResetsChecks(t *testing.T) {
	t.Parallel()
	for _, resets := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{MetadataResetsChecks: resets}}, func(f fly) {
			_, path := f.launch(checked)
			for _, method := range []string{"POST", "DELETE"} {
				f.ResetTimeline("web")
				f.send(method, path+"/metadata/a", `{"value":"x"}`).is(204)
				equal(f.t, len(f.checks(path)), pick(resets, 2, 0))
				equal(f.t, f.Timeline("web").Lowest(), pick(resets, 1, 0))
				equal(f.t, f.only().Healthy, true)
			}
		})
	}
}
