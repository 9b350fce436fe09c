package acctest

import "testing"

func TestSample(t *testing.T) {
	cases := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	t.Setenv(sampleVariable, "")
	WantEqual(t, "the cases of a full run", Sample(t, cases), cases)

	t.Setenv(sampleVariable, "1")
	sample := Sample(t, cases)
	WantEqual(t, "the sample of ten", sample, []int{sample[0], sample[0] + 5})
	WantEqual(t, "the size of a sample of two", len(Sample(t, cases[:2])), 1)
}
