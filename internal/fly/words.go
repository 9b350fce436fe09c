package fly

import (
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"
)

// Count writes a number with its noun, such as "1 machine" or "3 machines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Nearest returns the candidate that is spelt most like a word. Of equals it returns the first by name. There must be a candidate.
func Nearest(word string, candidates []string) string {
	return slices.MinFunc(slices.Sorted(slices.Values(candidates)), func(a, b string) int {
		return levenshtein.ComputeDistance(a, word) - levenshtein.ComputeDistance(b, word)
	})
}
