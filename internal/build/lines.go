package build

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/solver/errdefs"
)

// This file finds the line of the Dockerfile that a failure is about.

// linesOfError returns the line that the builder names. It names none if it has run the step for another build too.
func linesOfError(err error) []string {
	for _, source := range errdefs.Sources(err) {
		for _, each := range source.GetRanges() {
			return []string{strconv.Itoa(int(each.GetStart().GetLine()))}
		}
	}
	return nil
}

var (
	// stepNumber begins a step's name, as in "[tools 2/3] ".
	stepNumber = regexp.MustCompile(`^\[[^\]]*\] `)
	variable   = regexp.MustCompile(`\$\{[^}]*\}|\$\w+`)
	// punctuation is what a step's name may have lost of its instruction.
	punctuation = regexp.MustCompile(`[\s"'\\]`)
)

// linesOfStep returns the line of each instruction that could give a step its name, which has the variables filled in.
func linesOfStep(dockerfile []byte, name string) (lines []string) {
	parsed, err := parser.Parse(bytes.NewReader(dockerfile))
	if err != nil {
		return nil
	}
	name = punctuation.ReplaceAllString(stepNumber.ReplaceAllString(name, ""), "")
	for _, instruction := range parsed.AST.Children {
		parts := variable.Split(instruction.Original, -1)
		for i, part := range parts {
			parts[i] = regexp.QuoteMeta(punctuation.ReplaceAllString(part, ""))
		}
		if len(instruction.Heredocs) > 0 {
			parts = append(parts, "") // The name ends with the start of the script.
		}
		if matches, _ := regexp.MatchString(`(?i)^`+strings.Join(parts, ".*")+`$`, name); matches { // Invalid UTF-8 matches nothing.
			lines = append(lines, strconv.Itoa(instruction.StartLine))
		}
	}
	return lines
}
