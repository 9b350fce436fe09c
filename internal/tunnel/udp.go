package tunnel

import (
	"context"
	"net"
)

// udpConn is one ordinary connected socket, with no option set on it.
type udpConn struct {
	net.Conn
	buffer []byte
}

func dialUDP(ctx context.Context, address string) (packetConn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "udp", address)
	if err != nil {
		return nil, err
	}
	return &udpConn{Conn: socket, buffer: make([]byte, maxPacket)}, nil
}

func (u *udpConn) ReadPacket() ([]byte, error) {
	n, err := u.Read(u.buffer)
	return u.buffer[:n], err
}

func (u *udpConn) WritePacket(packet []byte) error {
	_, err := u.Write(packet)
	return err
}

// Idle does nothing, because WireGuard's keepalive keeps a NAT mapping open.
func (*udpConn) Idle() error { return nil }
