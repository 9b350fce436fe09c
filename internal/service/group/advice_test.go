package group_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/group"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/platform"
)

// A group that is replaced loses every member before it gets a new one.
func TestAdviceNeverSuggestsReplace(t *testing.T) {
	acctest.WantAdvice(t, group.NewResource(), map[string]acctest.Advice{
		"an unreachable host":   {Err: fly.ErrHostUnreachable, Has: "another host"},
		"a full host":           {Err: fake.ErrHostFull, Has: "smaller size"},
		"a full region":         {Err: fake.ErrRegionFull, Has: "another region"},
		"an unknown region":     {Err: fake.ErrRegionUnknown, Has: platform.RegionAdvice},
		"an unknown image":      {Err: fake.ErrImageUnknown, Has: "registry.fly.io"},
		"the machine limit":     {Err: fake.ErrMachineLimit, Has: "machine limit"},
		"the word region alone": {Err: fake.ErrMentionsRegion},
		"an outage":             {Err: fake.ErrUnavailable},
	}, "-replace", "iad,ord")
}
