// Package lifecycles_test runs every resource under every lifecycle feature of Terraform, through a
// real CLI. The package scenario lists the resources, features_test.go the features, and judge_test.go
// has the rules that must hold after each apply.
package lifecycles_test

import (
	"os"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
)

func TestMain(m *testing.M) { os.Exit(acctest.Main(m)) }

// mainCases are the replacements that also run on OpenTofu and the oldest Terraform. They are the ones in
// which the provider relies on how the CLI passes private state from one step of a replacement to the next.
var mainCases = []string{
	"app/replace", "app/taint", "unnamed_machine/replace", "unnamed_machine/taint", "volume/replace",
	"group/create_before_destroy", "secrets/create_before_destroy", "secrets/deposed",
}

// sampleCases run, with mainCases, unless FLY_ACC_LIFECYCLES is "all".
var sampleCases = []string{
	"dedicated_ip/target", "shared_ip/create_before_destroy", "named_machine/rename", "group/late_plan", "volume/unknown_name_same",
	"cert/moved", "cert_validation/ignore_changes", "peer/unknown_name_changed", "secrets/no_refresh", "deployment/replace",
	"image/replace", "cluster/unknown_name_changed", "attachment/replace", "bucket/taint", "task/deposed",
}

func TestAccMainReplacements(t *testing.T) {
	runCases(t, func(name string) bool { return slices.Contains(mainCases, name) })
}

func TestAccLifecycles(t *testing.T) {
	all := os.Getenv("FLY_ACC_LIFECYCLES") == "all"
	chosen := sample.Of(t, sampleCases)
	runCases(t, func(name string) bool {
		return !slices.Contains(mainCases, name) && (all || slices.Contains(chosen, name))
	})
}

func runCases(t *testing.T, selected func(name string) bool) {
	t.Parallel()
	for _, subject := range scenario.All() {
		for _, feature := range featuresOf(subject) {
			if name := subject.Name + "/" + feature.name; selected(name) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					runCase(t, subject, feature)
				})
			}
		}
	}
}

func TestEveryNamedCaseExists(t *testing.T) {
	var cases []string
	named := slices.Concat(mainCases, sampleCases)
	for _, subject := range scenario.All() {
		for _, feature := range featuresOf(subject) {
			cases = append(cases, subject.Name+"/"+feature.name)
		}
		for feature := range subject.Endings {
			named = append(named, subject.Name+"/"+feature)
		}
	}
	for _, name := range named {
		if !slices.Contains(cases, name) {
			t.Errorf("there is no case %s", name)
		}
	}
}
