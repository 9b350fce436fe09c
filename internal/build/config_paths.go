package build

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ConfigPaths is what an app's configuration names. As for flyctl, a relative path starts in that file's folder.
type ConfigPaths struct {
	Dockerfile, Ignorefile string
	// Text is the configuration. Terraform does not say which file it has read, so that file is found by its content.
	Text string
}

var (
	configExtensions = []string{".toml", ".json", ".yaml", ".yml"}
	// foldersOfTools hold no app's configuration, and may be large.
	foldersOfTools = []string{gitName, ".terraform", "node_modules"}
)

// withDefaults returns the source with the configuration's paths in the place of those that it lacks.
func (s Source) withDefaults(ctx context.Context) (Source, error) {
	if (s.Dockerfile != "" || s.Config.Dockerfile == "") && (s.Ignorefile != "" || s.Config.Ignorefile == "") {
		return s, nil
	}
	folder, err := s.configFolder(ctx)
	inFolder := func(name string) string {
		if name == "" || filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(folder, name)
	}
	s.Dockerfile, s.Ignorefile = cmp.Or(s.Dockerfile, inFolder(s.Config.Dockerfile)), cmp.Or(s.Ignorefile, inFolder(s.Config.Ignorefile))
	return s, err
}

// configFolder returns the folder that has the configuration, as a path from the context: the context itself, one inside
// it, or the working directory. For a text that no file has, such as a template's result, it is the context.
func (s Source) configFolder(ctx context.Context) (string, error) {
	if s.Config.isIn(s.root()) {
		return "", nil
	}
	var folders []string
	err := fs.WalkDir(os.DirFS(s.root()), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.IsDir() && slices.Contains(foldersOfTools, entry.Name()):
			return fs.SkipDir // The build itself reports a folder that it needs and cannot read.
		case s.Config.isText(filepath.Join(s.root(), path)) && !slices.Contains(folders, filepath.Dir(path)):
			folders = append(folders, filepath.Dir(path))
		}
		return ctx.Err()
	})
	switch {
	case len(folders) > 1:
		return "", fmt.Errorf("the folders %s have the same app configuration, whose paths start in its own folder, so it is not clear "+
			"which is meant; make the files differ, if only by a comment", strings.Join(folders, " and "))
	case len(folders) == 1:
		return folders[0], err
	case s.Config.isIn("."):
		return absolute("."), err
	}
	return "", err
}

func (c ConfigPaths) isIn(folder string) bool {
	entries, _ := os.ReadDir(folder) // One that cannot be read does not have it.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return c.isText(filepath.Join(folder, entry.Name())) })
}

func (c ConfigPaths) isText(path string) bool {
	if !slices.Contains(configExtensions, filepath.Ext(path)) {
		return false
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(c.Text)) {
		return false
	}
	content, err := os.ReadFile(path) //nolint:gosec // G304: the file is in the user's own context.
	return err == nil && string(content) == c.Text
}
