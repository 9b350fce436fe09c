// Package build turns a folder with a Dockerfile into an image in Fly's registry. It finds and hashes the
// files of a build, and has BuildKit build them, on Fly's builder or on another daemon. It runs no program.
package build

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// maxTextBytes bounds a Dockerfile and an ignore file.
const maxTextBytes = 1 << 20

// Source says where the files of a build are.
type Source struct {
	// Context is a folder. Empty means the working directory.
	Context string
	// Dockerfile and Ignorefile are empty for the files that Docker would take. A relative path starts in Context.
	Dockerfile, Ignorefile string
	// Config gives the defaults for those two.
	Config ConfigPaths
}

// ErrNoDockerfile marks a source whose Dockerfile does not exist.
var ErrNoDockerfile = errors.New("there is no Dockerfile")

// textFile is a Dockerfile or an ignore file.
type textFile struct {
	path    string
	content []byte
}

func (s Source) root() string { return cmp.Or(s.Context, ".") }

func (s Source) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.root(), name)
}

func (s Source) requireFolder() error {
	info, err := os.Stat(s.root())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the context %s does not exist", absolute(s.root()))
	case err == nil && !info.IsDir():
		return fmt.Errorf("the context %s is not a folder", absolute(s.root()))
	}
	return err
}

func (s Source) readDockerfile() (textFile, error) {
	paths := []string{s.resolve("Dockerfile"), s.resolve("dockerfile")}
	if s.Dockerfile != "" {
		paths = []string{s.resolve(s.Dockerfile)}
	}
	file, err := readFirst(paths)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file, fmt.Errorf("%w at %s", ErrNoDockerfile, absolute(paths[0]))
	case err == nil && len(bytes.TrimSpace(file.content)) == 0:
		return file, fmt.Errorf("%s is empty", file.path)
	}
	return file, err
}

// readIgnorefile returns the zero file if the source names none and has none.
func (s Source) readIgnorefile(dockerfile textFile) (textFile, error) {
	if s.Ignorefile == "" {
		file, err := readFirst([]string{dockerfile.path + ignoreSuffix, s.resolve(ignoreSuffix)})
		if errors.Is(err, fs.ErrNotExist) {
			return textFile{}, nil
		}
		return file, err
	}
	file, err := readText(s.resolve(s.Ignorefile))
	if errors.Is(err, fs.ErrNotExist) {
		return file, fmt.Errorf("there is no ignore file at %s, which build.ignorefile names", absolute(s.resolve(s.Ignorefile)))
	}
	return file, err
}

// readFirst reads the first of some files that exists.
func readFirst(paths []string) (file textFile, err error) {
	for _, path := range paths {
		if file, err = readText(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return file, err
}

func readText(path string) (textFile, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return textFile{}, err
	case !info.Mode().IsRegular():
		return textFile{}, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxTextBytes:
		return textFile{}, fmt.Errorf("%s is larger than the provider's limit of 1 MB", path)
	}
	content, err := os.ReadFile(path) //nolint:gosec // G304: the user's own configuration names the file.
	// An ignore file in UTF-16 would otherwise ignore nothing, and put the files that it names into the image.
	if bytes.IndexByte(content, 0) >= 0 {
		return textFile{}, fmt.Errorf("%s is not UTF-8 text; save it with the encoding UTF-8", path)
	}
	// So would one whose lines end in CR alone.
	if text := bytes.TrimSpace(content); bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) {
		return textFile{}, fmt.Errorf("%s ends its lines with CR; save it with LF or CRLF", path)
	}
	return textFile{path: path, content: content}, err
}

// absolute returns a path in the form that is clearest in an error.
func absolute(path string) string {
	full, _ := filepath.Abs(path) // Without a working directory, the path stays as it is.
	return cmp.Or(full, path)
}
