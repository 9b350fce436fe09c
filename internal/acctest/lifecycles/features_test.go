package lifecycles_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A feature is what a user does to a subject that has been applied.
type feature struct {
	name string
	run  func(*run)
	// needsTerraformData is set if it cannot run before Terraform 1.4.
	needsTerraformData bool
	// endings is how its applies end, unless the subject says otherwise. Nil means applied, each time.
	endings []ending
}

const createBeforeDestroy = "create_before_destroy = true"

func featuresOf(s subject) []feature {
	replace := "-replace=" + s.address()
	// The plans that meet an outside change make an edit or, if the subject has none, replace it.
	edited, editFlags := variant{changed: []string{s.editable.name}}, []string(nil)
	if s.editable.name == "" {
		editFlags = []string{replace}
	}
	successor := variant{changed: s.unique, lifecycle: createBeforeDestroy}
	// A plan may not pass a unique name from one resource to another.
	var renamed []ending
	if len(s.unique) > 0 {
		renamed = []ending{refused}
	}

	features := []feature{
		{name: "replace", run: func(r *run) { r.apply(r.plan(variant{}, replace)) }},
		{name: "taint", run: func(r *run) {
			r.cli.Must("taint", s.address())
			r.apply(r.plan(variant{}))
		}},
		{name: "create_before_destroy", run: func(r *run) { r.apply(r.plan(variant{lifecycle: createBeforeDestroy}, replace)) }},
		{name: "deposed", endings: []ending{failed, applied}, run: func(r *run) {
			// The condition is unknown at plan, and fails between the create and the destroy.
			failing := successor
			failing.lifecycle += "\npostcondition {\ncondition = timestamp() == jsonencode(self.timeouts)\nerror_message = \"Stopped on purpose.\"\n}"
			r.apply(r.plan(failing, replace))
			if _, pinned := s.endings["deposed"]; !pinned && !slices.ContainsFunc(r.state(), func(i instance) bool { return i.Deposed != "" }) {
				r.t.Error("the failed apply left no deposed object")
			}
			r.apply(r.plan(successor))
		}},
		{name: "moved", run: func(r *run) {
			moved := fmt.Sprintf("moved {\nfrom = %s\nto = %s.%s\n}\n", s.address(), s.typeName, newLabel)
			r.env.WantNoWrites(func() { r.apply(r.plan(variant{label: newLabel, more: moved})) })
		}},
		{name: "rename", endings: renamed, run: func(r *run) { r.apply(r.plan(variant{label: newLabel})) }},
		{name: "target", run: func(r *run) { r.apply(r.plan(variant{}, replace, "-target="+s.address())) }},
		{name: "ignore_changes", run: func(r *run) {
			var names []string
			for _, each := range s.arguments() {
				names = append(names, each.name)
			}
			ignoring := variant{changed: names, lifecycle: "ignore_changes = [" + strings.Join(names, ", ") + "]"}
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
	if len(s.unique) > 0 {
		features = append(features, feature{name: "create_before_destroy_new_name", run: func(r *run) { r.apply(r.plan(successor)) }})
	}
	for _, each := range s.identity {
		for outcome, changed := range map[string][]string{"same": nil, "changed": {each.name}} {
			features = append(features, feature{name: "unknown_" + each.name + "_" + outcome, needsTerraformData: true, run: func(r *run) {
				if each.name == "mounts" && changed != nil {
					delete(r.volumes, s.address()) // The user asks for another volume.
				}
				r.apply(r.plan(variant{unknown: each.name, changed: changed}))
			}})
		}
	}
	return features
}

const (
	firstLabel = "it"
	newLabel   = "renamed"
)

// A variant says how a configuration differs from the subject's first one.
type variant struct {
	label string
	// changed names the arguments that have their other value, and unknown the one that is not known at plan.
	changed []string
	unknown string
	// lifecycle is the content of the subject's lifecycle block, and more is added to the file.
	lifecycle, more string
}

func (s subject) address() string { return s.typeName + "." + firstLabel }

func (s subject) arguments() []argument {
	if s.editable.name == "" {
		return s.identity
	}
	return append(slices.Clone(s.identity), s.editable)
}

func (s subject) config(v variant) string {
	label, lines := cmp.Or(v.label, firstLabel), []string{s.body}
	for _, each := range s.arguments() {
		value := each.value
		if slices.Contains(v.changed, each.name) {
			value = each.other
		}
		if each.name == v.unknown {
			v.more += block("terraform_data", "late", "input = "+value)
			value = "terraform_data.late.output"
		}
		lines = append(lines, each.name+" = "+value)
	}
	lines = append(lines, "lifecycle {", v.lifecycle, "}")
	return block(s.typeName, label, lines...) + strings.ReplaceAll(s.around, "$IT", s.typeName+"."+label) + v.more
}

func block(typeName, label string, lines ...string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", typeName, label, strings.Join(lines, "\n"))
}
