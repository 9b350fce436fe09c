package ip_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/ip"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

func TestAdviceIsNotAboutMachines(t *testing.T) {
	acctest.WantAdvice(t, ip.NewResource(), map[string]acctest.Advice{
		"an unknown region":     {Err: fake.ErrRegionUnknown, Has: platform.RegionAdvice},
		"a full region":         {Err: fake.ErrRegionFull},
		"a full host":           {Err: fake.ErrHostFull},
		"the word region alone": {Err: fake.ErrMentionsRegion},
	}, "machine", "iad,ord")
}
