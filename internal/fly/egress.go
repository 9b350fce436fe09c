package fly

import (
	"context"
	"net/http"
	"slices"
)

// EgressPair is the two addresses from which an app's machines in one region connect to the outside.
type EgressPair struct {
	V4 string `json:"v4"`
	V6 string `json:"v6"`
}

// RegionalPair is a pair with its region.
type RegionalPair struct {
	EgressPair
	Region string
}

// PairEgress pairs each egress IPv4 address with the first free IPv6 one of its region, and returns the others too.
// Fly does not say which two it made together, and releases each by itself.
func PairEgress(ips []IP) (pairs []RegionalPair, single []IP) {
	egress := slices.DeleteFunc(slices.Clone(ips), func(ip IP) bool { return !ip.Egress })
	free := slices.DeleteFunc(slices.Clone(egress), func(ip IP) bool { return ip.Type() == IPv4 })
	for _, v4 := range egress {
		if v4.Type() != IPv4 {
			continue
		}
		i := slices.IndexFunc(free, func(v6 IP) bool { return v6.Region() == v4.Region() })
		if i < 0 {
			single = append(single, v4)
			continue
		}
		pairs = append(pairs, RegionalPair{EgressPair{V4: v4.Address, V6: free[i].Address}, v4.Region()})
		free = slices.Delete(free, i, i+1)
	}
	return pairs, append(single, free...)
}

type egressReply struct {
	Pair EgressPair `json:"ip_pair"`
}

func (r egressReply) valid() bool { return r.Pair.V4 != "" && r.Pair.V6 != "" }

// ListEgressIPs lists an app's egress addresses. Nothing in the list tells which two make a pair.
func (c *Client) ListEgressIPs(ctx context.Context, app string) ([]IP, error) {
	ips, err := c.ListAllIPs(ctx, app)
	return slices.DeleteFunc(ips, func(ip IP) bool { return !ip.Egress }), err
}

// AllocateEgressPair allocates a billed pair. It is not retried if it may have taken effect.
func (c *Client) AllocateEgressPair(ctx context.Context, app, region string) (EgressPair, error) {
	var reply egressReply
	err := c.do(ctx, call{
		api: c.machinesAPI, method: http.MethodPost, route: ipsRoute, args: []string{app},
		body: IPRequest{Type: "egress_pair", Region: region}, atMostOnce: true, read: into(&reply),
	})
	return reply.Pair, err
}
