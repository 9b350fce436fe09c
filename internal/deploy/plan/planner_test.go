package plan

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestMembers(t *testing.T) {
	newSecrets := func(input *Input) { input.Spec.HasNewSecrets, input.Spec.SecretsVersion = true, Known[int64](2) }
	runCases(t, map[string]planCase{
		"nothing changes":                {machines: lines("a", "b stopped"), ams: 2},
		"every place is filled":          {ams: 2, iad: 1, want: "add ams; add ams; add iad"},
		"a move adds before it removes":  {machines: lines("a"), iad: 1, want: "add iad; remove a"},
		"scaling down keeps what serves": {machines: lines("a down", "b stopped", "c", "d unreachable"), ams: 1, want: "remove b; remove a; remove d"},
		"a group that is not wanted":     {machines: lines("a", "w worker"), ams: 1, want: "remove w"},
		"new secrets restart every one":  {machines: lines("a", "b"), ams: 2, edit: newSecrets, want: "update b; update a"},

		"but none that has later ones": {
			machines: lines("a", "b"), ams: 2, want: "update b",
			edit: func(input *Input) {
				newSecrets(input)
				input.Snapshot.Machines[0].SecretsVersion = 3
			},
		},

		"one that was stopped on purpose stays so": {machines: lines("a", "b stopped"), image: v2, ams: 2, want: "update b (stopped); update a"},
		"one that we took down is owed a boot":     {machines: lines("a", "b unproven"), ams: 2, want: "update b"},
		"so is one that we began to remove":        {machines: lines("a leaving stopped"), ams: 1, want: "update a"},
		"a crashed one is left to a mere scaling":  {machines: lines("a", "b dead"), ams: 3, want: "add ams"},
		"but not if it would use up the budget":    {machines: lines("a", "b v2 dead"), image: v2, ams: 2, want: "update b; update a"},
		"also that of one which is on its way up":  {machines: lines("a unproven", "b dead"), ams: 2, want: "update a; update b"},
		"or if the whole group has died":           {machines: lines("a dead"), ams: 1, want: "update a"},

		"an unreachable member is kept without a change": {machines: lines("a unreachable"), ams: 1},
		"and is replaced by one":                         {machines: lines("a unreachable"), image: v2, ams: 1, want: "add ams; remove a"},
		"or if it is all that would stay":                {machines: lines("a unreachable", "b iad"), ams: 1, want: "add ams; remove b; remove a"},
		"one that has a successor goes, and no other":    {machines: lines("a", "b v2 successor", "c v2 stopped"), image: v2, ams: 2, want: "remove a"},
		"after a revert the successor goes":              {machines: lines("a", "b v2 successor added"), ams: 1, want: "remove b"},
		"or if it would keep another from coming back": {
			machines: lines("a unreachable", "b leaving asleep"), wakes: true, ams: 2, want: "add ams; update b; remove a",
		},

		"the apply keeps the successor that the plan kept": {machines: lines("a edited", "b successor added"), ams: 1, edit: atApply, want: "remove a"},
		"and drops one that the plan dropped": {
			machines: lines("a edited", "b v2 successor added"), ams: 1, want: "join ams; remove a; remove b",
			edit: func(input *Input) {
				with(BlueGreen)(input)
				atApply(input)
			},
		},
		"and scales down by the member that it showed": {machines: lines("a edited", "b"), ams: 1, edit: atApply, want: "remove a"},
	})
}

