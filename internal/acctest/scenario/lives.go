package scenario

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Phase is one apply in a Life. An empty Config destroys everything.
type Phase struct{ Name, Config string }

// Life is a series of applies. It is small, so that thousands of runs stay cheap.
type Life struct {
	Name string
	// MakesApp is false for a life in an app that exists already.
	MakesApp bool
	// Start is applied before the first phase.
	Start  string
	Phases []Phase
	// Options are the emulator's.
	Options emulator.Options
}

// Lives returns those of all scenarios. A resource that is in none of them gets one from its arguments.
func Lives(t *testing.T) (lives []Life) {
	for _, s := range All() {
		if s.Lives != nil {
			lives = append(lives, s.Lives(t)...)
		}
	}
	for _, s := range All() {
		if !slices.ContainsFunc(lives, func(life Life) bool { return life.Has(s.Type) }) {
			lives = append(lives, s.plainLife())
		}
	}
	return lives
}

// Has reports whether any phase has a resource of a type.
func (l Life) Has(typeName string) bool {
	return slices.ContainsFunc(l.Phases, func(phase Phase) bool { return strings.Contains(phase.Config, strconv.Quote(typeName)) })
}

func (s Scenario) plainLife() Life {
	first := s.Config(Variant{})
	life := Life{Name: s.Name, Options: Options(), Phases: []Phase{{"create", first}, {"refresh", first}}}
	if s.Editable.Name != "" {
		life.Phases = append(life.Phases, Phase{"edit", s.Config(Variant{Changed: []string{s.Editable.Name}})})
	}
	life.Phases = append(life.Phases, Phase{"destroy", ""})
	return life
}

// underBothAnswers adds a copy of each life in which the emulator gives its other answers.
func underBothAnswers(lives []Life) (all []Life) {
	for _, life := range lives {
		other := life
		other.Name, other.Options = life.Name+"-other", emulator.Options{Quirks: emulator.OtherAnswers(), PageSize: 2}
		all = append(all, life, other)
	}
	return all
}
