package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// maxNamed bounds a list in a message.
const maxNamed = 10

// ListSome joins the first few items, and counts the rest.
func ListSome(items []string, separator string) string {
	if rest := len(items) - maxNamed; rest > 0 {
		items = append(slices.Clone(items[:maxNamed]), fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(items, separator)
}

// Differences says of each member that somebody else has changed, or that was imported, in what it differs from the
// configuration. It names variables and gives sizes, and quotes no other value. wanted returns a group's config.
func (c Change) Differences(wanted func(group string) fly.Config) (lines []string) {
	drifted := map[string]bool{}
	for _, m := range c.Drifted() {
		drifted[m.ID] = true
	}
	members := c.Snapshot.ByGroup(c.Spec.DefaultGroup)
	for _, group := range c.Spec.Groups {
		// Machines with the same config differ in the same way.
		byShape := map[string]string{}
		for _, m := range members[group.Name] {
			hasOtherImage := c.hasOtherImage(m)
			if !drifted[m.ID] && !hasOtherImage && !c.Record.IsImported() {
				continue
			}
			if _, isDescribed := byShape[m.Shape]; !isDescribed {
				parts := c.describeFields(m, group, wanted)
				if hasOtherImage {
					parts = append(parts, "image")
				}
				byShape[m.Shape] = strings.Join(parts, ", ")
			}
			if text := byShape[m.Shape]; text != "" {
				lines = append(lines, fmt.Sprintf("%s differs in %s", m, text))
			}
		}
	}
	return lines
}

// hasOtherImage reports whether somebody else has given a member an image that the plan takes away again.
func (c Change) hasOtherImage(m plan.Machine) bool {
	running, wanted := c.Snapshot.Shapes[m.Shape].Image, c.Spec.Image.Value
	if running.Reference == "" || wanted == "" || m.Status == plan.Unreachable || c.Record.HasUnfinishedChange(m) {
		return false
	}
	return !running.Is(wanted) && !running.Is(c.Record.Image.Reference)
}

func (c Change) describeFields(m plan.Machine, group plan.Group, wanted func(group string) fly.Config) (parts []string) {
	shape := c.Snapshot.Shapes[m.Shape]
	for _, field := range c.differingFields(m, group.Fields) {
		text := string(field)
		switch field {
		case fly.EnvironmentField:
			if names := differingVariables(c.Snapshot.Envs[shape.Env], wanted(group.Name).Env()); len(names) > 0 {
				text += " (" + ListSome(names, ", ") + ")"
			}
		case fly.GuestField:
			if has, wants := describeSize(shape.Guest), describeSize(wanted(group.Name).Guest()); has != wants {
				text = "size (" + has + ", where the configuration has " + wants + ")"
			}
		default:
		}
		parts = append(parts, text)
	}
	return parts
}

// differingVariables leaves out the variables that flyctl adds, unless they are wanted.
func differingVariables(hashes, wanted map[string]string) (names []string) {
	for name, value := range wanted {
		if hashes[name] != fly.Hash(value) && name != fly.ProcessGroupVariable {
			names = append(names, name)
		}
	}
	for name := range maps.Keys(hashes) {
		if _, isWanted := wanted[name]; !isWanted && !fly.IsFlyctlsVariable(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func describeSize(size fly.Guest) string {
	cpus := fly.Count(int(cmp.Or(size.CPUs, 1)), cmp.Or(size.CPUKind, "shared")+" CPU")
	return fmt.Sprintf("%s and %d MB", cpus, size.MemoryMB)
}
