package machineconfig_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

func TestAdvice(t *testing.T) {
	for err, want := range map[error]string{
		fake.ErrImageUnknown:                     "registry.fly.io",
		fake.ErrMachineLimit:                     "machine limit",
		fake.ErrRegionUnknown:                    platform.RegionAdvice,
		fake.Refusal("region sea is deprecated"): platform.RegionAdvice,
		fake.ErrMentionsRegion:                   "",
		fake.ErrHostFull:                         "",
		fake.Status(http.StatusServiceUnavailable, "region ams not found"): "",
	} {
		if got := machineconfig.Advice(err); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the advice for %q is %q, want %q", err, got, want)
		}
	}
}
