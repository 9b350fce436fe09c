package registry

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"sync/atomic"
)

// gzipFile reads parts of a gzipped file's content without writing it anywhere. It can only decompress
// from the start, so reading the parts in their order takes one pass, and any other order takes more.
type gzipFile struct {
	file      *os.File
	size      int64
	cancelled func() error
	// idle is the stream of the last part that was read to its end.
	idle atomic.Pointer[gzipStream]
}

// gzipStream is one pass over the content.
type gzipStream struct {
	content  io.Reader
	position int64
}

func (f *gzipFile) start() (*gzipStream, error) {
	content, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(f.file, 0, f.size), bufferBytes))
	if err != nil {
		return nil, err
	}
	return &gzipStream{content: cancellableReader{content, f.cancelled}}, nil
}

func (s *gzipStream) Read(into []byte) (int, error) {
	n, err := s.content.Read(into)
	s.position += int64(n)
	return n, err
}

// Seek only moves forwards, from the present position.
func (s *gzipStream) Seek(distance int64, whence int) (int64, error) {
	if whence != io.SeekCurrent || distance < 0 {
		return s.position, errors.ErrUnsupported
	}
	_, err := io.CopyN(io.Discard, s, distance)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return s.position, err
}

// section returns a part of the content.
func (f *gzipFile) section(offset, size int64) (_ io.Reader, err error) {
	stream := f.idle.Swap(nil)
	if stream == nil || stream.position > offset {
		if stream, err = f.start(); err != nil {
			return nil, err
		}
	}
	if _, err := stream.Seek(offset-stream.position, io.SeekCurrent); err != nil {
		return nil, err
	}
	return &gzipSection{file: f, stream: stream, remaining: size}, nil
}

type gzipSection struct {
	file      *gzipFile
	stream    *gzipStream
	remaining int64
}

func (s *gzipSection) Read(into []byte) (int, error) {
	if s.remaining == 0 {
		return 0, io.EOF
	}
	n, err := s.stream.Read(into[:min(int64(len(into)), s.remaining)])
	s.remaining -= int64(n)
	if s.remaining == 0 {
		s.file.idle.Store(s.stream)
	}
	return n, err
}
