package driver_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfversion"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
)

// step is one apply in a scenario.
type step struct {
	config string
	taint  []string
	// replace is the address for a -replace option.
	replace string
	// fail lists the operations that fail, such as "delete a".
	fail []string
	// destroy runs terraform destroy in place of an apply.
	destroy bool
}

// scenario covers each way to replace or remove a resource, and each rule that orders an apply.
// The order of parallel work varies, so it tests a rule by failing an operation and seeing which others are skipped.
func scenario() []step {
	before := thing("unchanged", `tags = ["x", "y"]`) + thing("updated", `tags = ["x"]`, `disk = { zone = "a" }`) +
		thing("replaced") + thing("disk_replaced", `disk = { zone = "a" }`) + thing("forced") + thing("tainted") +
		thing("removed") + thing("removed_tainted") +
		thing("a1") + thing("a2", parent("a1")) + thing("a3", parent("a2")) +
		thing("b1") + thing("b2", parent("b1")) +
		thing("c1") + thing("c2", parent("c1")) +
		thing("d1") + thing("d2", dependsOn("d1")) + thing("d3", dependsOn("d2")) +
		thing("e1") + thing("e2") +
		thing("f1") + thing("f2", parent("f1")) + thing("f3", parent("f1")) +
		thing("g1") + thing("g2", parent("g1"))

	after := thing("unchanged", `tags = ["y", "x"]`) +
		thing("updated", `tags = ["x", fake_thing.created.id]`, `disk = { zone = "a", size = 2 }`) +
		thing("replaced", newZone) + thing("disk_replaced", `disk = { zone = "b" }`) + thing("forced") + thing("tainted") +
		thing("created") + thing("create_fails") +
		// The destroy of a1 waits for the destroy of a3, although a2 between them is only updated.
		thing("a1", newZone) + thing("a2", parent("a1")) +
		// The update of b1 waits for the destroy of b2.
		thing("b1", newSize) +
		// The update of c2 waits for the destroy of c1, which it no longer refers to.
		thing("c2") +
		// The update of d3 waits for the update of d1, although d2 between them does not change.
		thing("d1", newSize) + thing("d2", dependsOn("d1")) + thing("d3", dependsOn("d2"), newSize) +
		// The destroy of e1 waits for the destroy of e2, which has only now come to depend on it.
		thing("e1", newZone) + thing("e2", parent("e1"), newZone) +
		// The update of f3 does not wait for the destroy of f2, because f1 does not change.
		thing("f1") + thing("f3", parent("f1"), newSize) +
		// The update of g2 is skipped, because the new g1 has the same ID.
		thing("g1") + thing("g2", parent("g1"))

	return []step{
		{config: before},
		{
			config:  after,
			taint:   []string{"fake_thing.tainted", "fake_thing.removed_tainted", "fake_thing.g1"},
			replace: "fake_thing.forced",
			fail:    []string{"create create_fails", "delete a3", "delete b2", "delete c1", "update d1", "delete e2", "delete f2"},
		},
		{config: after},
		{config: `provider "fake" {}`},
	}
}

func ignoreChangesScenario() []step {
	const labels, newLabels = `labels = { a = "1", b = "1" }`, `labels = { a = "2", b = "2", c = "2" }`
	const disk, newDisk = `disk = { zone = "a", size = 1 }`, `disk = { zone = "b", size = 2 }`
	before := thing("all", `tier = "paid"`, disk) + thing("all_default") + thing("some") + thing("only") + thing("nested", disk) +
		thing("no_parent") + thing("keys", labels) + thing("no_map", labels) + thing("replaced") + thing("tainted")
	after := thing("all", newZone, ignoring("all")) + thing("all_default", newSize, ignoring("all")) +
		thing("some", newZone, newSize, ignoring("[zone]")) +
		thing("only", newSize, ignoring("[size]")) +
		thing("nested", newDisk, ignoring("[disk.zone]")) +
		thing("no_parent", `disk = { size = 2 }`, ignoring("[disk.size]")) +
		thing("keys", newLabels, ignoring(`[labels["a"], labels["c"]]`)) +
		thing("no_map", ignoring(`[labels["a"]]`)) +
		thing("replaced", newZone, newSize, ignoring("[size]")) +
		thing("tainted", newSize, ignoring("[size]")) +
		thing("created", newSize, ignoring("all"))
	return []step{{config: before}, {config: after, taint: []string{"fake_thing.tainted"}}}
}

func createBeforeDestroyScenario() []step {
	// The things named in changed have a new zone.
	things := func(changed ...string) string {
		return thing("replaced", append(changed, createsFirst)...) +
			thing("create_fails", append(changed, createsFirst)...) +
			thing("is_refused", append(changed, createsFirst)...) +
			thing("delete_fails", append(changed, createsFirst)...) +
			thing("forced", createsFirst) + thing("tainted", createsFirst) +
			// a1 inherits the setting from a2.
			thing("a1", changed...) + thing("a2", parent("a1"), createsFirst) +
			// The destroy of the old b1 waits for the update of b2.
			thing("b1", append(changed, createsFirst)...) + thing("b2", parent("b1"))
	}
	before := things() + thing("c1", createsFirst) + thing("c2", parent("c1"))
	// The destroy of c1 waits for the update of c2, by the setting that state has kept.
	after := things(newZone) + thing("c2")
	return []step{
		{config: before},
		{
			config:  after,
			taint:   []string{"fake_thing.tainted"},
			replace: "fake_thing.forced",
			fail:    []string{"create create_fails", "create is_refused", "delete delete_fails", "update b2", "update c2"},
		},
		{config: after},
	}
}

