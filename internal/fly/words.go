package fly

import (
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Count writes a number with its noun, such as "1 machine" or "3 machines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

const (
	// maxTypos is how many letters of a long word may be wrong. A shorter word may have one in three.
	maxTypos = 3
	// shortWord is the length up to which a word with another first letter is most likely another word.
	shortWord = 4
)

// Nearest returns the candidate of which a word may be a misspelling. It finds none if all are far from it, or if two are equally near.
func Nearest(word string, candidates []string) (nearest string, found bool) {
	word = strings.ToLower(word)
	allowed := min(max(len(word)/3, 1), maxTypos)
	fewest := allowed + 1
	for _, candidate := range candidates {
		switch typos := countTypos(word, strings.ToLower(candidate)); {
		case typos < fewest:
			nearest, found, fewest = candidate, true, typos
		case typos == fewest:
			nearest, found = "", false
		}
	}
	return nearest, found
}

// countTypos is the edit distance, except that a swap of two neighbours counts once. For words that are plainly different it is MaxInt.
func countTypos(word, candidate string) int {
	if word == "" || max(len(word)-len(candidate), len(candidate)-len(word)) > maxTypos {
		return math.MaxInt
	}
	for i := 1; i < len(word) && word != candidate; i++ {
		if word[:i-1]+word[i:i+1]+word[i-1:i]+word[i+1:] == candidate {
			return 1
		}
	}
	if len(word) <= shortWord && !strings.HasPrefix(candidate, word[:1]) {
		return math.MaxInt
	}
	return levenshtein.ComputeDistance(word, candidate)
}

// DidYouMean returns a sentence that suggests the Nearest candidate, with a space before it, or "" if there is none.
func DidYouMean(word string, candidates []string) string {
	nearest, found := Nearest(word, candidates)
	if !found {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", nearest)
}
