// Package scenario describes each resource once, for the suites that test them all: the fault matrix
// takes its lives, the lifecycle suite varies its arguments, and a released fixture is recorded from it.
package scenario

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Scenario is a resource with its surroundings. What Seed makes exists before Terraform runs.
type Scenario struct {
	Name, Type string
	// Identity lists the arguments that say which object it is.
	Identity []Argument
	// Unique names the arguments that must change for the old and the new object to exist at once.
	Unique []string
	// Editable is an argument that changes in place, if there is one.
	Editable Argument
	// Body is the rest of its block, and Around is the other resources. There, $IT is its address.
	Body, Around string
	// Objects returns what an instance in state says that Fly has.
	Objects func(Attributes) []Object
	// Outside makes a change at Fly that Terraform does not know of.
	Outside func(*acctest.Env, Attributes)
	// Endings has, by lifecycle feature, how each apply ends, where that is not the feature's default.
	Endings map[string][]Ending
	// Lives returns the series of applies that reach all of its requests. Without any, it is created, refreshed, edited and destroyed.
	Lives func(*testing.T) []Life
}

// Argument has two HCL expressions: its first value, and one to change it to.
type Argument struct{ Name, Value, Other string }

// Ending is how a plan and its apply end.
type Ending string

// The endings.
const (
	Applied Ending = "applied"
	Refused Ending = "refused at plan"
	Failed  Ending = "failed at apply"
	// Inconsistent is an apply that the CLI stops because the provider departs from its plan.
	Inconsistent Ending = "failed at apply, as inconsistent with the plan"
)

// What several scenarios have in common.
var (
	app      = Argument{"app", `"$APP"`, `"$APP-b"`}
	region   = Argument{"region", `"ams"`, `"fra"`}
	name     = Argument{"name", `"one"`, `"two"`}
	hostname = Argument{"hostname", `"one.example.com"`, `"two.example.com"`}
	image    = Argument{"image", `"nginx:1"`, `"nginx:2"`}

	nameIsTaken      = map[string][]Ending{"create_before_destroy": {Failed}}
	editOfWhatIsGone = map[string][]Ending{"create_before_destroy": {Failed}, "no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied}}
)

// All returns every scenario. Each resource has at least one.
func All() []Scenario {
	return []Scenario{
		appScenario(), secretsScenario(), imageScenario(), buildScenario(), dedicatedIPScenario(),
		sharedIPScenario(), egressScenario(), certScenario(), certValidationScenario(),
		peerScenario(), namedMachineScenario(), unnamedMachineScenario(), volumeScenario(),
		groupScenario(), deploymentScenario(), taskScenario(), clusterScenario(), databaseScenario(),
		userScenario(), extensionScenario(), attachmentScenario(), redisScenario(),
		bucketScenario(), tokenScenario(), networkPolicyScenario(),
	}
}

// OfType returns the first scenario of a resource.
func OfType(typeName string) (Scenario, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(s Scenario) bool { return s.Type == typeName }); i >= 0 {
		return all[i], true
	}
	return Scenario{}, false
}

// Options returns those of an emulator in which every scenario works.
func Options() emulator.Options {
	return emulator.Options{AutoIssueCertificates: true, Organizations: []string{"acme"}}
}

// Seed makes the apps, clusters and image that the arguments name.
func Seed(t *testing.T, env *acctest.Env) {
	t.Helper()
	for _, seed := range []emulator.App{{Name: env.App}, {Name: env.App + "-b"}, {Name: env.App + "-tenant", Network: "tenant"}} {
		_, err := env.Fly.SeedApp(seed)
		env.Must(err)
	}
	for _, id := range []string{"pg-a", "pg-b"} {
		env.Fly.SeedCluster(emulator.Cluster{ID: id, Name: id})
	}
	env.SeedImage(env.App, "seed", acctest.Image(t, "seed"))
}

// FirstLabel is the label of a scenario's resource, unless a Variant gives it another.
const FirstLabel = "it"

// Variant says how a configuration differs from the scenario's first one.
type Variant struct {
	Label string
	// Changed names the arguments that have their other value, and Unknown the one that is not known at plan.
	Changed []string
	Unknown string
	// Lifecycle is the content of the resource's lifecycle block, and More is added to the file.
	Lifecycle, More string
}

// Address returns the resource's first address.
func (s Scenario) Address() string { return s.Type + "." + FirstLabel }

// Arguments returns those that a Variant can change.
func (s Scenario) Arguments() []Argument {
	if s.Editable.Name == "" {
		return s.Identity
	}
	return append(slices.Clone(s.Identity), s.Editable)
}

// Config returns a whole configuration.
func (s Scenario) Config(v Variant) string {
	label, lines := cmp.Or(v.Label, FirstLabel), []string{s.Body}
	for _, each := range s.Arguments() {
		value := each.Value
		if slices.Contains(v.Changed, each.Name) {
			value = each.Other
		}
		if each.Name == v.Unknown {
			v.More += Block("terraform_data", "late", "input = "+value)
			value = "terraform_data.late.output"
		}
		lines = append(lines, each.Name+" = "+value)
	}
	if v.Lifecycle != "" {
		lines = append(lines, "lifecycle {", v.Lifecycle, "}")
	}
	return Block(s.Type, label, lines...) + strings.ReplaceAll(s.Around, "$IT", s.Type+"."+label) + v.More
}
