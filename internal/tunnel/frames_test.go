package tunnel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

func TestFrameReaderBoundsTheLength(t *testing.T) {
	t.Parallel()
	for length, want := range map[int]error{maxPacket: nil, maxPacket + 1: errOversizedFrame} {
		if _, err := newFrameReader(bytes.NewReader(frame(make([]byte, length)))).ReadPacket(); !errors.Is(err, want) {
			t.Errorf("%d bytes: got %v, want %v", length, err, want)
		}
	}
}

// splitFrames is a reference implementation of the frame format, for a complete input.
func splitFrames(data []byte) (packets [][]byte, oversized bool) {
	for len(data) >= 4 {
		length := int64(binary.BigEndian.Uint32(data))
		if data = data[4:]; length > 65535 || length > int64(len(data)) {
			return packets, length > 65535
		}
		if length > 0 {
			packets = append(packets, data[:length])
		}
		data = data[length:]
	}
	return packets, false
}

func FuzzFrameReader(f *testing.F) {
	f.Add(slices.Concat(frame([]byte("one")), frame(nil), frame(nil), frame([]byte("two"))))
	f.Add(frame([]byte("cut short"))[:7])
	f.Add([]byte{0, 1, 0, 0, 1})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		want, oversized := splitFrames(data)
		for _, stream := range []io.Reader{bytes.NewReader(data), iotest.OneByteReader(bytes.NewReader(data))} {
			reader := newFrameReader(stream)
			var got [][]byte
			packet, err := reader.ReadPacket()
			for ; err == nil; packet, err = reader.ReadPacket() {
				got = append(got, bytes.Clone(packet))
			}
			if !slices.EqualFunc(got, want, bytes.Equal) || errors.Is(err, errOversizedFrame) != oversized {
				t.Errorf("got %q and %v; want %q, oversized = %t", got, err, want, oversized)
			}
		}
	})
}
