package tunnel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const frameHeaderSize = 4

var errOversizedFrame = errors.New("the gateway announced an oversized packet")

// frame prefixes a packet with its big-endian length.
func frame(packet []byte) []byte {
	framed := make([]byte, 0, frameHeaderSize+len(packet))
	return append(binary.BigEndian.AppendUint32(framed, uint32(len(packet))), packet...) //nolint:gosec // A packet has at most maxPacket bytes.
}

// frameReader reads frames from a byte stream: they need not line up with WebSocket messages.
type frameReader struct {
	stream io.Reader
	buffer []byte
}

func newFrameReader(stream io.Reader) *frameReader {
	return &frameReader{stream: stream, buffer: make([]byte, maxPacket)}
}

// ReadPacket skips empty frames, which are keepalives.
func (f *frameReader) ReadPacket() ([]byte, error) {
	var length uint32
	for length == 0 {
		if _, err := io.ReadFull(f.stream, f.buffer[:frameHeaderSize]); err != nil {
			return nil, err
		}
		length = binary.BigEndian.Uint32(f.buffer)
	}
	if length > maxPacket {
		return nil, fmt.Errorf("%w of %d bytes", errOversizedFrame, length)
	}
	if _, err := io.ReadFull(f.stream, f.buffer[:length]); err != nil {
		return nil, err
	}
	return f.buffer[:length], nil
}