func destroyScenario() []step {
	before := thing("a") + thing("b", parent("a")) + thing("edited") + thing("tainted")
	after := thing("a") + thing("b", parent("a")) + thing("edited", newSize) + thing("tainted") + thing("never_created")
	return []step{
		{config: before},
		{config: after, destroy: true, taint: []string{"fake_thing.tainted"}, fail: []string{"delete b"}},
		{config: before},
	}
}

func TestProviderReceivesTheSameCallsAsFromARealCLI(t *testing.T) {
	scenarios := map[string][]step{
		"replacements and order": scenario(),
		"ignore_changes":         ignoreChangesScenario(),
		"create_before_destroy":  createBeforeDestroyScenario(),
		"destroy":                destroyScenario(),
	}
	for _, name := range sample.Of(t, slices.Sorted(maps.Keys(scenarios))) {
		t.Run(name, func(t *testing.T) { compareWithCLI(t, scenarios[name]) })
	}
}

func compareWithCLI(t *testing.T, steps []step) {
	t.Helper()
	fromCLI, fromDriver := runWithCLI(t, steps), runWithDriver(t, steps)
	for i := range steps {
		want, got := groupByName(fromCLI[i]), groupByName(fromDriver[i])
		if len(want) != len(got) {
			t.Errorf("step %d: the CLI touched %d resources, and the driver %d", i+1, len(want), len(got))
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if !sameCalls(want[name], got[name]) {
				t.Errorf("step %d, %s:\nthe CLI sent\n%v\nthe driver sent\n%v", i+1, name, want[name], got[name])
			}
		}
	}
}

// runWithCLI returns the calls of each step. It skips the test unless TF_ACC is set.
func runWithCLI(t *testing.T, steps []step) [][]call {
	t.Helper()
	fake := newFakeProvider()
	calls := make([][]call, len(steps))
	// After a successful step, the library runs more plans. Their calls are
	// dropped, because only the first call to finish counts for each step.
	finish := func(i int) {
		taken := fake.takeCalls()
		if i >= 0 && calls[i] == nil {
			calls[i] = taken
		}
		t.Setenv("TF_CLI_ARGS_plan", "")
	}
	testCase := resource.TestCase{ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
		"fake": func() (tfprotov6.ProviderServer, error) { return fake.server(), nil }, //nolint:unparam // The library sets the signature.
	}}
	// Terraform 1.3 does not order two updates through an unchanged resource between them. Terraform 1.11 does.
	testCase.TerraformVersionChecks = []tfversion.TerraformVersionCheck{tfversion.SkipBelow(tfversion.Version1_11_0)}
	for i, step := range steps {
		cliStep := resource.TestStep{
			Config: step.config,
			Taint:  step.taint,
			PreConfig: func() {
				finish(i - 1)
				fake.fail(step.fail...)
				if step.destroy {
					t.Setenv("TF_CLI_ARGS_plan", "-destroy")
				}
				if step.replace != "" {
					t.Setenv("TF_CLI_ARGS_plan", "-replace="+step.replace)
				}
			},
			Check: func(*terraform.State) error {
				finish(i)
				return nil
			},
		}
		if len(step.fail) > 0 {
			cliStep.ExpectError = regexp.MustCompile("told to fail")
		}
		testCase.Steps = append(testCase.Steps, cliStep)
	}
	resource.Test(t, testCase)
	return calls
}

// runWithDriver returns the calls of each step.
func runWithDriver(t *testing.T, steps []step) [][]call {
	t.Helper()
	fake := newFakeProvider()
	w := fake.workspace()
	w.Parallelism = 10
	var calls [][]call
	for i, step := range steps {
		fake.fail(step.fail...)
		taint(w, step.taint...)
		var err error
		if step.destroy {
			_, err = w.Destroy(t.Context(), step.config)
		} else {
			_, err = w.ApplyReplacing(t.Context(), step.config, strings.Fields(step.replace)...)
		}
		if (err != nil) != (len(step.fail) > 0) {
			t.Fatalf("step %d, in which %q should fail, returned: %v", i+1, step.fail, err)
		}
		calls = append(calls, fake.takeCalls())
	}
	return calls
}

func groupByName(calls []call) map[string][]call {
	byName := map[string][]call{}
	for _, c := range calls {
		byName[c.Name] = append(byName[c.Name], c)
	}
	return byName
}

// sameCalls compares the calls for one resource. Terraform 1.11 plans the destroy of a removed resource
// before it reads it, so the plan and the delete do not see the refreshed private state. Terraform 1.3,
// Terraform 1.15, OpenTofu 1.11 and the driver read first. For that case, private state is not compared.
func sameCalls(fromCLI, fromDriver []call) bool {
	if hasDeposed(fromCLI) {
		byText := func(a, b call) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
		return slices.Equal(slices.SortedFunc(slices.Values(fromCLI), byText), slices.SortedFunc(slices.Values(fromDriver), byText))
	}
	if len(fromCLI) < 2 || fromCLI[0].Operation != "plan delete" || fromCLI[1].Operation != "read" {
		return slices.Equal(fromCLI, fromDriver)
	}
	reordered := slices.Concat(fromCLI[1:2], fromCLI[:1], fromCLI[2:])
	return slices.EqualFunc(reordered, fromDriver, func(a, b call) bool { return a.Operation == b.Operation && a.Values == b.Values })
}

// hasDeposed reports whether the calls are for several objects of a resource. Those come in no fixed order.
func hasDeposed(calls []call) bool {
	reads := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.Operation != "read" })
	return len(reads) > 1
}
