package build

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"
)

const ignoreSuffix = ".dockerignore"

// ignoreRules is an ignore file. It is not safe for concurrent use.
type ignoreRules struct {
	all        *patternmatcher.PatternMatcher
	exceptions []exception
}

// exception is a rule that begins with "!", and so brings files back.
type exception struct {
	// segments holds the parts of its pattern between slashes.
	segments []string
	// own matches what its pattern does, and later what the rules after it ignore.
	own, later *patternmatcher.PatternMatcher
}

func parseIgnoreRules(file textFile) (rules ignoreRules, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s has an invalid rule: %w", file.path, err)
		}
	}()
	patterns, err := ignorefile.ReadAll(bytes.NewReader(file.content))
	if err != nil {
		return rules, err
	}
	if rules.all, err = patternmatcher.New(patterns); err != nil {
		return rules, err
	}
	for i, pattern := range patterns {
		pattern, isException := strings.CutPrefix(pattern, "!")
		if !isException {
			continue
		}
		each := exception{segments: strings.Split(pattern, "/")}
		if each.own, err = patternmatcher.New([]string{pattern}); err != nil {
			return rules, err
		}
		if each.later, err = patternmatcher.New(patterns[i+1:]); err != nil {
			return rules, err
		}
		rules.exceptions = append(rules.exceptions, each)
	}
	return rules, nil
}

// mayBringBackInside reports whether an exception could match anything in a folder that is ignored.
func (r ignoreRules) mayBringBackInside(folder string) bool {
	return slices.ContainsFunc(r.exceptions, func(e exception) bool {
		return e.reachesInto(strings.Split(filepath.ToSlash(folder), "/")) && !matches(e.later, folder)
	})
}

func (e exception) reachesInto(folder []string) bool {
	for i, segment := range e.segments {
		if i == len(folder) || strings.Contains(segment, "**") {
			return true
		}
		if !matchesName(segment, folder[i]) {
			return false
		}
	}
	return false
}

// bringsBackByName reports whether an exception is meant for one of Terraform's files: it spells the file's name
// out, or is a pattern such as *.tf. One for a whole folder, or for *.json, was not written with the state in mind.
func (r ignoreRules) bringsBackByName(file string) bool {
	return slices.ContainsFunc(r.exceptions, func(e exception) bool {
		last := e.segments[len(e.segments)-1]
		isMeant := !strings.ContainsAny(last, "*?[") || hasTerraformsName(last, false)
		return isMeant && matchesName(last, filepath.Base(file)) && matches(e.own, file)
	})
}

func matches(matcher *patternmatcher.PatternMatcher, file string) bool {
	isMatch, _ := matcher.MatchesOrParentMatches(file) // The same patterns have matched without an error as a part of all the rules.
	return isMatch
}

func matchesName(pattern, name string) bool {
	isMatch, _ := path.Match(pattern, name) // A pattern that is invalid matches nothing.
	return isMatch
}
