package gateway

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// zone is a network's DNS zone. Its only name is _api.internal, and it is empty if the network
// does not have the API.
type zone struct{ api netip.Addr }

func (g *Gateway) serveDNS(address netip.Addr, names zone) error {
	packets, err := g.tun.listenUDP(address, dnsPort)
	if err != nil {
		return err
	}
	g.serveInBackground(packets, func() { names.serveUDP(packets) })
	listener, err := g.tun.listenTCP(address, dnsPort)
	if err != nil {
		return err
	}
	g.serveInBackground(listener, func() {
		for {
			stream, err := listener.Accept()
			if err != nil {
				return
			}
			g.serveInBackground(stream, func() { names.serveTCP(stream) })
		}
	})
	return nil
}

// serveInBackground runs serve in a goroutine, and closes the connection when serve returns or
// the gateway closes.
func (g *Gateway) serveInBackground(connection io.Closer, serve func()) {
	g.running.Go(func() {
		stop := context.AfterFunc(g.ctx, func() { _ = connection.Close() })
		serve()
		if stop() {
			_ = connection.Close()
		}
	})
}

func (z zone) serveUDP(packets net.PacketConn) {
	buffer := make([]byte, mtu)
	for {
		n, from, err := packets.ReadFrom(buffer)
		if err != nil {
			return
		}
		if answer, err := z.answer(buffer[:n]); err == nil {
			_, _ = packets.WriteTo(answer, from)
		}
	}
}

func (z zone) serveTCP(stream net.Conn) {
	for {
		var length uint16
		if binary.Read(stream, binary.BigEndian, &length) != nil {
			return
		}
		query := make([]byte, length)
		if _, err := io.ReadFull(stream, query); err != nil {
			return
		}
		answer, err := z.answer(query)
		if err != nil {
			return
		}
		size := len(answer)
		if size > math.MaxUint16 {
			return // The length prefix cannot express it.
		}
		if _, err := stream.Write(append(binary.BigEndian.AppendUint16(nil, uint16(size)), answer...)); err != nil {
			return
		}
	}
}

func (z zone) answer(packed []byte) ([]byte, error) {
	var query dnsmessage.Message
	if err := query.Unpack(packed); err != nil {
		return nil, err
	}
	response := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: query.ID, Response: true, Authoritative: true,
			RecursionDesired: query.RecursionDesired, RecursionAvailable: true,
		},
		Questions: query.Questions,
	}
	switch {
	case len(query.Questions) != 1:
		response.RCode = dnsmessage.RCodeFormatError
	case !z.api.IsValid() || !strings.EqualFold(query.Questions[0].Name.String(), "_api.internal."):
		response.RCode = dnsmessage.RCodeNameError
	case query.Questions[0].Type == dnsmessage.TypeAAAA:
		response.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: query.Questions[0].Name, Class: dnsmessage.ClassINET, TTL: 5},
			Body:   &dnsmessage.AAAAResource{AAAA: z.api.As16()},
		}}
	}
	return response.Pack()
}
