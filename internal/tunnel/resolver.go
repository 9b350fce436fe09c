package tunnel

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const dnsPort = 53

// resolver asks the private network's DNS server, over TCP as flyctl does. The
// standard resolver would mix in the host's search domains and hosts file.
type resolver struct {
	stack  *netStack
	server netip.Addr

	mu     sync.Mutex
	cached map[string]netip.Addr
}

func (r *resolver) resolve(ctx context.Context, host string) (netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip, nil
	}
	r.mu.Lock()
	ip, cached := r.cached[host]
	r.mu.Unlock()
	if cached {
		return ip, nil
	}
	ip, err := r.lookUp(ctx, host)
	if err != nil {
		return ip, cmp.Or(ctx.Err(), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cached == nil {
		r.cached = map[string]netip.Addr{}
	}
	r.cached[host] = ip
	return ip, nil
}

// evict removes a cached address, after a connection to it failed.
func (r *resolver) evict(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.cached, host)
}

func (r *resolver) lookUp(ctx context.Context, host string) (netip.Addr, error) {
	query, err := addressQuery(host)
	if err != nil {
		return netip.Addr{}, err
	}
	connection, err := r.stack.dial(ctx, netip.AddrPortFrom(r.server, dnsPort))
	if err != nil {
		return netip.Addr{}, err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	if _, err := connection.Write(query); err != nil {
		return netip.Addr{}, err
	}
	return readAddress(connection)
}

// addressQuery builds an AAAA query, with the length prefix that DNS over TCP requires.
func addressQuery(host string) ([]byte, error) {
	name, err := dnsmessage.NewName(strings.TrimSuffix(host, ".") + ".")
	if err != nil {
		return nil, err
	}
	query := dnsmessage.Message{
		Header:    dnsmessage.Header{RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: name, Type: dnsmessage.TypeAAAA, Class: dnsmessage.ClassINET}},
	}
	packed, err := query.Pack()
	return append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...), err //nolint:gosec // The query holds one name of at most 255 bytes.
}

func readAddress(stream io.Reader) (netip.Addr, error) {
	var length [2]byte
	if _, err := io.ReadFull(stream, length[:]); err != nil {
		return netip.Addr{}, err
	}
	packed := make([]byte, binary.BigEndian.Uint16(length[:]))
	if _, err := io.ReadFull(stream, packed); err != nil {
		return netip.Addr{}, err
	}
	var reply dnsmessage.Message
	if err := reply.Unpack(packed); err != nil {
		return netip.Addr{}, err
	}
	for _, answer := range reply.Answers {
		if record, ok := answer.Body.(*dnsmessage.AAAAResource); ok {
			return netip.AddrFrom16(record.AAAA), nil
		}
	}
	if reply.RCode != dnsmessage.RCodeSuccess && reply.RCode != dnsmessage.RCodeNameError {
		return netip.Addr{}, fmt.Errorf("the DNS server answered %s", reply.RCode)
	}
	return netip.Addr{}, errors.New("no such host")
}
