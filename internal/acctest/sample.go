package acctest

import (
	"hash/crc32"
	"os"
	"testing"
)

// sampleVariable is set by make test. A test that repeats itself over many cases then runs only some of them.
const sampleVariable = "FLY_ACC_SAMPLE"

// Stride returns the distance from one case that runs to the next.
func Stride() int {
	if os.Getenv(sampleVariable) == "" {
		return 1
	}
	// It shares no factor with the 2, 3 or 4 variants that a list may have of each case.
	return 5
}

// firstCase returns a number below Stride, which depends only on the test's name.
func firstCase(t testing.TB) int { return int(crc32.ChecksumIEEE([]byte(t.Name()))>>1) % Stride() }

// Sample returns the cases that run, which are at least one.
func Sample[Case any](t testing.TB, cases []Case) (sample []Case) {
	if len(cases) == 0 {
		t.Fatal("the test has no cases")
	}
	for i := firstCase(t) % len(cases); i < len(cases); i += Stride() {
		sample = append(sample, cases[i])
	}
	return sample
}
