package registry

import (
	"archive/tar"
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
	saveAdvice   = "make it with `docker save`, or with `docker buildx build --output type=oci,dest=FILE`"
)

// tarFile reads the entries of a tar in any order, without unpacking it.
type tarFile struct {
	file    *os.File
	entries map[string]tarEntry
}

type tarEntry struct {
	offset, size int64
	// link is the entry that this one stands for. docker save links a layer that an image has twice.
	link string
}

func indexTar(file *os.File, size int64) (*tarFile, error) {
	index, reader := &tarFile{file: file, entries: map[string]tarEntry{}}, tar.NewReader(file)
	for len(index.entries) <= maxEntries {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return index, nil
		case err != nil && len(index.entries) == 0:
			return nil, unusable("it is not a tar; if it is compressed, as by gzip, decompress it first, and otherwise %s", saveAdvice)
		case err != nil:
			return nil, unusable("it is truncated or damaged (%v); build it again", err)
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		if offset+header.Size > size {
			return nil, unusable("it is truncated, in the middle of %q; build it again", header.Name)
		}
		entry := tarEntry{offset: offset, size: header.Size}
		switch header.Typeflag {
		case tar.TypeSymlink:
			entry.link = path.Join(path.Dir(header.Name), header.Linkname) //nolint:gosec // G305: the name is only looked up in the archive, and nothing is extracted.
		case tar.TypeLink:
			entry.link = header.Linkname
		}
		index.entries[cleanName(header.Name)] = entry
	}
	return nil, unusable("it has more than %d entries, so it is not an image's archive; %s", maxEntries, saveAdvice)
}

func cleanName(name string) string { return strings.TrimPrefix(path.Clean(name), "/") }

func (t *tarFile) has(name string) bool {
	_, ok := t.entries[name]
	return ok
}

func (t *tarFile) open(name string) (*io.SectionReader, error) {
	entry, ok := t.entries[cleanName(name)]
	if ok && entry.link != "" {
		entry, ok = t.entries[cleanName(entry.link)]
	}
	if !ok {
		return nil, unusable("it is truncated or incomplete, since it lacks %q; build it again", name)
	}
	return io.NewSectionReader(t.file, entry.offset, entry.size), nil
}

func (t *tarFile) readJSON(name string) ([]byte, error) {
	entry, err := t.open(name)
	if err != nil {
		return nil, err
	}
	if entry.Size() > maxJSONBytes {
		return nil, unusable("its %q is larger than 16 MB, which no image's is", name)
	}
	return io.ReadAll(entry)
}
