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

// addLimit leaves time for more tries within the set-up's limit.
const addLimit = 15 * time.Second

// peer is one identity in the private network. Its key lives only in memory.
type peer struct {
	name    string
	key     *ecdh.PrivateKey
	gateway fly.PeerGateway
}

// peers adds and removes a tunnel's peers. Only Tunnel.run's goroutine changes it.
type peers struct {
	options Options
	org     fly.Organization
	region  string
	// owed holds the name of every peer that may exist, from before it is asked for.
	owed []string
}

func (p *peers) where() string {
	return fmt.Sprintf("the organization %q, region %s", p.org.Slug, p.region)
}

// add adds a new peer.
func (p *peers) add(ctx context.Context) (peer, error) {
	if p.region == "" {
		if err := p.findOrg(ctx); err != nil {
			return peer{}, fmt.Errorf("finding the organization: %w", err)
		}
		if err := p.chooseRegion(ctx); err != nil {
			return peer{}, err
		}
	}
	added, err := p.addDespiteLostReplies(ctx)
	if p.region == p.options.Region && isRegionRefusal(err) {
		if err := p.useNearestInstead(ctx); err != nil {
			return peer{}, err
		}
		added, err = p.addDespiteLostReplies(ctx)
	}
	if err != nil {
		return peer{}, fmt.Errorf("adding a peer in %s: %w", p.where(), err)
	}
	return added, nil
}

func (p *peers) findOrg(ctx context.Context) (err error) {
	slug := p.options.Org
	if slug == "" {
		if slug, err = p.options.Client.DefaultOrg(ctx); err != nil {
			return err
		}
	}
	p.org, err = p.options.Client.GetOrganization(ctx, slug)
	return err
}

// addDespiteLostReplies starts afresh after a lost reply. Fly names the gateway
// only in that reply, so the peer, if there is one, is of no use.
func (p *peers) addDespiteLostReplies(ctx context.Context) (peer, error) {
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
		// The name stays owed whatever comes of this, for the request may yet arrive.
		removalCtx, cancel := context.WithTimeout(ctx, failureRemovalLimit)
		_ = client.RemovePeer(removalCtx, p.org.ID, added.name)
		cancel()
	}
}

// request asks for a peer. The client lets such a call outlast its context,
// which Close cannot wait for, so the call gets only part of Close's time.
func (p *peers) request(ctx context.Context, wanted peer) (fly.PeerGateway, error) {
	request := fly.PeerRequest{
		OrgID: p.org.ID, Name: wanted.name, Region: p.region, Ephemeral: true,
		PublicKey: base64.StdEncoding.EncodeToString(wanted.key.PublicKey().Bytes()),
	}
	type reply struct {
		gateway fly.PeerGateway
		err     error
	}
	replies := make(chan reply, 1)
	p.owed = append(p.owed, wanted.name)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, addLimit)
		defer cancel()
		gateway, err := p.options.Client.AddPeer(ctx, request)
		replies <- reply{gateway, err}
	}()

	waitCtx, cancel := retry.WithGrace(ctx, closeLimit/2)
	defer cancel()
	select {
	case r := <-replies:
		if r.err != nil && !fly.MayHaveHappened(r.err) {
			p.owed = p.owed[:len(p.owed)-1]
		}
		return r.gateway, r.err
	case <-waitCtx.Done():
		return fly.PeerGateway{}, ctx.Err()
	}
}

// removeAll removes every peer that may exist, side by side since time is short.
func (p *peers) removeAll(ctx context.Context) error {
	failures := make([]error, len(p.owed))
	var removals sync.WaitGroup
	for i, name := range p.owed {
		removals.Go(func() {
			if err := p.options.Client.RemovePeer(ctx, p.org.ID, name); err != nil && !fly.IsPeerGone(err) {
				failures[i] = fmt.Errorf("the tunnel's peer may remain (`fly wireguard remove %s %s` removes it): %w", p.org.Slug, name, err)
			}
		})
	}
	removals.Wait()
	var remaining []string
	for i, name := range p.owed {
		if failures[i] != nil {
			remaining = append(remaining, name)
		}
	}
	p.owed = remaining
	return errors.Join(failures...)
}
