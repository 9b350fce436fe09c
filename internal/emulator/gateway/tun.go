package gateway

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"golang.zx2c4.com/wireguard/tun"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
)

const (
	mtu         = 1420
	nic         = 1
	queueLength = 1024
)

// netTUN connects WireGuard to a gVisor network stack. wireguard-go's own adapter closes a
// channel that the stack may still write to, which panics. This one never closes a channel
// that has a writer.
type netTUN struct {
	stack  *stack.Stack
	link   *channel.Endpoint
	events chan tun.Event
	ctx    context.Context
	cancel context.CancelFunc
}

func newNetTUN() (*netTUN, error) {
	t := &netTUN{
		stack: stack.New(stack.Options{
			NetworkProtocols:   []stack.NetworkProtocolFactory{ipv6.NewProtocol},
			TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
		}),
		link:   channel.New(queueLength, mtu, ""),
		events: make(chan tun.Event),
	}
	problem := t.stack.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled(true)))
	if problem == nil {
		problem = t.stack.CreateNIC(nic, t.link)
	}
	if problem != nil {
		t.stack.Destroy()
		return nil, fmt.Errorf("setting up the network stack: %s", problem)
	}
	t.stack.AddRoute(tcpip.Route{Destination: header.IPv6EmptySubnet, NIC: nic})
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t, nil
}

func (t *netTUN) addAddress(address netip.Addr) error {
	assigned := tcpip.ProtocolAddress{Protocol: ipv6.ProtocolNumber, AddressWithPrefix: tcpip.AddrFrom16(address.As16()).WithPrefix()}
	if problem := t.stack.AddProtocolAddress(nic, assigned, stack.AddressProperties{}); problem != nil {
		return fmt.Errorf("adding the address %s: %s", address, problem)
	}
	return nil
}

func fullAddress(address netip.Addr, port uint16) tcpip.FullAddress {
	return tcpip.FullAddress{NIC: nic, Addr: tcpip.AddrFrom16(address.As16()), Port: port}
}

func (t *netTUN) listenTCP(address netip.Addr, port uint16) (net.Listener, error) {
	return gonet.ListenTCP(t.stack, fullAddress(address, port), ipv6.ProtocolNumber)
}

func (t *netTUN) listenUDP(address netip.Addr, port uint16) (net.PacketConn, error) {
	return gonet.DialUDP(t.stack, new(fullAddress(address, port)), nil, ipv6.ProtocolNumber)
}

func (t *netTUN) Read(buffers [][]byte, sizes []int, offset int) (int, error) {
	packet := t.link.ReadContext(t.ctx)
	if packet == nil {
		return 0, os.ErrClosed
	}
	defer packet.DecRef()
	sizes[0] = 0
	for _, part := range packet.AsSlices() {
		sizes[0] += copy(buffers[0][offset+sizes[0]:], part)
	}
	return 1, nil
}

func (t *netTUN) Write(buffers [][]byte, offset int) (int, error) {
	for _, each := range buffers {
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(each[offset:])})
		t.link.InjectInbound(ipv6.ProtocolNumber, packet)
		packet.DecRef()
	}
	return len(buffers), nil
}

// Close ends the device's reads. The stack is destroyed later, once the device
// has stopped writing to it.
func (t *netTUN) Close() error {
	t.cancel()
	close(t.events)
	return nil
}

func (t *netTUN) Events() <-chan tun.Event { return t.events }
func (*netTUN) File() *os.File             { return nil }
func (*netTUN) MTU() (int, error)          { return mtu, nil }
func (*netTUN) Name() (string, error)      { return "gateway", nil }
func (*netTUN) BatchSize() int             { return 1 }
