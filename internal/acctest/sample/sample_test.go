package sample

import (
	"slices"
	"testing"
)

var tenCases = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}

func TestAFullRunHasEveryCase(t *testing.T) {
	t.Setenv(variable, "")
	if got := Of(t, tenCases); !slices.Equal(got, tenCases) || !Has(t) {
		t.Errorf("got the cases %v, and Has is %v", got, Has(t))
	}
}

func TestASampleHasAFifthAndAtLeastOne(t *testing.T) {
	t.Setenv(variable, "1")
	for count, want := range map[int]int{10: 2, 5: 1, 2: 1, 1: 1} {
		if got := Of(t, tenCases[:count]); len(got) != want {
			t.Errorf("got %v of %d cases, want %d of them", got, count, want)
		}
	}
}