func TestStrategiesAndProof(t *testing.T) {
	asleep := lines("a asleep", "b asleep")
	runCases(t, map[string]planCase{
		"a sleeping fleet is proved on one member": {machines: asleep, wakes: true, image: v2, ams: 2, want: "update b (proof); update a (stopped)"},
		"unless a new member proves it":            {machines: lines("a asleep"), wakes: true, image: v2, ams: 2, want: "add ams; update a (stopped)"},
		"or a canary does": {
			machines: asleep, wakes: true, image: v2, ams: 2, edit: with(Canary), want: "canary; update b (stopped); update a (stopped)",
		},
		"a stopped fleet is unproved":            {machines: lines("a stopped"), image: v2, ams: 1, want: "update a (stopped); unproved"},
		"a canary is only for a restart":         {machines: lines("a"), ams: 2, edit: with(Canary), want: "add ams"},
		"blue-green scales without a second set": {machines: lines("a"), ams: 2, edit: with(BlueGreen), want: "add ams"},
		"blue-green leaves a stopped member": {
			machines: lines("a", "b stopped"), image: v2, ams: 2, edit: with(BlueGreen), want: "join ams; update b (stopped); remove a",
		},
		"and replaces those that sleep": {
			machines: asleep, wakes: true, image: v2, ams: 2, edit: with(BlueGreen), want: "join ams (proof); join ams (stopped); remove a; remove b",
		},
		"a new image in another region joins like a second set": {
			machines: lines("a"), image: v2, iad: 1, edit: with(BlueGreen), want: "join iad; remove a",
		},
		"leftovers that serve go last": {machines: lines("a", "r release", "j joining stopped", "k joining"), ams: 1, want: "clear r; clear j; clear last k"},
	})
}

func TestOutages(t *testing.T) {
	twoAtOnce := func(firstGoesAlone bool) func(*Input) {
		return func(input *Input) { input.Spec.Groups[0].MaxUnavailable, input.Spec.FirstGoesAlone = 2, firstGoesAlone }
	}
	two, checked := lines("a", "b"), lines("a checked marked", "b checked marked")
	runCases(t, map[string]planCase{
		"one at a time is none":       {machines: two, wakes: true, image: v2, ams: 2, want: "update b; update a"},
		"the other is stopped":        {machines: lines("a", "b stopped"), wakes: true, image: v2, ams: 2, want: "update b (stopped); update a; outage"},
		"both at once":                {machines: two, wakes: true, image: v2, ams: 2, edit: twoAtOnce(false), want: "update b; update a; outage"},
		"unless the first goes alone": {machines: two, wakes: true, image: v2, ams: 2, edit: twoAtOnce(true), want: "update b; update a"},
		"only a stopped one remains":  {machines: lines("a", "b iad stopped"), wakes: true, iad: 1, want: "remove a; outage"},
		"one is brought back before the sleeper": {
			machines: lines("a asleep", "b v2 unproven"), wakes: true, image: v2, ams: 2, edit: twoAtOnce(false), want: "update b; update a (stopped)",
		},
		"one that is down takes a turn too": {
			machines: lines("a", "b", "c unproven"), wakes: true, image: v2, ams: 3, edit: twoAtOnce(false), want: "update c; update b; update a",
		},
		"a surplus member covers for the last": {machines: two, wakes: true, image: v2, ams: 1, want: "update a; remove b"},
		"unless no run has seen it healthy":    {machines: lines("a", "b v2 marked"), mounts: true, wakes: true, image: v2, ams: 1, want: "update a; remove b; outage"},
		"scaling to none":                      {machines: lines("a"), wakes: true, want: "remove a; outage"},

		"a metadata write may reset checks":   {machines: lines("a checked marked"), wakes: true, ams: 1, want: "update a; possible outage"},
		"but only where there are some":       {machines: lines("a marked"), wakes: true, ams: 1, want: "update a"},
		"and another member covers for it":    {machines: checked, wakes: true, ams: 2, want: "update b; update a"},
		"even under the strategy immediate":   {machines: checked, wakes: true, ams: 2, edit: with(Immediate), want: "update b; update a"},
		"unless both take their turn at once": {machines: checked, wakes: true, ams: 2, edit: twoAtOnce(false), want: "update b; update a; possible outage"},
	})
}

