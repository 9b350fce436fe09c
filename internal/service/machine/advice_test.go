package machine_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

func TestAdvice(t *testing.T) {
	acctest.WantAdvice(t, machine.NewResource(), map[string]acctest.Advice{
		"an unreachable host":        {Err: fly.ErrHostUnreachable, Has: "-replace"},
		"a full host":                {Err: fake.ErrHostFull, Has: "-replace"},
		"a full region":              {Err: fake.ErrRegionFull, Has: `"iad,ord"`},
		"an unknown region":          {Err: fake.ErrRegionUnknown, Has: platform.RegionAdvice},
		"an unknown image":           {Err: fake.ErrImageUnknown, Has: "registry.fly.io"},
		"a volume in another region": {Err: fake.Refusal("volume vol_1 not found in region iad"), Has: "fly_volume.NAME.region"},
		"the word region alone":      {Err: fake.ErrMentionsRegion},
		"any other refusal":          {Err: fake.ErrRefused},
	}, "bluegreen")
}
