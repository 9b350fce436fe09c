package fly

import "testing"

func TestNearestGivesNoFarOrDoubtfulHint(t *testing.T) {
	t.Parallel()
	candidates := []string{"ams", "fra", "iad", "sin", "syd", "yyz", "memory", "primary_region", "worker"}
	for word, want := range map[string]string{
		"AMS": "ams", "amss": "ams", "far": "fra", "rfa": "fra", "idd": "iad", "memroy": "memory", "primaryregoin": "primary_region",
		"": "", "nyc": "", "xyz": "", "sid": "", "web": "", "region": "", "colour": "",
	} {
		if got, found := Nearest(word, candidates); got != want || found != (want != "") {
			t.Errorf("%q gives %q and %t, want %q", word, got, found, want)
		}
	}
	if _, found := Nearest("ams", nil); found {
		t.Error("found a hint among no candidates")
	}
}
