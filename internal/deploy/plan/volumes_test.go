package plan

import (
	"slices"
	"testing"
)

// recorded gives the group slots. Those that no machine mounts are idle.
func recorded(volumes ...string) func(*Input) {
	return func(input *Input) {
		var slots []Slot
		for _, id := range volumes {
			isMounted := slices.ContainsFunc(input.Snapshot.Machines, func(m Machine) bool { return m.Volume == id })
			slots = append(slots, Slot{Volume: id, Name: "data", Region: "ams", IsIdle: !isMounted})
		}
		input.Record.Groups = map[string]GroupRecord{"web": {Slots: slots}}
	}
}

func named(ids ...string) func(*Input) {
	return func(input *Input) { input.Spec.Groups[0].Mount.IDs = Known(ids) }
}

func TestVolumes(t *testing.T) {
	two := lines("vol_x", "vol_y")
	cases := map[string]planCase{
		"a member keeps its volume":              {machines: lines("a"), image: v2, ams: 1, want: "update a"},
		"a scale-down frees the newest":          {machines: lines("a dead", "b"), ams: 1, want: "update a; remove b"},
		"a scale-up takes them back in order":    {free: two, ams: 1, edit: recorded("vol_y", "vol_x"), want: "add ams vol_y"},
		"the only free one is taken":             {free: lines("vol_x", "vol_y iad"), ams: 2, want: "add ams vol_x; add ams empty 1 GB"},
		"and so are all, if all are needed":      {free: two, ams: 2, want: "add ams vol_x; add ams vol_y"},
		"a choice among several is refused":      {free: two, ams: 1, want: `refused: volumes = { "web" = { ids = ["vol_x"] } }`},
		"unless the configuration makes it":      {free: two, ams: 1, edit: named("vol_y"), want: "add ams vol_y"},
		"a named volume takes over":              {machines: lines("a"), free: lines("vol_x"), ams: 1, edit: named("vol_x"), want: "add ams vol_x; remove a"},
		"also in another region":                 {machines: lines("a"), free: lines("vol_x iad"), iad: 1, edit: named("vol_x"), want: "add iad vol_x; remove a"},
		"but only if the group is counted there": {machines: lines("a"), free: lines("vol_x iad"), ams: 1, edit: named("vol_x"), want: "refused: it is in iad"},
		"a named volume must exist":              {ams: 1, edit: named("vol_x"), want: "refused: no such volume"},

		"another region would leave the data": {machines: lines("a"), iad: 1, want: "refused: fork the volume"},
		"also that of an unfinished apply":    {machines: lines("a added"), iad: 1, want: "refused: fork the volume"},
		"which a revert may free":             {machines: lines("a", "b iad added"), ams: 1, want: "remove b"},
		"a second region is allowed":          {machines: lines("a"), ams: 1, iad: 1, want: "add iad empty 1 GB"},
		"an unreachable volume is waited for": {machines: lines("a unreachable"), image: v2, ams: 1, want: "refused: vol_a is unreachable"},
		"blue-green is refused":               {machines: lines("a"), ams: 1, edit: with(BlueGreen), want: `refused: Use "rolling"`},
		"another source is refused": {
			machines: lines("a"), ams: 1, want: `refused: source = "data"`,
			edit: func(input *Input) { input.Spec.Groups[0].Mount.Request.Name = "store" },
		},
		"and so is another name for the group": {
			machines: lines("a"), ams: 1, want: "refused: mounted by the group web",
			edit: func(input *Input) { input.Spec.Groups[0].Name = "db" },
		},
		"even if that gets a volume whose machine is gone": {
			machines: lines("a"), free: lines("vol_x"), ams: 2, want: "refused: mounted by the group web",
			edit: func(input *Input) {
				recorded("vol_x", "vol_a")(input)
				input.Record.Groups["web"].Slots[0].IsIdle = false
				input.Spec.Groups[0].Name = "db"
			},
		},
		"a volume that was deleted is not made again": {
			ams: 1, want: "refused: vol_x, which has been deleted",
			edit: func(input *Input) {
				input.Record.Groups = map[string]GroupRecord{"web": {Slots: []Slot{{Volume: "vol_x", Name: "data", Region: "ams"}}}}
			},
		},
		"a new one is as large as the largest": {
			machines: lines("a"), ams: 2, want: "add ams empty 40 GB",
			edit: func(input *Input) { input.Snapshot.Volumes[0].SizeGB = 40 },
		},
		"a slot follows its volume to another region": {
			machines: lines("a iad"), ams: 1,
			edit: func(input *Input) {
				input.Record.Groups = map[string]GroupRecord{"web": {Slots: []Slot{{Volume: "vol_old", Name: "data", Region: "ams", Machine: "a"}}}}
			},
		},
	}
	cases["a moved slot that is counted where it is makes room where it was"] = planCase{
		machines: lines("a iad"), free: lines("vol_x"), ams: 1, iad: 1, want: "add ams vol_x",
		edit: func(input *Input) {
			recorded("vol_a")(input)
			named("vol_a", "vol_x")(input)
		},
	}
	for name, c := range cases {
		c.mounts = true
		cases[name] = c
	}
	runCases(t, cases)
}

func TestReplacementMustFindTheSameVolumesAgain(t *testing.T) {
	for name, c := range map[string]struct {
		planCase
		isRefused bool
	}{
		"the only volume":          {planCase: planCase{machines: lines("a"), ams: 1}},
		"one of two":               {planCase: planCase{machines: lines("a"), free: lines("vol_x"), ams: 1}, isRefused: true},
		"one of two that is named": {planCase: planCase{machines: lines("a"), free: lines("vol_x"), ams: 1, edit: named("vol_a")}},
		"another region":           {planCase: planCase{machines: lines("a"), iad: 1}, isRefused: true},
	} {
		c.mounts = true
		input := c.input()
		if refusals := Replacement(input.Snapshot, input.Record, input.Snapshot.Volumes, input.Spec); len(refusals) > 0 != c.isRefused {
			t.Errorf("%s: got the refusals %q", name, refusals)
		}
	}
}

func TestSummaryWarnsThatALargerVolumeMayNeedARestart(t *testing.T) {
	input := planCase{machines: lines("a", "b stopped"), ams: 2, mounts: true}.input()
	input.Spec.Groups[0].Mount.MinSizeGB = 5
	if got, want := New(input).Summary(), "Extends 2 volumes, which may restart 1 machine"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
