package build

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/moby/patternmatcher"
	"github.com/tonistiigi/fsutil/types"
	"golang.org/x/sync/errgroup"
)

const (
	readBufferBytes = 256 << 10
	// headBytes is enough of a file to tell whether it is one of Terraform's.
	headBytes = 512
)

// Snapshot is the files of a build as they were at one time. A build sends those, and fails if one has changed.
type Snapshot struct {
	// Hash covers the Dockerfile, and each file's path, content and executable bit. It
	// leaves out times, owners, folders and Git's data, which differ between checkouts.
	Hash string

	root       string
	dockerfile textFile
	entries    []*entry
}

// entry is a file, a folder or a symbolic link.
type entry struct {
	stat *types.Stat
	// sum is that of a file's content. Git's data has none.
	sum                  [sha256.Size]byte
	isGits, isTerraforms bool
}

func (e *entry) mode() fs.FileMode { return fs.FileMode(e.stat.Mode) }

func (e *entry) hasSum() bool { return e.mode().IsRegular() && !e.isGits }

// Hash returns the Hash that a Snapshot of the source would have.
func Hash(ctx context.Context, source Source) (string, error) {
	snapshot, err := scan(ctx, source, false)
	return snapshot.Hash, err
}

// Scan takes a Snapshot.
func Scan(ctx context.Context, source Source) (Snapshot, error) { return scan(ctx, source, true) }

func scan(ctx context.Context, source Source, withGit bool) (Snapshot, error) {
	if err := source.requireFolder(); err != nil {
		return Snapshot{}, err
	}
	source, err := source.withDefaults(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	dockerfile, err := source.readDockerfile()
	if err != nil {
		return Snapshot{}, err
	}
	ignorefile, err := source.readIgnorefile(dockerfile)
	if err != nil {
		return Snapshot{}, err
	}
	rules, err := parseIgnoreRules(ignorefile)
	if err != nil {
		return Snapshot{}, err
	}
	w := walker{root: source.root(), rules: rules, withGit: withGit, usage: map[string]usage{}}
	if err := w.walk(ctx, "", patternmatcher.MatchInfo{}, false); err != nil {
		return Snapshot{}, err
	}
	if err := w.requireSmallEnough(); err != nil {
		return Snapshot{}, err
	}

	snapshot := Snapshot{root: w.root, dockerfile: dockerfile, entries: w.entries}
	if err := snapshot.readFiles(ctx); err != nil {
		return Snapshot{}, err
	}
	snapshot.entries = slices.DeleteFunc(snapshot.entries, func(e *entry) bool {
		return e.isTerraforms && !rules.bringsBackByName(e.stat.Path)
	})
	snapshot.Hash = snapshot.sum()
	return snapshot, nil
}

// readFiles reads the files on all cores.
func (s Snapshot) readFiles(ctx context.Context) error {
	readers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		readers.Go(func() error {
			buffer := make([]byte, readBufferBytes)
			for i := next.Add(1) - 1; i < int64(len(s.entries)); i = next.Add(1) - 1 {
				if err := s.readFile(ctx, s.entries[i], buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return readers.Wait()
}

func (s Snapshot) readFile(ctx context.Context, e *entry, buffer []byte) error {
	if !e.hasSum() {
		return nil
	}
	file, err := os.Open(filepath.Join(s.root, e.stat.Path))
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	for isFirst := true; ctx.Err() == nil; isFirst = false {
		n, err := io.ReadFull(file, buffer)
		hash.Write(buffer[:n])
		if isFirst {
			e.isTerraforms = hasTerraformsContent(buffer[:min(n, headBytes)], file, e.stat.Size)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			hash.Sum(e.sum[:0])
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// sum returns the Hash. State holds it, so a change in how it is made would make every user build again.
func (s Snapshot) sum() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%x\n", sha256.Sum256(s.dockerfile.content))
	for _, e := range s.entries {
		path := filepath.ToSlash(e.stat.Path)
		switch {
		case e.hasSum():
			const ownerMayExecute = 0o100
			fmt.Fprintf(hash, "%s\x00%t %x\n", path, e.mode()&ownerMayExecute != 0, e.sum)
		case !e.isGits && e.mode()&fs.ModeSymlink != 0:
			fmt.Fprintf(hash, "%s\x00link %q\n", path, filepath.ToSlash(e.stat.Linkname))
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}
