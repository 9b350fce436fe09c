package deploy

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

const (
	checked = `"checks": {"up": {"type": "tcp", "port": 80}}`
	wakes   = `"services": [{"internal_port": 80, "autostart": true}]`
	mounts  = `"mounts": [{"name": "data", "path": "/data"}]`
)

var testFleet = Fleet{App: "shop", Name: "shop", GroupKey: "group"}

func configOf(image string, sections ...string) (config fly.Config) {
	text := strings.Join(append([]string{fmt.Sprintf(`"image": %q`, image)}, sections...), ", ")
	if err := json.Unmarshal([]byte("{"+text+"}"), &config); err != nil {
		panic(err)
	}
	return config
}

// machinesOf builds machines from lines such as "a ams stopped", which hold an ID and then any
// traits. A machine is by default a started, passing member of the group web on the image v1.
func machinesOf(sections []string, lines ...string) (machines []fly.Machine) {
	for _, line := range lines {
		words := strings.Fields(line)
		live := fly.Machine{ID: words[0], Name: words[0], Region: "ams", State: fly.StateStarted, Config: configOf("app:v1", sections...)}
		live.Config.SetMetadata("group", "web")
		live.Config.SetMountVolume("vol_" + live.ID)
		live.Checks = []fly.Check{{Name: "up", Status: fly.CheckPassing}}
		for _, trait := range words[1:] {
			switch trait {
			case "iad":
				live.Region = trait
			case "stopped":
				live.State = fly.StateStopped
			case "crashed":
				live.State, live.Events = fly.StateStopped, []fly.Event{{Type: "exit"}}
				live.Events[0].Request.ExitEvent = &fly.Exit{Code: 1}
			case "failing":
				live.Checks[0].Status = "critical"
			case "v2":
				live.Config.SetImage("app:v2")
				live.ImageRef.Digest = "sha256:" + strings.Repeat("2", 64)
			case "worker":
				live.Config.SetMetadata("group", trait)
			case "standby":
				live.State = fly.StateStopped
				live.Config.SetStandbys("a")
			case "successor":
				machine.SetReplaced(live.Config, []string{"a"})
			case "cordoned":
				live.Cordoned = true
			case "unreachable":
				live.HostStatus, live.Config, live.IncompleteConfig = "unreachable", nil, live.Config
			default:
				machine.SetRole(live.Config, machine.Role(trait))
			}
		}
		machines = append(machines, live)
	}
	return machines
}

// summary writes a plan as a line such as "add ams; update b a; remove c".
func summary(plan Plan) string {
	var steps []string
	add := func(verb string, subjects []string) {
		if len(subjects) > 0 {
			steps = append(steps, verb+" "+strings.Join(subjects, " "))
		}
	}
	ids := func(machines []fly.Machine) (ids []string) {
		for _, live := range machines {
			ids = append(ids, live.ID)
		}
		return ids
	}
	updated := func(updates []Update) (ids []string) {
		for _, update := range updates {
			ids = append(ids, update.Machine.ID+map[bool]string{true: "(proof)"}[update.PutBackToSleep])
		}
		return ids
	}
	add("clear", ids(plan.Leftovers))
	if plan.Release != nil {
		add("release", []string{plan.Release.Region})
	}
	for _, group := range plan.Groups {
		if group.Canary != nil {
			add("canary", []string{group.Canary.Region})
		}
		for _, addition := range group.Add {
			add(map[bool]string{true: "join", false: "add"}[addition.Role == machine.RoleJoining], strings.Fields(addition.Region+" "+addition.Volume))
		}
		add("update", updated(group.Update))
		add("update idle", updated(group.UpdateIdle))
		add("standby", updated(group.Standbys))
		add("add", map[bool][]string{true: {"standby"}}[group.AddStandby])
		add("remove", ids(group.Remove))
		add("unproved", map[bool][]string{true: {group.Group.Name}}[group.Unproved])
	}
	add("clear last", ids(plan.ServingLeftovers))
	return strings.Join(steps, "; ")
}

type planCase struct {
	machines []string
	// sections are added to the config of every machine. The default is one check.
	sections []string
	image    string
	ams, iad int
	// edit changes the spec and what was observed.
	edit func(*Spec, *Observed)
	want string
}

