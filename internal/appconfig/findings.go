package appconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These keep a file that is no fly.toml at all from filling the screen.
const (
	maxProblems     = 20
	maxWarnings     = 50
	maxListedGroups = 10
)

// findings collects what is wrong with a file. The file may be sensitive, so a
// problem names keys, and entries by their number, and never quotes a value.
type findings struct {
	problems []string
	warnings []Warning

	// read is what the machines' configs have been made from so far, and made is what they hold.
	read, made size
	isTooLarge bool
}

func (f *findings) refuse(format string, args ...any) {
	if len(f.problems) < maxProblems {
		f.problems = appendOnce(f.problems, fmt.Sprintf(format, args...))
	}
}

func (f *findings) warn(key, format string, args ...any) {
	if len(f.warnings) < maxWarnings {
		f.warnings = appendOnce(f.warnings, Warning{key, fmt.Sprintf(format, args...)})
	}
}

func appendOnce[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (f *findings) err() error {
	var errs []error
	for _, problem := range f.problems {
		errs = append(errs, errors.New(problem))
	}
	return errors.Join(errs...)
}

// entryOf names the item of a list that has an index.
func entryOf(list string, index int) string { return fmt.Sprintf("entry %d of %s", index+1, list) }

// listGroups returns the names of the file's groups, or of the first few, for a message.
func (f *file) listGroups() string {
	names := f.groups()
	if len(names) > maxListedGroups {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListedGroups], ", "), len(names)-maxListedGroups)
	}
	return strings.Join(names, ", ")
}
