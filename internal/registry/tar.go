package registry

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

const (
	// maxEntries is far more than any image's archive has, and keeps a tar of a whole file system from taking long.
	maxEntries = 10000
	// maxJSONBytes bounds a manifest, an index or a config.
	maxJSONBytes = 16 << 20
	// maxKeptEntryBytes and maxKeptBytes bound what stays in memory of one entry of a gzipped tar, and of all.
	maxKeptEntryBytes = 256 << 10
	maxKeptBytes      = 32 << 20
	// magicBytes is enough of a layer to tell how it is compressed.
	magicBytes = 4
	gzipMagic  = "\x1f\x8b"
	zstdMagic  = "\x28\xb5\x2f\xfd"
	saveAdvice = "make it with `docker save`, or with `docker buildx build --output type=oci,dest=FILE`"
)

// tarFile reads the entries of a tar in any order, without unpacking it.
type tarFile struct {
	file    *os.File
	entries map[string]tarEntry
	// gzipped is nil unless the tar is compressed as a whole.
	gzipped *gzipFile
}

type tarEntry struct {
	// offset is where the content begins in the tar, once that is decompressed.
	offset, size int64
	// head is the start of the content. A gzipped tar keeps all of a small entry here, because it is slow to come back to.
	head []byte
	// link is the entry that this one stands for. docker save links a layer that an image has twice.
	link string
}

func indexTar(ctx context.Context, file *os.File, size int64) (*tarFile, error) {
	index := &tarFile{file: file, entries: map[string]tarEntry{}}
	magic := make([]byte, len(gzipMagic))
	_, _ = file.ReadAt(magic, 0) // A shorter file is not compressed.
	if string(magic) != gzipMagic {
		return index, index.readEntries(io.NewSectionReader(file, 0, size))
	}

	index.gzipped = &gzipFile{file: file, size: size, cancelled: ctx.Err}
	content, err := index.gzipped.start()
	if err != nil {
		return nil, damaged(err)
	}
	if err := index.readEntries(content); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	// The checksum comes after the end of the tar.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return nil, cmp.Or(ctx.Err(), damaged(err))
	}
	return index, nil
}

func damaged(err error) error {
	return unusable("it is truncated or damaged (%v); build it again", err)
}

func (t *tarFile) readEntries(content io.ReadSeeker) error {
	reader := tar.NewReader(content)
	var keptBytes int64
	for len(t.entries) <= maxEntries {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && len(t.entries) == 0:
			return unusable("it is not a tar; if it is compressed other than by gzip, decompress it first, and otherwise %s", saveAdvice)
		case err != nil:
			return damaged(err)
		}
		offset, err := content.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		entry := tarEntry{offset: offset, size: header.Size}
		headSize := min(header.Size, magicBytes)
		if t.gzipped != nil && header.Size <= maxKeptEntryBytes && keptBytes < maxKeptBytes {
			headSize = header.Size
			keptBytes += headSize
		}
		if entry.head, err = io.ReadAll(io.LimitReader(reader, headSize)); err != nil {
			return damaged(err)
		}
		switch header.Typeflag {
		case tar.TypeSymlink:
			entry.link = path.Join(path.Dir(header.Name), header.Linkname) //nolint:gosec // G305: the name is only looked up in the archive, and nothing is extracted.
		case tar.TypeLink:
			entry.link = header.Linkname
		}
		t.entries[cleanName(header.Name)] = entry
	}
	return unusable("it has more than %d entries, so it is not an image's archive; %s", maxEntries, saveAdvice)
}

func cleanName(name string) string { return strings.TrimPrefix(path.Clean(name), "/") }

func (t *tarFile) has(name string) bool {
	_, ok := t.entries[name]
	return ok
}

func (t *tarFile) find(name string) (tarEntry, error) {
	entry, ok := t.entries[cleanName(name)]
	if ok && entry.link != "" {
		entry, ok = t.entries[cleanName(entry.link)]
	}
	if !ok {
		return entry, unusable("it is truncated or incomplete, since it lacks %q; build it again", name)
	}
	return entry, nil
}

func (t *tarFile) open(entry tarEntry) (io.Reader, error) {
	switch {
	case int64(len(entry.head)) == entry.size:
		return bytes.NewReader(entry.head), nil
	case t.gzipped != nil:
		return t.gzipped.section(entry.offset, entry.size)
	}
	return io.NewSectionReader(t.file, entry.offset, entry.size), nil
}

func (t *tarFile) readJSON(name string) ([]byte, error) {
	entry, err := t.find(name)
	if err != nil {
		return nil, err
	}
	if entry.size > maxJSONBytes {
		return nil, unusable("its %q is larger than 16 MB, which no image's is", name)
	}
	content, err := t.open(entry)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