func TestStandbys(t *testing.T) {
	standby := func(input *Input) { input.Spec.Groups[0].WantsStandby = true }
	runCases(t, map[string]planCase{
		"a first member gets one": {ams: 1, edit: standby, want: "add ams; add standby"},
		"also if that apply was cut off": {
			machines: lines("a added"), ams: 1, want: "add standby",
			edit: func(input *Input) {
				standby(input)
				input.Record.FormerSizes = map[string]Size{"web": {}}
			},
		},
		"it is not counted":                 {machines: lines("a", "s standby"), image: v2, ams: 1, edit: standby, want: "update a; update s (stopped)"},
		"it goes with the last member":      {machines: lines("a", "s standby"), edit: standby, want: "remove a; remove s"},
		"one that was removed stays away":   {machines: lines("a"), ams: 1, edit: standby},
		"an unreachable one is replaced":    {machines: lines("a", "s standby unreachable"), image: v2, ams: 1, edit: standby, want: "add standby; update a; remove s"},
		"one that has taken over is left":   {machines: lines("s standby running"), ams: 1, edit: standby},
		"and is the member at next release": {machines: lines("s standby running"), image: v2, ams: 1, edit: standby, want: "add standby; promote s"},
	})
}

func TestReleaseCommand(t *testing.T) {
	release := func(input *Input) { input.Spec.Release.HasCommand = true }
	// marked gives the last machine the key of the release, as a run that was killed leaves it.
	marked := func(result CommandResult) func(*Input) {
		return func(input *Input) {
			release(input)
			last := &input.Snapshot.Machines[len(input.Snapshot.Machines)-1]
			last.ReleaseKey, last.Command = New(*input).ReleaseKey, result
		}
	}
	runCases(t, map[string]planCase{
		"it runs for a new image, in the largest region": {
			machines: lines("a iad"), image: v2, iad: 1, edit: release, want: "release iad; update a",
		},
		"but not for scaling":                 {machines: lines("a"), ams: 2, edit: release, want: "add ams"},
		"or to restore the image":             {machines: lines("a v2"), ams: 1, edit: release, want: "update a"},
		"an image from elsewhere is no proof": {machines: lines("a", "b v2"), image: v2, ams: 2, edit: release, want: "release ams; update a"},
		"a member with the key is":            {machines: lines("a", "b v2"), image: v2, ams: 2, edit: marked(""), want: "update a"},
		"also once the tag has been pinned": {
			machines: lines("a", "b v2"), image: v2, ams: 2, want: "update a",
			edit: func(input *Input) {
				marked("")(input)
				input.Spec.Image.Value += "@sha256:" + strings.Repeat("2", 64)
			},
		},
		"and spelt as Fly does": {
			machines: lines("a", "b v2"), image: v2, ams: 2, want: "update a",
			edit: func(input *Input) {
				marked("")(input)
				input.Spec.Image.Value = "docker-hub-mirror.fly.io/library/" + v2 + "@sha256:" + strings.Repeat("2", 64)
			},
		},
		"so is a command that has succeeded":    {machines: lines("a", "r v2 release"), image: v2, ams: 1, edit: marked(CommandSucceeded), want: "update a; clear last r"},
		"one that has failed is run again":      {machines: lines("a", "r v2 release"), image: v2, ams: 1, edit: marked(CommandFailed), want: "clear r; release ams; update a"},
		"one that still runs is not thrown out": {machines: lines("a", "r v2 release"), image: v2, ams: 1, edit: marked(CommandRunning), want: "release ams; update a"},
	})
}

func TestMemberThatIsBroughtBackCountsAgainstTheBudget(t *testing.T) {
	for _, update := range New(planCase{machines: lines("a", "b v2 dead"), image: v2, ams: 2}.input()).Groups[0].Update {
		if !update.Disrupts {
			t.Errorf("%s does not take a turn", update.Machine.ID)
		}
	}
}

func TestNewConfigIsTestedAlsoInAnotherRegion(t *testing.T) {
	for image, want := range map[string]bool{v1: false, v2: true} {
		plan := New(planCase{machines: lines("a"), image: image, iad: 1}.input())
		if got := plan.Groups[0].Create[0].IsTested; got != want {
			t.Errorf("with %s, IsTested is %t", image, got)
		}
	}
}

