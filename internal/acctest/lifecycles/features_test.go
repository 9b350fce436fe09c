package lifecycles_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
)

// A feature is what a user does to a subject that has been applied.
type feature struct {
	name string
	run  func(*run)
	// needsTerraformData is set if it cannot run before Terraform 1.4.
	needsTerraformData bool
	// endings is how its applies end, unless the subject says otherwise. Nil means applied, each time.
	endings []scenario.Ending
}

const createBeforeDestroy = "create_before_destroy = true"

func featuresOf(s scenario.Scenario) []feature {
	replace := "-replace=" + s.Address()
	// The plans that meet an outside change make an edit or, if the subject has none, replace it.
	edited, editFlags := scenario.Variant{Changed: []string{s.Editable.Name}}, []string(nil)
	if s.Editable.Name == "" {
		editFlags = []string{replace}
	}
	successor := scenario.Variant{Changed: s.Unique, Lifecycle: createBeforeDestroy}
	// A plan may not pass a unique name from one resource to another.
	var renamed []scenario.Ending
	if len(s.Unique) > 0 {
		renamed = []scenario.Ending{scenario.Refused}
	}

	features := []feature{
		{name: "replace", run: func(r *run) { r.apply(r.plan(scenario.Variant{}, replace)) }},
		{name: "taint", run: func(r *run) {
			r.cli.Must("taint", s.Address())
			r.apply(r.plan(scenario.Variant{}))
		}},
		{name: "create_before_destroy", run: func(r *run) { r.apply(r.plan(scenario.Variant{Lifecycle: createBeforeDestroy}, replace)) }},
		{name: "deposed", endings: []scenario.Ending{scenario.Failed, scenario.Applied}, run: func(r *run) {
			// The condition is unknown at plan, and fails between the create and the destroy.
			failing := successor
			failing.Lifecycle += "\npostcondition {\ncondition = timestamp() == jsonencode(self.timeouts)\nerror_message = \"Stopped on purpose.\"\n}"
			r.apply(r.plan(failing, replace))
			if _, pinned := s.Endings["deposed"]; !pinned && !slices.ContainsFunc(r.state(), func(i instance) bool { return i.Deposed != "" }) {
				r.t.Error("the failed apply left no deposed object")
			}
			r.apply(r.plan(successor))
		}},
		{name: "moved", run: func(r *run) {
			moved := fmt.Sprintf("moved {\nfrom = %s\nto = %s.%s\n}\n", s.Address(), s.Type, newLabel)
			r.env.WantNoWrites(func() { r.apply(r.plan(scenario.Variant{Label: newLabel, More: moved})) })
		}},
		{name: "rename", endings: renamed, run: func(r *run) { r.apply(r.plan(scenario.Variant{Label: newLabel})) }},
		{name: "target", run: func(r *run) { r.apply(r.plan(scenario.Variant{}, replace, "-target="+s.Address())) }},
		{name: "ignore_changes", run: func(r *run) {
			var names []string
			for _, each := range s.Arguments() {
				names = append(names, each.Name)
			}
			ignoring := scenario.Variant{Changed: names, Lifecycle: "ignore_changes = [" + strings.Join(names, ", ") + "]"}
			r.env.WantNoWrites(func() { r.apply(r.plan(ignoring)) })
		}},
		{name: "no_refresh", run: func(r *run) {
			r.changeOutside()
			r.apply(r.plan(edited, append([]string{"-refresh=false"}, editFlags...)...))
			r.catchUp(edited)
		}},
		{name: "late_plan", run: func(r *run) {
			saved := r.plan(edited, editFlags...)
			r.changeOutside()
			r.apply(saved)
			r.catchUp(edited)
		}},
	}
	if len(s.Unique) > 0 {
		features = append(features, feature{name: "create_before_destroy_new_name", run: func(r *run) { r.apply(r.plan(successor)) }})
	}
	for _, each := range s.Identity {
		for outcome, changed := range map[string][]string{"same": nil, "changed": {each.Name}} {
			features = append(features, feature{name: "unknown_" + each.Name + "_" + outcome, needsTerraformData: true, run: func(r *run) {
				if each.Name == "mounts" && changed != nil {
					delete(r.volumes, s.Address()) // The user asks for another volume.
				}
				r.apply(r.plan(scenario.Variant{Unknown: each.Name, Changed: changed}))
			}})
		}
	}
	return features
}

const newLabel = "renamed"
