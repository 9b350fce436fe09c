package peer_test

import (
	"context"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/peer"
)

const add, remove = "Add id-of-acme laptop", "Remove id-of-acme laptop"

var (
	ours   = []fly.Peer{{Name: "desktop"}, {Name: "laptop", PublicKey: "our-key"}}
	theirs = []fly.Peer{{Name: "laptop", PublicKey: "their-key"}}
)

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *peer.Manager { return peer.New(fakeAPI{api}, fake.Policy()) }

func (fakeAPI) GetOrganization(_ context.Context, slug string) (fly.Organization, error) {
	return fly.Organization{ID: "id-of-" + slug}, nil
}

func (f fakeAPI) ListPeers(context.Context, string) ([]fly.Peer, error) {
	return fake.List[fly.Peer](f.API, "List")
}

func (f fakeAPI) AddPeer(_ context.Context, request fly.PeerRequest) (fly.PeerGateway, error) {
	return fake.Write[fly.PeerGateway](f.API, "Add", request.OrgID, request.Name)
}

func (f fakeAPI) RemovePeer(_ context.Context, orgID, name string) error {
	return f.Do("Remove", orgID, name)
}

func TestAdd(t *testing.T) {
	gateway := fly.PeerGateway{PeerIP: "fdaa::2"}
	fake.Cases{
		"a peer that exists is not adopted": {Script: fake.Script{"List": {ours}}, ErrText: "already exists"},
		"a failed list stops the add":       {Script: fake.Script{"List": {fake.ErrForbidden}}, Err: fake.ErrForbidden},
		"after a lost reply the peer is removed and added again": {
			Script: fake.Script{"List": {nil, ours}, "Add": {fake.ErrReplyLost, gateway}, "Remove": {nil}},
			Want:   gateway, Writes: []string{add, remove, add},
		},
		"a peer with another key is never removed": {
			Script: fake.Script{"List": {nil, theirs}, "Add": {fake.ErrReplyLost, fake.ErrNameTaken}},
			Err:    fake.ErrNameTaken, Writes: []string{add, add}, Waits: fake.Policy().Lag.Write + fake.Policy().Windows.HiddenObject,
		},
		"every reply is lost": {
			Script: fake.Script{"List": {nil, ours}, "Add": {fake.ErrReplyLost}, "Remove": {nil}},
			Err:    peer.ErrUnusable, Writes: []string{add, remove, add, remove, add},
		},
		"the removal fails": {
			Script: fake.Script{"List": {nil, ours}, "Add": {fake.ErrReplyLost}, "Remove": {fake.ErrRefused}},
			Err:    peer.ErrUnusable, Writes: []string{add, remove},
		},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return newManager(api).Add(ctx, "acme", fly.PeerRequest{Name: "laptop", PublicKey: "our-key"})
	})
}

func TestRemoveBelievesNotFoundOnlyIfTheListAgrees(t *testing.T) {
	listing := func(reply any) fake.Script { return fake.Script{"Remove": {fake.ErrNotFound}, "List": {reply}} }
	once := []string{remove}
	fake.Cases{
		"the peer is gone":  {Script: listing(ours[:1]), Writes: once},
		"the peer is there": {Script: listing(ours), Err: fake.ErrNotFound, Writes: once},
		"the list fails":    {Script: listing(fake.ErrForbidden), Err: fake.ErrNotFound, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, newManager(api).Remove(ctx, "acme", "laptop")
	})
}
