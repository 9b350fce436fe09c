package fly

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// Lease is a lock on a machine that expires unless it is renewed.
type Lease struct {
	Nonce       string `json:"nonce"`
	Owner       string `json:"owner"`
	Description string `json:"description"`
	// Version is the machine's InstanceID.
	Version   string `json:"version"`
	ExpiresAt int64  `json:"expires_at"`
}

// leaseReply accepts both the envelope that Fly sends and the bare lease that its API description shows.
type leaseReply struct {
	Lease
	Data Lease `json:"data"`
}

func (r leaseReply) lease() Lease {
	if r.Data != (Lease{}) {
		return r.Data
	}
	return r.Lease
}

func (r leaseReply) valid() bool { return r.lease() != Lease{} }

// AcquireLease acquires a machine's lease, or renews it if ref has its nonce.
func (c *Client) AcquireLease(ctx context.Context, ref MachineRef, description string) (Lease, error) {
	var answer leaseReply
	ttl := WholeSeconds(c.options.Timing.LeaseTTL)
	acquire := c.machineCall(ref, http.MethodPost, "/lease")
	// Fly's own client sends the TTL in the query, but its documentation puts it in the body, so it is in both.
	acquire.query = url.Values{"ttl": {strconv.Itoa(ttl)}}
	acquire.body = struct {
		TTL         int    `json:"ttl"`
		Description string `json:"description"`
	}{ttl, description}
	acquire.read = into(&answer)
	err := c.do(ctx, acquire)
	return answer.lease(), err
}

// GetLease reads the lease on a machine. Fly answers 404 if there is none.
func (c *Client) GetLease(ctx context.Context, app, id string) (Lease, error) {
	var answer leaseReply
	get := c.machineCall(MachineRef{App: app, ID: id}, http.MethodGet, "/lease")
	get.read = into(&answer)
	err := c.do(ctx, get)
	return answer.lease(), err
}

// ReleaseLease releases the lease whose nonce ref holds.
func (c *Client) ReleaseLease(ctx context.Context, ref MachineRef) error {
	return c.do(ctx, c.machineCall(ref, http.MethodDelete, "/lease"))
}