func TestSuccessorOfAMachineThatWasNeverSeenKeepsWhatTheGroupHad(t *testing.T) {
	omitted := fly.Config{"guest": "large"}
	input := planCase{machines: lines("a unreachable"), image: v2, ams: 1}.input()
	input.Snapshot.Machines[0].Shape = ""
	input.Record.Groups = map[string]GroupRecord{"web": {Last: []LastMember{{Region: "ams", Omitted: omitted}}}}
	if got := New(input).Groups[0].Create[0].Omitted; !got.Equal(omitted) {
		t.Errorf("got %v, want %v", got, omitted)
	}
}

func TestReleaseCommandDoesNotRunInTheImageOfAMachineThatGoes(t *testing.T) {
	if got := New(planCase{machines: lines("a v2"), edit: atApply}.input()).Image; got != v1 {
		t.Errorf("got %q, want %q", got, v1)
	}
}

func TestResumedDeployKeepsTheDigestThatAMemberRuns(t *testing.T) {
	plan := New(planCase{machines: lines("a", "b v2"), image: v2, ams: 2}.input())
	if got, want := plan.Groups[0].Update[0].Image, v2+"@sha256:"+strings.Repeat("2", 64); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestApplyDoesNoMoreThanItsPlanShowed(t *testing.T) {
	shown := func(c planCase) func(*Input) {
		return func(input *Input) { input.Shown = new(New(c.input())) }
	}
	runCases(t, map[string]planCase{
		"a new member":    {machines: lines("a", "b"), ams: 1, edit: shown(planCase{machines: lines("a"), ams: 1}), want: "refused: would destroy more"},
		"a new group":     {machines: lines("a", "w worker"), ams: 1, edit: shown(planCase{machines: lines("a"), ams: 1}), want: "refused: the group worker"},
		"a shipped image": {machines: lines("a v2"), ams: 2, edit: shown(planCase{machines: lines("a"), ams: 2}), want: "add ams"},
		"no machine at all": {
			image: v2, want: "refused: no machines now",
			edit: func(input *Input) {
				input.Spec.Groups[0].Counts = Known[map[string]int](nil)
				shown(planCase{machines: lines("a"), image: v2, ams: 1})(input)
			},
		},
		"a running standby of an added member is no new one": {
			machines: lines("b", "a added", "s standby running"), ams: 1, want: "update s; remove a",
			edit: func(input *Input) {
				input.Snapshot.Machines[1].Replaces = []string{"b"}
				atApply(input)
			},
		},
		"a missing machine": {machines: lines("a"), ams: 2, edit: shown(planCase{machines: lines("a", "b"), ams: 2}), want: "add ams"},
		"an outage": {
			machines: lines("a", "b stopped"), wakes: true, image: v2, ams: 2, want: "refused: did not announce",
			edit: shown(planCase{machines: lines("a", "b"), wakes: true, image: v2, ams: 2}),
		},
	})
}

func TestShareOfMembersThatMayBeDown(t *testing.T) {
	for setting, want := range map[float64][3]int{0.33: {1, 1, 4}, 0.5: {1, 2, 5}, 2.9: {2, 2, 2}, 0: {1, 1, 1}} {
		group := Group{MaxUnavailable: setting}
		if got := [3]int{group.limit(0), group.limit(3), group.limit(10)}; got != want {
			t.Errorf("%v of 0, 3 and 10 members is %v, want %v", setting, got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	three := lines("a", "b", "c")
	release := func(input *Input) { input.Spec.Release.HasCommand = true }
	for want, c := range map[string]planCase{
		"Changes no machine":                              {machines: three, ams: 3},
		"Restarts 3 machines, 1 at a time":                {machines: three, image: v2, ams: 3},
		"Restarts 3 machines, all at once":                {machines: three, image: v2, ams: 3, edit: with(Immediate)},
		"Replaces 2 machines, new before old; destroys 1": {machines: three, image: v2, ams: 2, edit: with(BlueGreen)},
		"Creates 2 machines; makes 1 empty volume":        {mounts: true, free: lines("vol_x"), ams: 2},
		"Brings back 1 machine":                           {machines: lines("a unproven"), ams: 1},

		"Runs the release command in ams; restarts 1 machine; destroys 2": {machines: three, image: v2, ams: 1, edit: release},
	} {
		if got := New(c.input()).Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
