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

type egressReply struct {
	Pair EgressPair `json:"ip_pair"`
}

func (r egressReply) valid() bool { return r.Pair.V4 != "" && r.Pair.V6 != "" }

// ListEgressIPs lists an app's egress addresses. Nothing in the list tells which two make a pair.
func (c *Client) ListEgressIPs(ctx context.Context, app string) ([]IP, error) {
	ips, err := listAll[IP, ipPage](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: ipsRoute, args: []string{app}})
	return slices.DeleteFunc(ips, func(ip IP) bool { return !ip.Egress || !ip.valid() }), err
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
