package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tonistiigi/fsutil"
	"github.com/tonistiigi/fsutil/types"
)

// This file serves a Snapshot to the builder.

// ErrSourceChanged marks a build whose files are no longer those that were planned.
var ErrSourceChanged = errors.New("the source has changed since the plan")

// mount is a folder that the builder can read.
type mount struct {
	entries []*entry
	byPath  map[string]*entry
	open    func(*entry) (io.ReadCloser, error)
	// fail is told of a file that cannot be sent as it was.
	fail func(error)
}

func newMount(entries []*entry, open func(*entry) (io.ReadCloser, error), fail func(error)) mount {
	m := mount{entries: entries, byPath: make(map[string]*entry, len(entries)), open: open, fail: fail}
	for _, e := range entries {
		m.byPath[e.stat.Path] = e
	}
	return m
}

func (s Snapshot) contextMount(fail func(error)) mount {
	open := func(e *entry) (io.ReadCloser, error) { return os.Open(filepath.Join(s.root, e.stat.Path)) }
	return newMount(s.entries, open, fail)
}

func (s Snapshot) dockerfileName() string { return filepath.Base(s.dockerfile.path) }

// dockerfileMount holds the Dockerfile, and an ignore file without rules. That
// keeps BuildKit from applying the context's own, which may not be the one to follow.
func (s Snapshot) dockerfileMount(fail func(error)) mount {
	name := s.dockerfileName()
	contents := map[string][]byte{name: s.dockerfile.content, name + ignoreSuffix: []byte("# The context is filtered already.\n")}
	var entries []*entry
	for _, path := range []string{name, name + ignoreSuffix} {
		stat := &types.Stat{Path: path, Mode: 0o644, Size: int64(len(contents[path]))}
		entries = append(entries, &entry{stat: stat, sum: sha256.Sum256(contents[path])})
	}
	open := func(e *entry) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(contents[e.stat.Path])), nil
	}
	return newMount(entries, open, fail)
}

// Walk visits a path and all that is inside it.
func (m mount) Walk(ctx context.Context, target string, visit fs.WalkDirFunc) error {
	const separator = string(filepath.Separator)
	target = strings.TrimPrefix(filepath.Join(separator, target), separator)
	var skipped string
	for _, e := range m.entries {
		path := e.stat.Path
		isInTarget := target == "" || path == target || strings.HasPrefix(path, target+separator)
		if !isInTarget || skipped != "" && strings.HasPrefix(path, skipped) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		switch err := visit(path, &fsutil.DirEntryInfo{Stat: e.sentStat()}, nil); {
		case errors.Is(err, fs.SkipDir) && e.stat.IsDir():
			skipped = path + separator
		case err != nil:
			return err
		}
	}
	return nil
}

// sentStat puts a part of a file's sum into the fraction of its time, which no layer keeps. A builder does
// not ask again for a file whose size and time it knows, and an edit can leave both as they were.
func (e *entry) sentStat() *types.Stat {
	stat := e.stat.Clone()
	if e.hasSum() {
		fraction := time.Duration(binary.BigEndian.Uint32(e.sum[:])) % time.Second
		stat.ModTime = time.Unix(0, stat.ModTime).Truncate(time.Second).Add(fraction).UnixNano()
	}
	return stat
}

// Open ends the build if it fails, because BuildKit would go on with an empty file.
func (m mount) Open(path string) (io.ReadCloser, error) {
	e, exists := m.byPath[filepath.FromSlash(path)]
	if !exists {
		return nil, fs.ErrNotExist
	}
	file, err := m.open(e)
	if !e.hasSum() {
		return file, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = e.changed()
	}
	if err != nil {
		m.fail(err)
		return nil, err
	}
	return &checkedFile{ReadCloser: file, entry: e, hash: sha256.New(), fail: m.fail}, nil
}

func (e *entry) changed() error {
	return fmt.Errorf("%w: %s was edited or removed during the build", ErrSourceChanged, e.stat.Path)
}

// checkedFile ends in an error, and not in io.EOF, unless it had the content of its entry.
type checkedFile struct {
	io.ReadCloser
	entry *entry
	hash  hash.Hash
	fail  func(error)
}

func (f *checkedFile) Read(into []byte) (int, error) {
	n, err := f.ReadCloser.Read(into)
	f.hash.Write(into[:n])
	if errors.Is(err, io.EOF) && !bytes.Equal(f.hash.Sum(nil), f.entry.sum[:]) {
		err = f.entry.changed()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		f.fail(err)
	}
	return n, err
}