func (c planCase) inputs() (Spec, Observed) {
	if c.sections == nil {
		c.sections = []string{checked}
	}
	observed := Observed{Time: time.Unix(1e9, 0)}
	group := Group{Name: "web", Regions: map[string]int{"ams": c.ams, "iad": c.iad}, Configs: map[string]fly.Config{}, Changed: c.image != "app:v1"}
	if group.Base = configOf(c.image, c.sections...); group.Base.HasMount() {
		group.Volume = &fly.VolumeRequest{Name: "data"}
	}
	for _, live := range machinesOf(c.sections, c.machines...) {
		if !isMember(live) {
			observed.Temporary = append(observed.Temporary, live)
			continue
		}
		if observed.Members = append(observed.Members, live); live.IsReachable() && live.Metadata("group") == "web" {
			if group.Configs[live.ID] = live.PinnedConfig(); live.Config.Image() != c.image {
				group.Configs[live.ID].SetImage(c.image)
			}
		}
	}
	spec := Spec{Groups: []Group{group}, Strategy: Rolling}
	if c.edit != nil {
		c.edit(&spec, &observed)
	}
	return spec, observed
}

func with(strategy Strategy) func(*Spec, *Observed) {
	return func(spec *Spec, _ *Observed) { spec.Strategy = strategy }
}

