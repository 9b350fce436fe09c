package fly

import "fmt"

// Count writes a number with its noun, such as "1 machine" or "3 machines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
