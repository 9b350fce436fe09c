package lifecycles_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// A run is one case in progress.
type run struct {
	t       *testing.T
	env     *acctest.Env
	cli     *acctest.CLI
	subject scenario.Scenario
	endings []scenario.Ending
	// foreign has the objects that Terraform did not make.
	foreign inventory
	// stale has the objects that were deleted outside Terraform, for as long as no refresh could have seen that.
	stale inventory
	// volumes has the volume that each machine's address had at first.
	volumes map[string]string

	mu sync.Mutex
	// before is what Fly had when the current apply began, and went is the part that has been missing at any time since.
	before, went inventory
}

func runCase(t *testing.T, s scenario.Scenario, f feature) {
	r := &run{t: t, subject: s, stale: inventory{}}
	options := scenario.Options()
	// Looking before each request finds an object that is deleted and then made again under the same name.
	options.OnRequest = func(emulator.Request) { r.noteMissing() }
	r.env = acctest.Emulated(t, options)
	if r.cli = r.env.CLI(); f.needsTerraformData {
		r.cli.Needs("1.4.0", "1.6.0")
	}
	scenario.Seed(t, r.env)
	r.foreign = r.settledInventory()
	r.cli.Configure(s.Config(scenario.Variant{})).Apply()
	r.volumes = r.mountedVolumes()
	r.judgeState()

	f.run(r)

	want, pinned := s.Endings[f.name]
	if !pinned {
		want = f.endings
	}
	if want == nil {
		want = slices.Repeat([]scenario.Ending{scenario.Applied}, max(1, len(r.endings)))
	}
	if !slices.Equal(r.endings, want) {
		t.Errorf("endings: got %q, want %q", r.endings, want)
	}
}

const planFile = "saved.tfplan"

// A savedPlan is the result of a plan. If it was accepted, it is in planFile.
type savedPlan struct {
	accepted bool
	output   string
}

func (r *run) plan(v scenario.Variant, flags ...string) savedPlan {
	r.cli.Configure(r.subject.Config(v))
	var result savedPlan
	r.env.WantNoWrites(func() {
		output, err := r.cli.Run(r.t.Context(), append([]string{"plan", "-out=" + planFile}, flags...)...)
		result = savedPlan{accepted: err == nil, output: output}
	})
	return result
}

// apply applies a plan unless it was refused, and judges the result.
func (r *run) apply(plan savedPlan) {
	before := r.settledInventory()
	r.mu.Lock()
	r.before, r.went = before, inventory{}
	r.mu.Unlock()

	end, output := scenario.Refused, plan.output
	if plan.accepted {
		var err error
		end = scenario.Applied
		if output, err = r.cli.Run(r.t.Context(), "apply", planFile); err != nil {
			end = scenario.Failed
		}
		if strings.Contains(output, "Error: Provider produced") {
			end = scenario.Inconsistent
		}
	}
	r.endings = append(r.endings, end)
	r.t.Logf("%s:\n%s", end, output)

	r.env.Fly.Settle()
	r.noteMissing()
	r.mu.Lock()
	went := maps.Clone(r.went)
	r.mu.Unlock()
	r.judge(end, went)
}

func (r *run) noteMissing() {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.went, r.before.without(r.inventory()))
}

func (r *run) changeOutside() {
	state, before := r.state(), r.settledInventory()
	index := slices.IndexFunc(state, func(i instance) bool { return i.address == r.subject.Address() })
	r.subject.Outside(r.env, state[index].Attributes)
	after := r.settledInventory()
	maps.Copy(r.foreign, after.without(before))
	r.stale = before.without(after)
}

// catchUp runs an ordinary apply, after which nothing in state may be stale. A refused plan does not save its refresh.
func (r *run) catchUp(v scenario.Variant) {
	plan := r.plan(v)
	if plan.accepted {
		r.stale = nil
	}
	r.apply(plan)
}

// An instance is one object in state: current, tainted or deposed.
type instance struct {
	typeName, address string
	Index             any `json:"index_key"`
	Status, Deposed   string
	Attributes        scenario.Attributes
}

// state returns the instances of the provider's resources. A renamed subject keeps its first address.
func (r *run) state() (instances []instance) {
	var state struct {
		Resources []struct {
			Type, Name string
			Instances  []instance
		}
	}
	r.env.Must(json.Unmarshal([]byte(r.cli.Read("terraform.tfstate")), &state))
	for _, resource := range state.Resources {
		if !strings.HasPrefix(resource.Type, "fly_") {
			continue
		}
		for _, each := range resource.Instances {
			each.typeName, each.address = resource.Type, resource.Type+"."+strings.Replace(resource.Name, newLabel, scenario.FirstLabel, 1)
			if each.Index != nil {
				each.address += fmt.Sprintf("[%v]", each.Index)
			}
			instances = append(instances, each)
		}
	}
	return instances
}
