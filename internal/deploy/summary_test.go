package deploy

import "testing"

func TestSummary(t *testing.T) {
	type counts = map[string]int
	three := counts{"ams": 3}
	for want, tc := range map[string]struct {
		summary    Summary
		have, want counts
		outage     bool
	}{
		"Changes no machine":                                                {Summary{}, three, three, false},
		"Creates 3 machines":                                                {Summary{Restarts: true}, nil, three, false},
		"Creates 1 machine; destroys 2":                                     {Summary{}, three, counts{"ams": 1, "iad": 1}, false},
		"Restarts 1 machine":                                                {Summary{Restarts: true, MaxUnavailable: 1}, counts{"ams": 1}, counts{"ams": 1}, true},
		"Restarts 3 machines, all at once":                                  {Summary{Restarts: true, Strategy: Immediate}, three, three, true},
		"Replaces 3 machines, new before old":                               {Summary{Restarts: true, Strategy: BlueGreen, MaxUnavailable: 3}, three, three, false},
		"Creates 1 machine; restarts 3, all at once":                        {Summary{Restarts: true, MaxUnavailable: 3}, three, counts{"ams": 4}, false},
		"Tests a canary; restarts 3 machines, 2 at a time":                  {Summary{Restarts: true, Strategy: Canary, MaxUnavailable: 2}, three, three, false},
		"Changes the metadata of 3 machines without a restart":              {Summary{Relabels: true}, three, three, false},
		"Updates the machines that differ or that a deploy left unfinished": {Summary{Repairs: true}, three, three, false},
		"Runs the release command in iad; restarts 5 machines, 1 at a time; destroys 2": {
			Summary{ReleaseRegion: "iad", Restarts: true, MaxUnavailable: 1}, counts{"iad": 5, "ams": 2}, counts{"iad": 5}, false,
		},
	} {
		if tc.summary.CountMembers(tc.have, tc.want); tc.summary.String() != want || tc.summary.RestartsAllAtOnce() != tc.outage {
			t.Errorf("got %q with an outage %t, want %q with %t", tc.summary, tc.summary.RestartsAllAtOnce(), want, tc.outage)
		}
	}
}

func TestSummaryOfSeveralGroups(t *testing.T) {
	for want, groups := range map[string]Summaries{
		"Restarts 7 machines, up to 2 at a time in each group": {{Restarts: true, Kept: 6, MaxUnavailable: 2}, {Restarts: true, Kept: 1, MaxUnavailable: 1}},
		"Restarts 2 machines, 1 at a time":                     {{Restarts: true, Kept: 5, UpToDate: 3, MaxUnavailable: 1}, {Kept: 4, UpToDate: 4}},
		"Creates 1 machine; adds 1 standby; destroys 2":        {{Added: 1, AddsStandby: true}, {Removed: 2}},
	} {
		if got := groups.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
