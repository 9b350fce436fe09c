package ip_test

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func TestAllocateEgressAfterALostReplyTakesOnlyASinglePair(t *testing.T) {
	in := func(region string, addresses ...string) (ips []fly.IP) {
		for _, address := range addresses {
			ips = append(ips, fly.IP{Address: address, RawRegion: region, Egress: true})
		}
		return ips
	}
	old := in("iad", "192.0.2.1", "2001:db8::1")
	appears := func(others ...fly.IP) fake.Script {
		return fake.Script{"List": {old, append(in("iad", "192.0.2.1", "2001:db8::1", "192.0.2.2", "2001:db8::2"), others...)}, "AllocatePair": {fake.ErrReplyLost}}
	}
	wanted, once := fly.EgressPair{V4: "192.0.2.2", V6: "2001:db8::2"}, []string{"AllocatePair iad"}
	fake.Cases{
		"beside an older pair":   {Script: appears(), Want: wanted, Writes: once},
		"beside another region":  {Script: appears(in("ams", "192.0.2.3", "2001:db8::3")...), Want: wanted, Writes: once},
		"beside another new one": {Script: appears(in("iad", "2001:db8::3")...), Err: retry.ErrOutcomeUnknown, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		created, err := newManager(api).AllocateEgress(ctx, "shop", "iad")
		return created.Object, err
	})
}
