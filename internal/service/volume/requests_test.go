package volume_test

import (
	"fmt"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func volumesOfOneName(count int) string {
	config := acctest.AppOnly
	for i := range count {
		config += acctest.DataVolume(fmt.Sprint("v", i), 1, "require_unique_zone = false")
	}
	return config
}

func TestPlanOfManyVolumesSharesOneList(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(volumesOfOneName(30))
	env.Fly.ResetRequests()
	w.WantPlan(volumesOfOneName(30), nil)
	if count := len(env.Fly.Requests()); count > 5 {
		t.Errorf("the plan made %d requests, want at most 5", count)
	}
}

func TestStateOfAVolumeDoesNotGrowWithItsNamesakes(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	privateBytes := func(count int) (total int) {
		w.Must(volumesOfOneName(count))
		w.Must(volumesOfOneName(count)) // This one stores a refresh of them all.
		for _, object := range w.State {
			total += len(object.Private)
		}
		return total
	}
	if small, large := privateBytes(15), privateBytes(30); large*10 > small*22 {
		t.Errorf("private state has %d bytes for 15 volumes, and %d for 30", small, large)
	}
}
