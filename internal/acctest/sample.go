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

// Sample returns the cases that run, which are at least one. The test's name decides which is the first.
func Sample[Case any](t testing.TB, cases []Case) (sample []Case) {
	if len(cases) == 0 {
		t.Fatal("the test has no cases")
	}
	first := int(crc32.ChecksumIEEE([]byte(t.Name()))>>1) % min(Stride(), len(cases))
	for i := first; i < len(cases); i += Stride() {
		sample = append(sample, cases[i])
	}
	return sample
}
