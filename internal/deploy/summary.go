package deploy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Summary is what a deploy will do, as far as a Terraform plan can tell without reading the fleet.
type Summary struct {
	// ReleaseRegion is empty if no release command runs.
	ReleaseRegion  string
	Strategy       Strategy
	MaxUnavailable int
	// Added, Kept and Removed count members.
	Added, Kept, Removed int
	// Replaces, Restarts and Relabels tell what the members that are kept need: a new machine, a new version or new metadata.
	Replaces, Restarts, Relabels bool
	// Repairs is set if members differ from one another, or an earlier deploy did not finish.
	Repairs bool
}

// ReleaseRegion returns where a release command runs: in the primary region, or else the one with the most members.
func ReleaseRegion(primary string, groups ...Group) string {
	return cmp.Or(primary, largestRegion(groups...))
}

// CountMembers counts one group's members, given how many each region has and should have.
func (s *Summary) CountMembers(have, want map[string]int) {
	for region, count := range want {
		s.Added += max(0, count-have[region])
		s.Kept += min(count, have[region])
	}
	for region, count := range have {
		s.Removed += max(0, count-want[region])
	}
}

func (s Summary) replacesKept() bool { return s.Replaces || s.Restarts && s.Strategy == BlueGreen }

// RestartsAllAtOnce reports whether there is a moment at which no member serves.
func (s Summary) RestartsAllAtOnce() bool {
	// New members come first, and old ones go last.
	return s.Restarts && !s.replacesKept() && s.Kept > 0 && s.Added+s.Removed == 0 && (s.Strategy == Immediate || s.MaxUnavailable >= s.Kept)
}

// IsEmpty reports whether the deploy does nothing.
func (s Summary) IsEmpty() bool { return len(s.steps()) == 0 }

// String returns one line, such as "Runs the release command in iad; restarts 5 machines, 1 at a time; destroys 2".
func (s Summary) String() string {
	line := cmp.Or(strings.Join(s.steps(), "; "), "changes no machine")
	return strings.ToUpper(line[:1]) + line[1:]
}

func (s Summary) steps() (steps []string) {
	nounWasSaid := false
	machines := func(count int) string {
		if nounWasSaid {
			return fmt.Sprint(count)
		}
		nounWasSaid = true
		return fly.Count(count, "machine")
	}
	if s.ReleaseRegion != "" {
		steps = append(steps, "runs the release command in "+s.ReleaseRegion)
		if s.Repairs {
			steps[0] += ", unless it has run for this image"
		}
	}
	if s.Strategy == Canary && s.Restarts && s.Kept > 0 {
		steps = append(steps, "tests a canary")
	}
	if s.Added > 0 {
		steps = append(steps, "creates "+machines(s.Added))
	}
	switch {
	case s.Kept == 0:
	case s.replacesKept():
		steps = append(steps, "replaces "+machines(s.Kept)+", new before old")
	case s.Restarts && s.Kept == 1:
		steps = append(steps, "restarts "+machines(1))
	case s.Restarts && (s.Strategy == Immediate || s.MaxUnavailable >= s.Kept):
		steps = append(steps, "restarts "+machines(s.Kept)+", all at once")
	case s.Restarts:
		steps = append(steps, fmt.Sprintf("restarts %s, %d at a time", machines(s.Kept), s.MaxUnavailable))
	case s.Relabels:
		steps = append(steps, "changes the metadata of "+machines(s.Kept)+" without a restart")
	}
	if s.Repairs && !s.Restarts {
		steps = append(steps, "updates the machines that differ or that a deploy left unfinished")
	}
	if s.Removed > 0 {
		steps = append(steps, "destroys "+machines(s.Removed))
	}
	return steps
}
