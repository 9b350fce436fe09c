package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	maxInputTime = 2 * time.Second
	maxInputMB   = 200
)

// numbered repeats a line, with another number each time.
func numbered(line string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, line+"\n", i)
	}
	return text.String()
}

func processes(count int) string { return "[processes]\n" + numbered("g%d = 'run'", count) }

// largeInput is a configuration that is costly to read. It may refer to the file "large".
type largeInput struct{ name, format, text string }

func largeInputs() []largeInput {
	const namesFile = "files = [{ guest_path = '/a', local_path = 'large' }]\n"
	aliased := "env:\n  A: &a " + strings.Repeat("x", 100_000) + "\nexperimental:\n  cmd: [" + strings.Repeat("*a,", 4000) + "]"
	return []largeInput{
		{"YAML with 4,000 aliases of 100 kB", "yaml", aliased},
		{"100,000 env keys", "toml", "[env]\n" + numbered("K%d=1", 100_000)},
		{"a key with 450,000 dots", "toml", strings.Repeat("a.", 450_000) + "a = 1"},
		{"a file of 3.9 MB in 50 groups", "toml", namesFile + processes(50)},
		// These two are just within the provider's limits.
		{"a file of 3.9 MB in 3 groups", "toml", namesFile + processes(3)},
		{"19,900 env keys in 9 groups", "toml", "[env]\n" + numbered("K%d=1", 19_900) + processes(9)},
	}
}

const deploymentOfInput = `resource "fly_deployment" "d" {
  app            = %q
  image          = "nginx"
  primary_region = "ams"
  config_format  = %q
  config         = file("config")
}
`

func (b *bench) planLargeInputs() {
	for _, input := range largeInputs() {
		work := "Plan or refuse " + input.name
		if !b.wants(work) {
			continue
		}
		b.withTestbed(emulator.Options{}, func(s testbed) {
			s.ok(s.workspace.Write("config", input.text))
			s.ok(s.workspace.Write("large", strings.Repeat("x", 3_900_000)))
			s.configure(fmt.Sprintf(deploymentOfInput, app, input.format))
			m := median(3, s.planOrRefuse)
			result := "planned"
			if m.err != nil {
				result = "refused"
			}
			target := fmt.Sprintf("At most %.0f s and %d MB (it is %s)", maxInputTime.Seconds(), maxInputMB, result)
			b.report(work, m, 0, target, m.wall <= maxInputTime && isWithin(m.peakMB, maxInputMB))
		})
	}
}

// planOrRefuse lets a plan fail only for one of the provider's limits, since a crash would be quick too.
func (s testbed) planOrRefuse() measurement {
	m := s.try("plan")
	unwrapped := strings.Join(strings.Fields(m.output), " ")
	if m.err != nil && !strings.Contains(unwrapped, "the provider's limit") {
		s.ok(fmt.Errorf("a plan failed, and named no limit: %w", m.failure()))
	}
	return m
}
