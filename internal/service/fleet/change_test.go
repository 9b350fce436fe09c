package fleet_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

var applied = fly.Fingerprint{fly.EnvironmentField: "1"}

// twoMembers returns the state of a group "web" whose members have what was applied, and a spec that wants the same.
func twoMembers() (fleet.State, plan.Spec) {
	image := fly.RunningImage{Reference: "app:v1"}
	state := fleet.State{Snapshot: plan.Snapshot{Version: plan.FingerprintVersion}, Record: plan.Record{Image: image, Applied: plan.Applied{
		Version: plan.FingerprintVersion, Groups: map[string]fly.Fingerprint{"web": applied}, DefaultGroup: "web", Image: image,
	}}}
	shape := state.Snapshot.AddShape(plan.Shape{Image: image, Fields: applied}, map[string]string{"A": fly.Hash("1"), "B": fly.Hash("2")})
	for _, id := range []string{"a", "b"} {
		state.Snapshot.Machines = append(state.Snapshot.Machines, plan.Machine{ID: id, Name: id, Region: "ams", Shape: shape, IsStarted: true})
	}
	group := plan.Group{Name: "web", Fields: applied, MaxUnavailable: 1}
	return state, plan.Spec{Groups: []plan.Group{group}, DefaultGroup: "web", Image: plan.Known("app:v1"), Strategy: plan.Rolling}
}

func TestSummaryIsKnownOnlyIfNoUnknownValueCanChangeIt(t *testing.T) {
	const restarts = "Restarts 2 machines, 1 at a time"
	unknownEnv := func(spec *plan.Spec) { spec.Groups[0].Fields = fly.Fingerprint{fly.EnvironmentField: fly.UnknownHash} }
	for name, c := range map[string]struct {
		edit        func(*plan.Spec)
		prior, want string
	}{
		"an unknown image":             {edit: func(spec *plan.Spec) { spec.Image = plan.Unknown[string]() }},
		"unknown variables":            {edit: unknownEnv},
		"unknown counts":               {edit: func(spec *plan.Spec) { spec.Groups[0].Counts = plan.Unknown[map[string]int]() }},
		"those beside a new image":     {edit: func(spec *plan.Spec) { unknownEnv(spec); spec.Image = plan.Known("app:v2") }, want: restarts},
		"the same as the last summary": {edit: func(spec *plan.Spec) { spec.Image = plan.Known("app:v2") }, prior: restarts, want: restarts + " (again)"},
	} {
		t.Run(name, func(t *testing.T) {
			state, spec := twoMembers()
			c.edit(&spec)
			change := fleet.NewChange(state, spec)
			change.HasUnknowns = true
			summary := change.Summary(types.StringValue(c.prior))
			var diags diag.Diagnostics
			change.Warn(fleet.Terms{}, summary, &diags)
			if isUnknown := c.want == ""; summary.ValueString() != c.want || summary.IsUnknown() != isUnknown || (len(diags) == 1) != isUnknown {
				t.Errorf("got %s with the warnings %v, want %q", summary, diags, c.want)
			}
		})
	}
}

func TestRespellingIsNoChangeAndLeavesTheFormerStateAlone(t *testing.T) {
	state, spec := twoMembers()
	spec.Groups[0].Fields = fly.Fingerprint{fly.EnvironmentField: "01"}
	if respelled := state.Respelled(applied, spec.Groups[0].Fields); fleet.NewChange(respelled, spec).IsDue() {
		t.Error("the respelled state needs a deploy")
	}
	if !fleet.NewChange(state, spec).IsDue() {
		t.Error("the former state has changed")
	}
}

func TestDifferencesNameOnlyTheVariablesThatDiffer(t *testing.T) {
	state, spec := twoMembers()
	wanted := fly.Fingerprint{fly.EnvironmentField: "2"}
	state.Record.Applied.Groups["web"], spec.Groups[0].Fields = wanted, wanted
	config := fly.Config{}
	config.SetEnv("A", "1")
	config.SetEnv("C", "3")
	got := strings.Join(fleet.NewChange(state, spec).Differences(func(string) fly.Config { return config }), "; ")
	if want := "a (a) differs in env (B, C); b (b) differs in env (B, C)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
