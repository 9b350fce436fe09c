// Package sample chooses which cases make test runs of a test that repeats itself over many. Any other run has them all.
package sample

import (
	"hash/crc32"
	"os"
	"testing"
)

const variable = "FLY_ACC_SAMPLE"

// Stride returns the distance from one case that runs to the next.
func Stride() int {
	if os.Getenv(variable) == "" {
		return 1
	}
	// It shares no factor with the 2, 3 or 4 variants that a list may have of each case.
	return 5
}

// first returns a number below Stride, which depends only on the test's name.
func first(t testing.TB) int { return int(crc32.ChecksumIEEE([]byte(t.Name()))>>1) % Stride() }

// Has reports whether a test runs that is itself one case of many.
func Has(t testing.TB) bool { return first(t) == 0 }

// Of returns the cases that run, which are at least one.
func Of[Case any](t testing.TB, cases []Case) (chosen []Case) {
	if len(cases) == 0 {
		t.Fatal("the test has no cases")
	}
	for i := first(t) % len(cases); i < len(cases); i += Stride() {
		chosen = append(chosen, cases[i])
	}
	return chosen
}
