package main

import (
	"errors"
	"strings"
	"testing"
)

func TestOutcome(t *testing.T) {
	for _, tc := range []struct {
		pattern, wantError string
		wantRows           int
	}{
		{"", "1 of 3 rows missed their targets:\n  Update 200 machines", 3},
		{"^plan", "", 2},
		{"UPDATE", "1 of 1 rows missed", 1},
		{"push", "no row matches", 0},
	} {
		var out strings.Builder
		results, err := newTable(&out, tc.pattern)
		if err != nil {
			t.Fatal(err)
		}
		results.report("Plan 200 machines", measurement{}, 0, "target", true)
		results.report("Update 200 machines", measurement{}, 0, "target", false)
		results.report("Plan 200 volumes", measurement{}, 0, "target", true)

		got := ""
		if err := results.outcome(); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, tc.wantError) || (got == "") != (tc.wantError == "") {
			t.Errorf("%q: got the error %q, want %q", tc.pattern, got, tc.wantError)
		}
		if rows := strings.Count(out.String(), "| target |"); rows != tc.wantRows {
			t.Errorf("%q: want %d rows, got\n%s", tc.pattern, tc.wantRows, &out)
		}
	}
}

func TestFailedWorkGivesNoRow(t *testing.T) {
	var out strings.Builder
	results, err := newTable(&out, "")
	if err != nil {
		t.Fatal(err)
	}
	failure := errors.New("the apply failed")
	results.ok(failure)
	results.report("Plan 200 machines", measurement{}, 0, "target", true)
	if err := results.outcome(); !errors.Is(err, failure) || out.Len() > 0 {
		t.Errorf("got the error %v and the table %q", err, &out)
	}
}