func TestNewPlan(t *testing.T) {
	const same, next = "app:v1", "app:v2"
	release := func(primary string) func(*Spec, *Observed) {
		return func(spec *Spec, _ *Observed) { spec.Release, spec.PrimaryRegion = &Release{}, primary }
	}
	standby := func(spec *Spec, _ *Observed) {
		spec.Groups[0].Standby, spec.Groups[0].Standbys = true, map[string]bool{"s": true}
	}
	newWithStandby := func(spec *Spec, _ *Observed) { spec.Groups[0].Standby, spec.Groups[0].IsNew = true, true }
	// formerly gives the app a free volume for each group that is named, and a worker group that mounts workerMount.
	formerly := func(workerMount string, groups ...string) func(*Spec, *Observed) {
		return func(spec *Spec, observed *Observed) {
			spec.Groups = append(spec.Groups, Group{Name: "worker", Volume: &fly.VolumeRequest{Name: workerMount}})
			observed.FormerGroups = map[string]string{}
			for i, group := range groups {
				id := fmt.Sprint("vol_", i)
				observed.FreeVolumes, observed.FormerGroups[id] = append(observed.FreeVolumes, fly.Volume{ID: id, Name: "data", Region: "ams"}), group
			}
		}
	}
	for name, c := range map[string]planCase{
		"nothing changes":                            {machines: []string{"a", "b stopped"}, image: same, ams: 2},
		"a first deploy fills every slot":            {image: same, ams: 2, iad: 1, want: "add ams; add ams; add iad"},
		"a move adds before it removes":              {machines: []string{"a"}, image: same, iad: 1, want: "add iad; remove a"},
		"scaling down keeps what serves":             {machines: []string{"a failing", "b stopped", "c", "d unreachable"}, image: same, ams: 1, want: "remove b a d"},
		"members that are down go first":             {machines: []string{"a", "b crashed", "c"}, image: next, ams: 3, want: "update b c a"},
		"a member stopped on purpose stays stopped":  {machines: []string{"a", "b stopped"}, image: next, ams: 2, want: "update a; update idle b"},
		"a member that we took down is owed a boot":  {machines: []string{"a", "b stopped unproven"}, image: same, ams: 2, want: "update b"},
		"a crashed member is left to a mere scaling": {machines: []string{"a", "b crashed"}, image: same, ams: 3, want: "add ams"},
		"one that would use the budget is revived":   {machines: []string{"a", "b v2 crashed"}, image: next, ams: 2, want: "update b a"},
		"new secrets reboot every member": {
			machines: []string{"a", "b"}, image: same, ams: 2, want: "update b a", edit: func(spec *Spec, _ *Observed) { spec.Reboot = true },
		},
		"an unreachable member is kept without a change": {machines: []string{"a unreachable"}, image: same, ams: 1},
		"and is replaced by one":                         {machines: []string{"a unreachable"}, image: next, ams: 1, want: "add ams; remove a"},

		"a member that has a successor goes, and no other": {machines: []string{"a", "b successor", "c stopped"}, image: same, ams: 2, want: "remove a"},
		"a successor that is down is revived first":        {machines: []string{"a", "b successor crashed"}, image: same, ams: 1, want: "update b; remove a"},

		"a sleeping fleet is proved on one member": {
			machines: []string{"a stopped", "b stopped"}, sections: []string{wakes}, image: next, ams: 2, want: "update b(proof); update idle a",
		},
		"unless a new member proves it": {machines: []string{"a stopped"}, sections: []string{wakes}, image: next, ams: 2, want: "add ams; update idle a"},
		"or a canary does":              {machines: []string{"a stopped"}, sections: []string{wakes}, image: next, ams: 1, edit: with(Canary), want: "canary ams; update idle a"},
		"a stopped fleet is unproved":   {machines: []string{"a stopped"}, image: next, ams: 1, want: "update idle a; unproved web"},
		"a job is not run to prove it":  {machines: []string{"a stopped"}, sections: []string{`"schedule": "daily"`}, image: next, ams: 1, want: "update idle a; unproved web"},

		"blue-green replaces the running members": {
			machines: []string{"a", "b stopped"}, image: next, ams: 2, edit: with(BlueGreen), want: "join ams; update idle b; remove a",
		},
		"blue-green scales without a second set": {machines: []string{"a"}, image: same, ams: 2, edit: with(BlueGreen), want: "add ams"},
		"a canary is only for a reboot":          {machines: []string{"a"}, image: same, ams: 2, edit: with(Canary), want: "add ams"},
		"leftovers that serve go last": {
			machines: []string{"a", "r release", "j joining cordoned", "k joining"}, image: same, ams: 1, want: "clear r j; clear last k",
		},
		"the release runs in the primary region": {machines: []string{"a"}, image: same, ams: 1, edit: release("lhr"), want: "release lhr"},
		"or else in the largest": {
			machines: []string{"a", "b iad", "c iad"}, image: same, ams: 1, iad: 2, edit: release(""), want: "release iad",
		},
		"a group that is no longer wanted goes": {machines: []string{"a", "w worker"}, image: same, ams: 1, want: "remove w"},

		"a member keeps its volume": {machines: []string{"a"}, sections: []string{mounts}, image: next, ams: 1, want: "update a"},
		"each free volume is taken once, in its region": {
			sections: []string{mounts}, image: same, ams: 2, iad: 1, want: "add ams vol_1; add ams; add iad vol_3",
			edit: func(_ *Spec, observed *Observed) {
				observed.FreeVolumes = []fly.Volume{{ID: "vol_0", Name: "logs", Region: "ams"}, {ID: "vol_1", Name: "data", Region: "ams"}, {ID: "vol_3", Name: "data", Region: "iad"}}
			},
		},
		"a group takes the volumes that it left first": {sections: []string{mounts}, image: same, ams: 2, edit: formerly("data", "", "web"), want: "add ams vol_1; add ams vol_0"},
		"and never one with another group's data":      {sections: []string{mounts}, image: same, ams: 2, edit: formerly("data", "worker", ""), want: "add ams vol_1; add ams"},
		"unless that group is gone":                    {sections: []string{mounts}, image: same, ams: 1, edit: formerly("data", "cron"), want: "add ams vol_0"},
		"or mounts another name now":                   {sections: []string{mounts}, image: same, ams: 1, edit: formerly("logs", "worker"), want: "add ams vol_0"},
		"a new mount needs a new machine": {
			machines: []string{"a"}, image: same, ams: 1, want: "add ams; remove a",
			edit: func(spec *Spec, _ *Observed) { spec.Groups[0].Volume = &fly.VolumeRequest{Name: "data"} },
		},
		"a volume rules out blue-green": {machines: []string{"a"}, sections: []string{mounts}, image: next, ams: 1, edit: with(BlueGreen), want: "error: use rolling or immediate"},
		"a volume on an unreachable host is not given up": {
			machines: []string{"a unreachable"}, sections: []string{mounts}, image: next, ams: 1, want: "error: its volume cannot move",
		},

		"a first deploy adds a standby":               {image: same, ams: 1, edit: standby, want: "add ams; add standby"},
		"a standby is not counted":                    {machines: []string{"a", "s standby"}, image: next, ams: 1, edit: standby, want: "update a; standby s"},
		"a standby goes with the last member":         {machines: []string{"a", "s standby"}, image: same, edit: standby, want: "remove a s"},
		"a hidden standby fills no slot":              {machines: []string{"a", "s standby unreachable"}, image: same, ams: 2, edit: standby, want: "add ams; add standby; remove s"},
		"a standby that was removed stays away":       {machines: []string{"a"}, image: same, ams: 1, edit: standby},
		"an unfinished first deploy adds its standby": {machines: []string{"a"}, image: same, ams: 1, edit: newWithStandby, want: "add standby"},
		"but not a second one":                        {machines: []string{"a", "s standby"}, image: same, ams: 1, edit: newWithStandby, want: "standby s"},
		"a new group without members has no standby":  {image: same, edit: newWithStandby},
	} {
		t.Run(name, func(t *testing.T) {
			spec, observed := c.inputs()
			plan, err := NewPlan(testFleet, spec, observed)
			if text, wantsError := strings.CutPrefix(c.want, "error: "); wantsError {
				if err == nil || !strings.Contains(err.Error(), text) {
					t.Errorf("got the error %v, want %q", err, text)
				}
			} else if got := summary(plan); got != c.want || err != nil {
				t.Errorf("got %q and the error %v, want %q", got, err, c.want)
			}
			if freshSpec, freshObserved := c.inputs(); !reflect.DeepEqual(spec, freshSpec) || !reflect.DeepEqual(observed, freshObserved) {
				t.Error("the planner changed its arguments")
			}
		})
	}
}

