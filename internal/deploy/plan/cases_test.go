package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	v1, v2     = "app:v1", "app:v2"
	generation = "now"
)

// planCase is a group "web" that was last applied with the image v1, and what it should become.
type planCase struct {
	// machines holds lines such as "a iad stopped": an ID, and then any traits. By default a machine runs v1 in ams.
	machines []string
	// image is v1 by default.
	image    string
	ams, iad int
	// wakes lets the proxy start the members, and mounts gives each the volume "vol_ID".
	wakes, mounts bool
	// free holds lines such as "vol_x iad" for the volumes that no machine mounts.
	free []string
	edit func(*Input)
	// want is the result of describe, or "refused: " and a part of the refusal.
	want string
}

func (c planCase) input() Input {
	fields := fly.Fingerprint{"env": "1"}
	image := fly.RunningImage{Reference: v1}
	group := Group{
		Name: "web", Fields: fields, Counts: Known(map[string]int{"ams": c.ams, "iad": c.iad}), MaxUnavailable: 1,
		Services: &Services{Exist: c.wakes, Wake: c.wakes}, ManagesMounts: true,
	}
	input := Input{
		Snapshot: Snapshot{Version: FingerprintVersion, KnowsVolumes: true},
		Record: Record{Generation: generation, Image: image, Applied: Applied{
			Version: FingerprintVersion, Groups: map[string]fly.Fingerprint{"web": fields}, Image: image, HasReleaseCommand: true,
		}},
	}
	for _, line := range c.machines {
		c.addMachine(&input.Snapshot, strings.Fields(line))
	}
	for _, line := range c.free {
		words := append(strings.Fields(line), "ams")
		input.Snapshot.Volumes = append(input.Snapshot.Volumes, Volume{ID: words[0], Name: "data", Region: words[1], SizeGB: 1})
	}
	if c.mounts {
		group.Mount = &Mount{Request: fly.VolumeRequest{Name: "data", SizeGB: 1}}
	}
	input.Spec = Spec{Groups: []Group{group}, DefaultGroup: "web", Image: Known(cmp.Or(c.image, v1)), Strategy: Rolling}
	if c.edit != nil {
		c.edit(&input)
	}
	return input
}

func (c planCase) addMachine(snapshot *Snapshot, words []string) {
	m := Machine{ID: words[0], Name: words[0], Region: "ams", Wakes: c.wakes}
	shape := Shape{Image: fly.RunningImage{Reference: v1}, Fields: fly.Fingerprint{"env": "1"}, HasServices: c.wakes}
	for _, trait := range words[1:] {
		switch trait {
		case "iad":
			m.Region = trait
		case "v2":
			shape.Image = fly.RunningImage{Reference: v2, Digest: "sha256:" + strings.Repeat("2", 64)}
		case "edited":
			shape.Fields = fly.Fingerprint{"env": "2"}
		case "checked":
			shape.HasChecks = true
		case "marked":
			m.AwaitsHealth = true
		case "worker":
			m.Group = trait
		case "standby":
			m.IsStandby, m.Watches, m.Status = true, []string{"a"}, Stopped
		case "running":
			m.Status = Running
		case "successor":
			m.Replaces = []string{"a"}
		case "unproven":
			m.AwaitsHealth, m.Status = true, Down
		case "added":
			m.Undo = &Undo{Since: generation, IsAdded: true}
		case string(Leaving), string(Joining), string(ReleaseCommand):
			m.Kind = Kind(trait)
		default:
			m.Status = Status(trait)
		}
	}
	m.IsStarted, m.Shape = m.Status == Running, snapshot.AddShape(shape, nil)
	if c.mounts {
		m.Volume, m.VolumeName = "vol_"+m.ID, "data"
		snapshot.Volumes = append(snapshot.Volumes, Volume{ID: m.Volume, Name: "data", Region: m.Region, SizeGB: 1})
	}
	snapshot.Machines = append(snapshot.Machines, m)
}

// describe writes a plan as a line such as "add ams; update b; remove c".
func describe(p Plan) string {
	var steps []string
	note := func(words ...string) {
		steps = append(steps, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	boots := map[Boot]string{StaysStopped: "(stopped)", Proves: "(proof)"}
	for _, m := range p.Leftovers {
		note("clear", m.ID)
	}
	if p.Release != nil {
		note("release", p.Release.Region)
	}
	for _, group := range p.Groups {
		if group.Canary != nil {
			note("canary")
		}
		for _, create := range group.Create {
			volume := create.Volume
			if create.NewVolume != nil {
				volume = fmt.Sprintf("empty %d GB", create.NewVolume.SizeGB)
			}
			note(map[bool]string{false: "add", true: "join"}[create.Joins], create.Region, volume, boots[create.Boot])
		}
		if group.CreateStandby != nil {
			note("add standby")
		}
		for _, update := range slices.Concat(group.Update, group.UpdateStandbys) {
			note(map[bool]string{false: "update", true: "promote"}[update.Promotes], update.Machine.ID, boots[update.Boot])
		}
		for _, m := range group.Remove {
			note("remove", m.ID)
		}
		if group.IsUnproved {
			note("unproved")
		}
		if group.Outage.IsCertain() {
			note("outage")
		} else if group.Outage != NoOutage {
			note("possible outage")
		}
	}
	for _, m := range p.LateLeftovers {
		note("clear last", m.ID)
	}
	return strings.Join(steps, "; ")
}

func runCases(t *testing.T, cases map[string]planCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			input := c.input()
			before, _ := json.Marshal(input)
			plan := New(input)
			if text, isRefused := strings.CutPrefix(c.want, "refused: "); isRefused {
				if err := plan.Err(); err == nil || !strings.Contains(err.Error(), text) {
					t.Errorf("got %q and the error %v, want a refusal with %q", describe(plan), err, text)
				}
			} else if got := describe(plan); got != c.want || plan.Err() != nil {
				t.Errorf("got %q and the error %v, want %q", got, plan.Err(), c.want)
			}
			if after, _ := json.Marshal(input); string(after) != string(before) {
				t.Error("the planner changed its input")
			}
		})
	}
}

func lines(machines ...string) []string { return machines }

// atApply plans again, as the apply does, within what the first plan showed.
func atApply(input *Input) { input.Shown = new(New(*input)) }

func with(strategy Strategy) func(*Input) {
	return func(input *Input) { input.Spec.Strategy = strategy }
}
