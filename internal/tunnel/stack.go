package tunnel

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.zx2c4.com/wireguard/tun"
	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv6"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// This is IPv6's minimum MTU. With Fly's usual 1420, a path with a smaller MTU would drop
	// packets silently.
	mtu         = 1280
	nic         = tcpip.NICID(1)
	queueLength = 1024
)

// netStack is a TCP/IP stack in memory, which WireGuard sees as its TUN device.
// wireguard-go has one too, but that can panic when it is closed while busy.
type netStack struct {
	stack  *stack.Stack
	link   *channel.Endpoint
	prefix netip.Prefix
	events chan tun.Event

	alive     context.Context
	end       context.CancelFunc
	closeOnce sync.Once
	// dialing is held for reading by each dial, so that destroy misses no connection.
	dialing sync.RWMutex
}

func newNetStack(network fly.PrivateNetwork) (*netStack, error) {
	n := &netStack{
		stack: stack.New(stack.Options{
			NetworkProtocols:   []stack.NetworkProtocolFactory{ipv6.NewProtocol},
			TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol},
		}),
		link:   channel.New(queueLength, mtu, ""),
		prefix: network.Prefix,
		events: make(chan tun.Event),
	}
	n.alive, n.end = context.WithCancel(context.Background())
	if err := n.configure(network.Peer); err != nil {
		n.destroy()
		return nil, fmt.Errorf("starting the network stack: %s", err)
	}
	return n, nil
}

func (n *netStack) configure(local netip.Addr) tcpip.Error {
	if err := n.stack.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPSACKEnabled(true))); err != nil {
		return err
	}
	if err := n.stack.CreateNIC(nic, n.link); err != nil {
		return err
	}
	n.stack.AddRoute(tcpip.Route{Destination: header.IPv6EmptySubnet, NIC: nic})
	address := tcpip.ProtocolAddress{Protocol: ipv6.ProtocolNumber, AddressWithPrefix: tcpip.AddrFrom16(local.As16()).WithPrefix()}
	return n.stack.AddProtocolAddress(nic, address, stack.AddressProperties{})
}

func (n *netStack) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	if !n.prefix.Contains(to.Addr()) {
		return nil, fmt.Errorf("%s is outside the private network %s", to.Addr(), n.prefix)
	}
	n.dialing.RLock()
	defer n.dialing.RUnlock()
	if n.alive.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.alive, cancel)() //nolint:contextcheck // The dial ends with either ctx or the stack.
	address := tcpip.FullAddress{NIC: nic, Addr: tcpip.AddrFrom16(to.Addr().As16()), Port: to.Port()}
	connection, err := gonet.DialContextTCP(ctx, n.stack, address, ipv6.ProtocolNumber)
	switch {
	case err == nil:
		return connection, nil
	case n.alive.Err() != nil:
		return nil, errClosed
	}
	return nil, err
}

// destroy aborts every connection. WireGuard must have stopped writing.
func (n *netStack) destroy() {
	n.end()
	n.dialing.Lock()
	defer n.dialing.Unlock()
	n.stack.Destroy()
	n.link.Close()
}

// Read gives WireGuard the next packet to send.
func (n *netStack) Read(buffers [][]byte, sizes []int, offset int) (int, error) {
	packet := n.link.ReadContext(n.alive)
	if packet == nil {
		return 0, os.ErrClosed
	}
	defer packet.DecRef()
	view := packet.ToView()
	defer view.Release()
	sizes[0] = copy(buffers[0][offset:], view.AsSlice())
	return 1, nil
}

// Write takes the packets that WireGuard has decrypted.
func (n *netStack) Write(buffers [][]byte, offset int) (int, error) {
	for _, data := range buffers {
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(data[offset:])})
		n.link.InjectInbound(ipv6.ProtocolNumber, packet)
		packet.DecRef()
	}
	return len(buffers), nil
}

// Close only unblocks WireGuard's readers. It does not destroy the stack, because WireGuard
// may still write after calling it.
func (n *netStack) Close() error {
	n.end()
	n.closeOnce.Do(func() { close(n.events) })
	return nil
}

func (n *netStack) Events() <-chan tun.Event { return n.events }
func (*netStack) File() *os.File             { return nil }
func (*netStack) Name() (string, error)      { return "fly", nil }
func (*netStack) MTU() (int, error)          { return mtu, nil }
func (*netStack) BatchSize() int             { return 1 }