func TestAnAdditionNamesTheMembersThatItReplaces(t *testing.T) {
	const same, next = "app:v1", "app:v2"
	for name, c := range map[string]planCase{
		"scaling up replaces nothing":              {machines: []string{"a"}, image: same, ams: 2, want: "ams []"},
		"nor does a move to another region":        {machines: []string{"a"}, image: same, iad: 1, want: "iad []"},
		"an unreachable member":                    {machines: []string{"a", "b unreachable"}, image: next, ams: 2, want: "ams [b]"},
		"each in its own region":                   {machines: []string{"a", "b", "c iad"}, image: next, ams: 2, iad: 1, edit: with(BlueGreen), want: "ams [a]; ams [b]; iad [c]"},
		"a group that grows has one to spare":      {machines: []string{"a"}, image: next, ams: 2, edit: with(BlueGreen), want: "ams [a]; ams []"},
		"a group that shrinks shares them out":     {machines: []string{"a", "b", "c"}, image: next, ams: 2, edit: with(BlueGreen), want: "ams [a c]; ams [b]"},
		"a stopped member is updated in its place": {machines: []string{"a", "b stopped"}, image: next, ams: 2, edit: with(BlueGreen), want: "ams [a]"},
	} {
		t.Run(name, func(t *testing.T) {
			spec, observed := c.inputs()
			plan, err := NewPlan(testFleet, spec, observed)
			if err != nil {
				t.Fatal(err)
			}
			var additions []string
			for _, addition := range plan.Groups[0].Add {
				additions = append(additions, fmt.Sprintf("%s %v", addition.Region, addition.Replaces))
			}
			if got := strings.Join(additions, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAPredecessorThatStaysIsCountedAgain(t *testing.T) {
	for want, c := range map[string]planCase{
		"":  {machines: []string{"a", "b successor"}, image: "app:v1", ams: 2},
		"c": {machines: []string{"a", "b successor", "c unreachable"}, image: "app:v1", ams: 2},
	} {
		spec, observed := c.inputs()
		if !observed.IsMidDeploy() {
			t.Errorf("%v does not count as the middle of a deploy", c.machines)
		}
		plan, err := NewPlan(testFleet, spec, observed)
		if err != nil || len(plan.Groups[0].Update) != 1 {
			t.Fatalf("got %q and the error %v, want one update", summary(plan), err)
		}
		if got := plan.Groups[0].Update[0].Config.MetadataValue(machine.ReplacesKey); got != want {
			t.Errorf("in %v, the successor names %q, want %q", c.machines, got, want)
		}
	}
}

func TestAResumedDeployKeepsTheDigestThatAMemberRuns(t *testing.T) {
	spec, observed := planCase{machines: []string{"a", "b v2"}, image: "app:v2", ams: 2}.inputs()
	plan, err := NewPlan(testFleet, spec, observed)
	if want := observed.Members[1].ImageRef.Digest; err != nil || plan.Digests["app:v2"] != want {
		t.Errorf("got %v and the error %v, want %s", plan.Digests, err, want)
	}
}

func TestFlyctlFleetExcludesTheMachinesOfOthers(t *testing.T) {
	type metadata = map[string]string
	for name, c := range map[string]struct {
		group    string
		metadata metadata
		want     bool
	}{
		"a machine of flyctl's":            {group: "web"},
		"one that names no group":          {},
		"one that a deployment created":    {group: "web", metadata: metadata{machine.CreateIDKey: "1", machine.DeploymentKey: "true"}},
		"a fly_machine":                    {group: "web", metadata: metadata{machine.CreateIDKey: "1"}, want: true},
		"a member of a machine group":      {group: "web", metadata: metadata{machine.GroupKey: "api"}, want: true},
		"even one with a deployment's key": {group: "web", metadata: metadata{machine.GroupKey: "api", machine.DeploymentKey: "true"}, want: true},
		"flyctl's release command":         {group: fly.ReleaseCommandGroup, want: true},
		"flyctl's console":                 {group: "fly_app_console", want: true},
		"a deployment's release command": {
			group: fly.ReleaseCommandGroup, metadata: metadata{machine.CreateIDKey: "1", machine.DeploymentKey: "true", machine.RoleKey: string(machine.RoleRelease)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			live := fly.Machine{ID: "a", Config: configOf("app:v1")}
			live.Config.SetMetadata(fly.PlatformKey, fly.PlatformVersion)
			if c.group != "" {
				live.Config.SetMetadata(fly.ProcessGroupKey, c.group)
			}
			for key, value := range c.metadata {
				live.Config.SetMetadata(key, value)
			}
			if got := FlyctlFleet("shop", nil).excludes(live); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
			if testFleet.excludes(live) {
				t.Error("a fleet that flyctl does not manage excludes the machine")
			}
		})
	}
}
