package volume_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/volume"
)

func TestAdviceIsNotAboutMachines(t *testing.T) {
	acctest.WantAdvice(t, volume.NewResource(), map[string]acctest.Advice{
		"an unreachable host":        {Err: fly.ErrHostUnreachable, Has: "snapshot_id"},
		"a full host":                {Err: fake.ErrHostFull, Has: "source_volume_id"},
		"a full region":              {Err: fake.ErrRegionFull, Has: "another region"},
		"an unknown region":          {Err: fake.ErrRegionUnknown, Has: platform.RegionAdvice},
		"a volume in another region": {Err: fake.Refusal("volume vol_1 is in region ams")},
		"the word region alone":      {Err: fake.ErrMentionsRegion},
	}, "machine", "iad,ord", "-replace")
}
