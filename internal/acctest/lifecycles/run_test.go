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
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// An ending is how a plan and its apply end.
type ending string

const (
	applied ending = "applied"
	refused ending = "refused at plan"
	failed  ending = "failed at apply"
	// inconsistent is an apply that the CLI stops because the provider departs from its plan.
	inconsistent ending = "failed at apply, as inconsistent with the plan"
)

// A run is one case in progress.
type run struct {
	t       *testing.T
	env     *acctest.Env
	cli     *acctest.CLI
	subject subject
	endings []ending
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

func runCase(t *testing.T, s subject, f feature) {
	r := &run{t: t, subject: s, stale: inventory{}}
	r.env = acctest.Emulated(t, emulator.Options{
		AutoIssueCertificates: true, Organizations: []string{"acme"},
		// Looking before each request finds an object that is deleted and then made again under the same name.
		OnRequest: func(emulator.Request) { r.noteMissing() },
	})
	if r.cli = r.env.CLI(); f.needsTerraformData {
		r.cli.Needs("1.4.0", "1.6.0")
	}
	for _, seed := range []emulator.App{{Name: r.env.App}, {Name: r.env.App + "-b"}, {Name: r.env.App + "-tenant", Network: "tenant"}} {
		_, err := r.env.Fly.SeedApp(seed)
		r.env.Must(err)
	}
	for _, id := range seededClusters {
		r.env.Fly.SeedCluster(emulator.Cluster{ID: id, Name: id})
	}
	r.env.SeedImage(r.env.App, "seed", acctest.Image(t, "seed"))
	r.foreign = r.settledInventory()
	r.cli.Configure(s.config(variant{})).Apply()
	r.volumes = r.mountedVolumes()
	r.judgeState()

	f.run(r)

	want, pinned := s.endings[f.name]
	if !pinned {
		want = f.endings
	}
	if want == nil {
		want = slices.Repeat([]ending{applied}, max(1, len(r.endings)))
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

func (r *run) plan(v variant, flags ...string) savedPlan {
	r.cli.Configure(r.subject.config(v))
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

	end, output := refused, plan.output
	if plan.accepted {
		var err error
		end = applied
		if output, err = r.cli.Run(r.t.Context(), "apply", planFile); err != nil {
			end = failed
		}
		if strings.Contains(output, "Error: Provider produced") {
			end = inconsistent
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
	index := slices.IndexFunc(state, func(i instance) bool { return i.address == r.subject.address() })
	r.subject.outside(r.env, state[index].Attributes)
	after := r.settledInventory()
	maps.Copy(r.foreign, after.without(before))
	r.stale = before.without(after)
}

// catchUp runs an ordinary apply, after which nothing in state may be stale. A refused plan does not save its refresh.
func (r *run) catchUp(v variant) {
	plan := r.plan(v)
	if plan.accepted {
		r.stale = nil
	}
	r.apply(plan)
}

// attributes has those attributes, of all resource types, that say which objects an instance stands for.
type attributes struct {
	ID, App, Name, Org, Address, Hostname string
	V4, V6                                string
	ClusterID                             string `json:"cluster_id"`
	SharedIP                              string `json:"shared_ip_address"`
	PublicKey                             string `json:"public_key"`
	ChangeSummary                         string `json:"change_summary"`
	Values                                map[string]string
	Machines                              []struct{ ID string }
	ProcessGroups                         map[string]struct{ Regions map[string]int } `json:"process_groups"`
}

// An instance is one object in state: current, tainted or deposed.
type instance struct {
	typeName, address string
	Index             any `json:"index_key"`
	Status, Deposed   string
	Attributes        attributes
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
			each.typeName, each.address = resource.Type, resource.Type+"."+strings.Replace(resource.Name, newLabel, firstLabel, 1)
			if each.Index != nil {
				each.address += fmt.Sprintf("[%v]", each.Index)
			}
			instances = append(instances, each)
		}
	}
	return instances
}
