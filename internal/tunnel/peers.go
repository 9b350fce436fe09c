package tunnel

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// addPeerTimeout is short enough to leave time for retries within the setup timeout.
const addPeerTimeout = 15 * time.Second

// peer is one identity in the private network. Its key lives only in memory.
type peer struct {
	name    string
	key     *ecdh.PrivateKey
	gateway fly.PeerGateway
}

// peerManager adds and removes a tunnel's peers. Only Tunnel.run's goroutine changes it.
type peerManager struct {
	options Options
	org     fly.Organization
	region  string
	// toRemove holds the name of every peer that may exist. A name is added before the request
	// that creates the peer is sent.
	toRemove []string
}

// location describes the organization and region, for messages.
func (p *peerManager) location() string {
	return fmt.Sprintf("the organization %q, region %s", p.org.Slug, p.region)
}

// add adds a new peer.
func (p *peerManager) add(ctx context.Context) (peer, error) {
	if p.region == "" {
		if err := p.findOrg(ctx); err != nil {
			return peer{}, fmt.Errorf("finding the organization: %w", err)
		}
		if err := p.chooseRegion(ctx); err != nil {
			return peer{}, err
		}
	}
	added, err := p.addWithRetries(ctx)
	if p.region == p.options.Region && isRegionRefusal(err) {
		if err := p.useNearestInstead(ctx); err != nil {
			return peer{}, err
		}
		added, err = p.addWithRetries(ctx)
	}
	if err != nil {
		return peer{}, fmt.Errorf("adding a peer in %s: %w", p.location(), err)
	}
	return added, nil
}

func (p *peerManager) findOrg(ctx context.Context) (err error) {
	slug := p.options.Org
	if slug == "" {
		if slug, err = p.options.Client.DefaultOrg(ctx); err != nil {
			return err
		}
	}
	p.org, err = p.options.Client.GetOrganization(ctx, slug)
	return err
}

// addWithRetries adds a peer. After a lost reply it retries with a new name and key: only that
// reply says which gateway to use, so the first peer is unusable even if it was created.
func (p *peerManager) addWithRetries(ctx context.Context) (peer, error) {
	client := p.options.Client
	pauses := client.Timing().NewBackoff()
	for try := 0; ; try++ {
		key, err := ecdh.X25519().GenerateKey(rand.Reader)
		if err != nil {
			return peer{}, err
		}
		added := peer{name: newPeerName(time.Now()), key: key}
		added.gateway, err = p.request(ctx, added)
		if err == nil || !fly.MayHaveHappened(err) || try >= client.MaxRetries() || fly.Sleep(ctx, pauses.NextBackOff()) != nil {
			return added, err
		}
		// The name stays in toRemove even if this succeeds, because the request to add the
		// peer may still reach Fly.
		removalCtx, cancel := context.WithTimeout(ctx, removalTimeout)
		_ = client.RemovePeer(removalCtx, p.org.ID, added.name)
		cancel()
	}
}

// request sends one request to add a peer. The client lets that call continue after its
// context ends, but Close cannot wait that long, so request then waits for only half of
// closeLimit.
func (p *peerManager) request(ctx context.Context, wanted peer) (fly.PeerGateway, error) {
	request := fly.PeerRequest{
		OrgID: p.org.ID, Name: wanted.name, Region: p.region, Ephemeral: true,
		PublicKey: base64.StdEncoding.EncodeToString(wanted.key.PublicKey().Bytes()),
	}
	type reply struct {
		gateway fly.PeerGateway
		err     error
	}
	replies := make(chan reply, 1)
	p.toRemove = append(p.toRemove, wanted.name)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, addPeerTimeout)
		defer cancel()
		gateway, err := p.options.Client.AddPeer(ctx, request)
		replies <- reply{gateway, err}
	}()

	waitCtx, cancel := retry.WithGrace(ctx, closeLimit/2)
	defer cancel()
	select {
	case r := <-replies:
		if r.err != nil && !fly.MayHaveHappened(r.err) {
			p.toRemove = p.toRemove[:len(p.toRemove)-1]
		}
		return r.gateway, r.err
	case <-waitCtx.Done():
		return fly.PeerGateway{}, ctx.Err()
	}
}

// removeAll removes every peer that may exist. It does so concurrently, because Close has
// little time.
func (p *peerManager) removeAll(ctx context.Context) error {
	failures := make([]error, len(p.toRemove))
	var removals sync.WaitGroup
	for i, name := range p.toRemove {
		removals.Go(func() {
			if err := p.options.Client.RemovePeer(ctx, p.org.ID, name); err != nil && !fly.IsPeerGone(err) {
				failures[i] = fmt.Errorf("the tunnel's peer may remain (`fly wireguard remove %s %s` removes it): %w", p.org.Slug, name, err)
			}
		})
	}
	removals.Wait()
	var remaining []string
	for i, name := range p.toRemove {
		if failures[i] != nil {
			remaining = append(remaining, name)
		}
	}
	p.toRemove = remaining
	return errors.Join(failures...)
}
