package tunnel

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// Fly leaves peers whose names begin with "interactive-" out of the private DNS.
	peerNamePrefix = "interactive-terraform-"
	peerTagBytes   = 8
	abandonedAfter = 24 * time.Hour
)

// newPeerName puts the time in the name, because Fly does not report a peer's age.
func newPeerName(now time.Time) string {
	tag := make([]byte, peerTagBytes)
	rand.Read(tag)
	return fmt.Sprintf("%s%d-%x", peerNamePrefix, now.Unix(), tag)
}

// isAbandoned reports whether newPeerName generated the name over a day ago.
func isAbandoned(name string, now time.Time) bool {
	rest, ours := strings.CutPrefix(name, peerNamePrefix)
	stamp, tag, _ := strings.Cut(rest, "-")
	seconds, stampErr := strconv.ParseInt(stamp, 10, 40)
	tagBytes, tagErr := hex.DecodeString(tag)
	return ours && stampErr == nil && tagErr == nil && len(tagBytes) == peerTagBytes &&
		now.Sub(time.Unix(seconds, 0)) > abandonedAfter
}

// sweep removes the peers that killed runs left behind. If it fails, a later run removes them.
func (p *peerManager) sweep(ctx context.Context) {
	client := p.options.Client
	listed, err := client.ListPeers(ctx, p.org.Slug)
	for _, candidate := range listed {
		if !isAbandoned(candidate.Name, time.Now()) {
			continue
		}
		if err = client.RemovePeer(ctx, p.org.ID, candidate.Name); err != nil && !fly.IsPeerGone(err) {
			break
		}
	}
	if err != nil && !fly.IsPeerGone(err) && ctx.Err() == nil {
		p.options.Log(ctx, "Could not remove the peers of earlier runs: "+err.Error())
	}
}
