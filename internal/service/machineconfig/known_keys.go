package machineconfig

import (
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// maxKeyWarnings is enough to show what is wrong.
const maxKeyWarnings = 20

// unknownKeyWarnings describes the first few keys that a known section does not have. Fly may
// silently ignore a misspelt key. It is not an error, because Fly may have added the key.
func unknownKeyWarnings(extra map[string]any) []string {
	var warnings []string
	sections := fly.KnownSections()
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		warnings = append(warnings, unknownKeys(sections[name], extra[name], name)...)
	}
	return warnings[:min(len(warnings), maxKeyWarnings)]
}

func unknownKeys(s fly.Shape, value any, at string) (warnings []string) {
	if s == nil {
		return nil
	}
	items, _ := value.([]any)
	for i, item := range items {
		warnings = append(warnings, unknownKeys(s, item, fmt.Sprintf("%s[%d]", at, i))...)
	}
	object, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		below, known := s[key]
		if !known && len(warnings) < maxKeyWarnings {
			hint := fly.DidYouMean(key, slices.Collect(maps.Keys(s)))
			warnings = append(warnings, fmt.Sprintf("%s.%s is not a key that Fly is known to have there.%s It is sent as written.", at, key, hint))
		}
		warnings = append(warnings, unknownKeys(below, object[key], at+"."+key)...)
	}
	return warnings
}
