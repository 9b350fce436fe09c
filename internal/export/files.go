package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// file is one that the export writes. Its path has slashes, and starts in the export's folder.
type file struct {
	path      string
	content   []byte
	isPrivate bool
}

// writeFiles writes all the files or none, and nothing outside dir.
func writeFiles(dir string, files []file) error {
	if err := os.MkdirAll(dir, 0o755); err != nil { //nolint:gosec // G301: a configuration is no secret.
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := requireAbsent(root, files); err != nil {
		return err
	}
	for i, each := range files {
		if err := create(root, each); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, root.Remove(written.path))
			}
			return err
		}
	}
	return nil
}

func requireAbsent(root *os.Root, files []file) error {
	const maxNamed = 10
	var existing []string
	for _, each := range files {
		if _, err := root.Lstat(each.path); err == nil {
			existing = append(existing, each.path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// Another configuration would clash with the provider's block, and may own the same objects.
	configurations, err := fs.Glob(root.FS(), "*.tf")
	if err != nil {
		return err
	}
	existing = slices.Compact(slices.Sorted(slices.Values(append(existing, configurations...))))
	if len(existing) > maxNamed {
		existing = append(existing[:maxNamed], "and more")
	}
	if len(existing) > 0 {
		return fmt.Errorf("nothing was written, because %s already has %s; choose another -out", root.Name(), strings.Join(existing, ", "))
	}
	return nil
}

func create(root *os.Root, each file) error {
	mode := fs.FileMode(0o644)
	if each.isPrivate {
		mode = 0o600
		if err := root.MkdirAll(path.Dir(each.path), 0o700); err != nil {
			return err
		}
	}
	out, err := root.OpenFile(each.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.Write(each.content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, root.Remove(each.path))
	}
	return nil
}
