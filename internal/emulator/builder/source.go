package builder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/buildkit/session/filesync"
	"github.com/moby/patternmatcher/ignorefile"
	"github.com/tonistiigi/fsutil/types"
)

const ignoreName = ".dockerignore"

// readSource fetches the Dockerfile and the context. Like BuildKit, it follows the ignore file beside the Dockerfile, or else the context's.
func (j *job) readSource(ctx context.Context, dockerfile string) error {
	dir, err := j.fetch(ctx, filesync.FSSendRequestOpt{Name: "dockerfile", FollowPaths: []string{dockerfile, dockerfile + ignoreName}})
	if err != nil {
		return err
	}
	content, err := readIn(dir, dockerfile)
	if err != nil {
		return fmt.Errorf("failed to read dockerfile: %w", err)
	}
	j.Dockerfile = string(content)

	rules, err := readIn(dir, dockerfile+ignoreName)
	if err != nil {
		if dir, err = j.fetch(ctx, filesync.FSSendRequestOpt{Name: "context", FollowPaths: []string{ignoreName}}); err != nil {
			return err
		}
		if rules, err = readIn(dir, ignoreName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	ignored, err := ignorefile.ReadAll(bytes.NewReader(rules))
	if err != nil {
		return err
	}
	if j.contextDir, err = j.fetch(ctx, filesync.FSSendRequestOpt{Name: "context", ExcludePatterns: ignored}); err != nil {
		return err
	}
	return j.describeFiles()
}

// fetch copies a folder of the client's to a new one, and returns its path.
func (j *job) fetch(ctx context.Context, request filesync.FSSendRequestOpt) (dir string, err error) {
	if request.DestDir, err = os.MkdirTemp(j.dir, request.Name); err != nil {
		return "", err
	}
	// Only root could give a file another owner, or remove it from a folder that is read-only.
	request.Filter = func(_ string, stat *types.Stat) bool {
		stat.Uid, stat.Gid, stat.Xattrs = uint32(os.Getuid()), uint32(os.Getgid()), nil //nolint:gosec // G115: Windows, whose IDs are -1, ignores them.
		if stat.Mode |= 0o600; stat.IsDir() {
			stat.Mode |= 0o700
		}
		return true
	}
	return request.DestDir, filesync.FSSync(ctx, j.client, request)
}

// readIn follows no link out of a folder.
func readIn(dir, name string) ([]byte, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (j *job) describeFiles() error {
	files := os.DirFS(j.contextDir)
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Type().IsRegular():
			j.Files[path], err = describeFile(files, path)
		case entry.Type()&fs.ModeSymlink != 0:
			var target string
			target, err = fs.ReadLink(files, path)
			j.Files[path] = "link " + filepath.ToSlash(target)
		}
		return err
	})
}

func describeFile(files fs.FS, path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if info.Mode()&0o100 != 0 {
		return fmt.Sprintf("executable %x", hash.Sum(nil)), err
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
