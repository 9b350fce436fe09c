package build

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"github.com/moby/patternmatcher"
	"github.com/tonistiigi/fsutil"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The limits of a context, without what is ignored.
const (
	MaxContextGB    = 4
	MaxContextFiles = 250000
)

// gitName is the folder, or the file, in which Git keeps a checkout's own data. It differs between two checkouts of one commit.
const gitName = ".git"

const maxFoldersNamed = 5

// walker lists what BuildKit would see of a context, in the order in which BuildKit wants it.
type walker struct {
	root    string
	rules   ignoreRules
	withGit bool
	entries []*entry
	// usage holds what each folder at the top of the context holds. The limits count neither Git's data nor folders.
	usage map[string]usage
	total usage
}

type usage struct{ files, bytes int64 }

// walk adds the entries inside a folder.
func (w *walker) walk(ctx context.Context, folder string, parent patternmatcher.MatchInfo, isInGit bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	children, err := os.ReadDir(filepath.Join(w.root, folder))
	if err != nil {
		return err
	}
	for _, child := range children {
		path, isGits := filepath.Join(folder, child.Name()), isInGit || child.Name() == gitName
		isSpecial := child.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		// Git's data is no configuration, and a branch may have any name.
		isTerraforms := !isGits && hasTerraformsName(child.Name(), child.IsDir()) && !w.rules.bringsBackByName(path)
		if isSpecial || isTerraforms || isGits && !w.withGit {
			continue
		}
		isIgnored, matched, err := w.rules.all.MatchesUsingParentResults(path, parent)
		switch {
		case err != nil:
			return fmt.Errorf("the ignore file has an invalid rule: %w", err)
		case child.IsDir():
			err = w.addFolder(ctx, path, matched, isIgnored, isGits)
		case !isIgnored:
			err = w.add(path, isGits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFolder adds a folder and what it holds. One that is ignored is added only if something in it is brought back.
func (w *walker) addFolder(ctx context.Context, path string, matched patternmatcher.MatchInfo, isIgnored, isGits bool) error {
	if isIgnored && !w.rules.mayBringBackInside(path) {
		return nil
	}
	if err := w.add(path, isGits); err != nil {
		return err
	}
	count := len(w.entries)
	err := w.walk(ctx, path, matched, isGits)
	if isIgnored && len(w.entries) == count {
		w.entries = w.entries[:count-1]
		if os.IsPermission(err) {
			return nil // As for Docker, an ignored folder need not be readable.
		}
	}
	return err
}

func (w *walker) add(path string, isGits bool) error {
	stat, err := fsutil.Stat(filepath.Join(w.root, path))
	if err != nil {
		return err
	}
	stat.Path = path
	w.entries = append(w.entries, &entry{stat: stat, isGits: isGits})
	if isGits || stat.IsDir() {
		return nil
	}
	top, _, _ := strings.Cut(path, string(filepath.Separator))
	w.usage[top] = usage{w.usage[top].files + 1, w.usage[top].bytes + stat.Size}
	w.total = usage{w.total.files + 1, w.total.bytes + stat.Size}
	if w.total.files > MaxContextFiles {
		return w.overLimit(fmt.Sprintf("more than %d files", MaxContextFiles), func(u usage) int64 { return u.files })
	}
	return nil
}

func (w *walker) requireSmallEnough() error {
	if w.total.bytes <= MaxContextGB*units.GB {
		return nil
	}
	problem := fmt.Sprintf("%s, more than %d GB", units.HumanSize(float64(w.total.bytes)), MaxContextGB)
	return w.overLimit(problem, func(u usage) int64 { return u.bytes })
}

func (w *walker) overLimit(problem string, measure func(usage) int64) error {
	names := slices.SortedFunc(maps.Keys(w.usage), func(a, b string) int {
		return cmp.Or(cmp.Compare(measure(w.usage[b]), measure(w.usage[a])), cmp.Compare(a, b))
	})
	var largest []string
	for _, name := range names[:min(len(names), maxFoldersNamed)] {
		used := w.usage[name]
		largest = append(largest, fmt.Sprintf("%s (%s in %s)", name, units.HumanSize(float64(used.bytes)), fly.Count(int(used.files), "file")))
	}
	return fmt.Errorf("the context has %s, which is the provider's limit. Its largest parts are %s. "+
		"List in .dockerignore what the image does not need", problem, strings.Join(largest, ", "))
}
