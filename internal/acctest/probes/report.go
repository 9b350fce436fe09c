package probes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// Report returns the table of answers, what to change for each that differs, and the questions that were not asked.
func Report(results []Result) string {
	var report strings.Builder
	var changes, failures, skipped []string
	table := tabwriter.NewWriter(&report, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "No.\tQuestion\tFly's answer\tEmulator's default\tAgree")
	for i, result := range results {
		about := fmt.Sprintf("%d. %s", i+1, result.Question)
		switch {
		case result.Skipped == interrupted:
		case result.Skipped != "":
			skipped = append(skipped, about+" Not asked: "+result.Skipped+".")
		case result.Failure != "":
			failures = append(failures, about+" "+result.Failure)
		default:
			fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", i+1, result.Question, result.Answer, result.Default, strings.Replace(yesOrNo(result.Agrees()), "no", "NO", 1))
			if !result.Agrees() {
				changes = append(changes, fmt.Sprintf("%d. %s", i+1, result.change(repliesFile(i))))
			}
		}
	}
	_ = table.Flush() // A strings.Builder does not fail.
	for _, name := range slices.Sorted(maps.Keys(Unprovoked)) {
		skipped = append(skipped, name+" cannot be provoked. "+Unprovoked[name]+".")
	}
	for _, section := range []struct {
		title string
		lines []string
	}{{"What to change", changes}, {"Experiments that failed", failures}, {"Not probed", skipped}} {
		if len(section.lines) > 0 {
			fmt.Fprintf(&report, "\n%s:\n  %s\n", section.title, strings.Join(section.lines, "\n  "))
		}
	}
	return report.String()
}

// IsUntested reports whether Fly's answer is one that the provider has not been tested with.
func (r Result) IsUntested() bool {
	return r.Skipped == "" && r.Failure == "" && r.Answer != r.Default && r.Answer != r.Other
}

func (r Result) change(file string) string {
	switch {
	case !r.IsUntested():
		return "Make the behaviour of Quirks." + r.Switch + " the emulator's default. The provider is already tested with it."
	case r.Switch == "":
		return "A fact that the provider relies on is WRONG. Make the emulator answer as in " + file + ", and mend what then fails in make test."
	}
	return "The answer is UNTESTED. Make the code behind Quirks." + r.Switch + " answer as in " + file + ", and mend what then fails in make test."
}
