package probes_test

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/probes"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestEverySwitchHasAProbeOrAReason(t *testing.T) {
	var switches, covered []string
	for field := range reflect.TypeFor[emulator.Quirks]().Fields() {
		switches = append(switches, field.Name)
	}
	for _, probe := range probes.All() {
		if probe.Switch != "" {
			covered = append(covered, probe.Switch)
			acctest.WantEqual(t, "the answers of "+probe.Switch+" differ", probe.Default != probe.Other, true)
		}
	}
	covered = slices.AppendSeq(covered, maps.Keys(probes.Unprovoked))
	slices.Sort(switches)
	slices.Sort(covered)
	acctest.WantEqual(t, "the switches with a probe or an entry in Unprovoked", covered, switches)
}

// probe runs every probe on a virtual clock, against an emulator with Fly's timing and rate limits.
func probe(t *testing.T, quirks emulator.Quirks, prepare func(*emulator.Server), check func([]probes.Result)) {
	synctest.Test(t, func(t *testing.T) {
		fly, err := emulator.Start(emulator.Options{InMemory: true, Quirks: quirks, BootTime: 2 * time.Second, Latency: 50 * time.Millisecond, RateLimits: true})
		if err != nil {
			t.Fatal(err)
		}
		defer fly.Close()
		if prepare != nil {
			prepare(fly)
		}
		account, err := live.NewAccount(func(name string) string { return workbench.EmulatorEnv(fly)[name] })
		if err != nil {
			t.Fatal(err)
		}
		account.Transport = fly.PlainTransport()
		results, err := probes.Run(t.Context(), account, probes.Options{
			Prefix: live.Prefix, Region: "iad", Billed: true, AcceptTerms: true, Settle: 30 * time.Second,
		})
		if fly.Settle(); err != nil || len(fly.Leftovers()) > 0 {
			t.Errorf("left behind: %q (%v)", fly.Leftovers(), err)
		}
		check(results)
	})
}

func TestEachProbeReportsTheAnswerThatWasSet(t *testing.T) {
	t.Parallel()
	sets := map[string]emulator.Quirks{"usual": {}, "other": emulator.OtherAnswers()}
	// With one switch at a time, no probe can pass by following another switch than its own.
	for _, field := range sample.Of(t, slices.Collect(reflect.TypeFor[emulator.Quirks]().Fields())) {
		var one emulator.Quirks
		reflect.ValueOf(&one).Elem().FieldByName(field.Name).SetBool(true)
		if !testing.Short() {
			sets[field.Name] = one
		}
	}
	for name, quirks := range sets {
		t.Run(name, func(t *testing.T) {
			probe(t, quirks, nil, func(results []probes.Result) {
				for _, result := range results {
					want := result.Default
					if result.Switch != "" && reflect.ValueOf(quirks).FieldByName(result.Switch).Bool() {
						want = result.Other
					}
					if result.Switch == "ReleaseCreateAnswers201" && quirks.ReleasesNeedGraphQL {
						want = "" // That switch closes the route.
					}
					if result.Answer != want || result.Failure != "" {
						t.Errorf("%s Got %q (%s%s), want %q", result.Question, result.Answer, result.Failure, result.Skipped, want)
					}
				}
			})
		})
	}
}

func TestAPassingErrorIsNoAnswerAndAnEmptyListHidesNothing(t *testing.T) {
	probe(t, emulator.Quirks{ClusterNamesRepeat: true}, func(fly *emulator.Server) {
		fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route == "PUT /v1/apps/{app}/volumes/{id}/extend" {
				return &emulator.Fault{Kind: emulator.Fault503}
			}
			// The sweep must find nothing left to do.
			if request.Route == "GET /v1/postgres" && (len(fly.AddOns()) > 0 || slices.ContainsFunc(fly.Clusters(), func(c emulator.Cluster) bool { return c.Status != "deleting" })) {
				t.Error("a cluster or an add-on was left to the sweep")
			}
			return nil
		})
	}, func(results []probes.Result) {
		extend := results[slices.IndexFunc(results, func(result probes.Result) bool { return result.Switch == "SameSizeExtendRefused" })]
		acctest.WantText(t, extend.Failure, "gave 503, which is no answer")
	})
}

func TestTheRepliesHoldNoSecret(t *testing.T) {
	folder := t.TempDir()
	probe(t, emulator.OtherAnswers(), nil, func(results []probes.Result) {
		if err := probes.WriteReplies(folder, results); err != nil {
			t.Fatal(err)
		}
	})
	files, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	var all string
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all += string(content)
	}
	acctest.WantText(t, all, `"AWS_SECRET_ACCESS_KEY": "[removed]"`, `"password": "[removed]"`, `"token": "[removed]"`, `"state": "started"`)
	acctest.WantNoText(t, all, "emulator-token", "fm2_", "depot_build_", "tsec_", "tid_", "PRIVATE KEY", `/@"`, "user@example.com", `"first"`)
}

func TestTheReportSaysWhatToChange(t *testing.T) {
	question := probes.Probe{Switch: "Odd", Question: "Is it?", Default: "200", Other: "201"}
	acctest.WantText(t, probes.Report([]probes.Result{
		{Probe: question, Answer: "200"}, {Probe: question, Answer: "201"}, {Probe: question, Answer: "500"},
		{Probe: probes.Probe{Question: "Is it so?", Default: "yes", Other: "yes"}, Answer: "no"}, {Probe: question, Failure: "no room"}, {Probe: question, Skipped: "it is dear"},
	}), "1 Is it? 200 200 yes 2 Is it? 201 200 NO", "2. Make the behaviour of Quirks.Odd the emulator's default", "3. The answer is UNTESTED", "as in 03.json",
		"4. A fact that the provider relies on is WRONG", "5. Is it? no room", "6. Is it? Not asked: it is dear", "RetryAfter cannot be provoked")
}
