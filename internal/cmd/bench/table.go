package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

const header = "| Work | Wall time | Floor | Requests | 429s | Peak memory | Target | Met |\n|---|---|---|---|---|---|---|---|"

// table prints the chosen rows as Markdown. It keeps the first error, after which every step does nothing.
// A missed target is no such error, so the other rows still run.
type table struct {
	out     io.Writer
	chosen  *regexp.Regexp
	printed int
	missed  []string
	err     error
}

func newTable(out io.Writer, pattern string) (*table, error) {
	chosen, err := regexp.Compile("(?i)" + pattern)
	return &table{out: out, chosen: chosen}, err
}

func (t *table) ok(err error) bool {
	t.err = cmp.Or(t.err, err)
	return t.err == nil
}

// wants reports whether any of the rows is to be measured.
func (t *table) wants(works ...string) bool {
	return t.err == nil && slices.ContainsFunc(works, t.chosen.MatchString)
}

// report prints a row, if it is wanted. A floor of zero means that there is none.
func (t *table) report(work string, m measurement, floor time.Duration, target string, met bool) {
	if !t.wants(work) {
		return
	}
	floorText := ""
	if floor > 0 {
		floorText = fmt.Sprintf("%.2f s (%.2f times)", floor.Seconds(), ratio(m.wall, floor))
	}
	verdict := "yes"
	if !met {
		verdict = "no"
		t.missed = append(t.missed, work)
	}
	if t.printed == 0 {
		fmt.Fprintln(t.out, header)
	}
	t.printed++
	fmt.Fprintf(t.out, "| %s | %.2f s | %s | %d | %d | %d MB | %s | %s |\n",
		work, m.wall.Seconds(), floorText, len(m.requests), m.limited(), m.peakMB, target, verdict)
}

// outcome returns nil only if there were rows, and each met its target.
func (t *table) outcome() error {
	switch {
	case t.err != nil:
		return t.err
	case t.printed == 0:
		return errors.New("no row matches -only and -rows")
	case len(t.missed) > 0:
		return fmt.Errorf("%d of %d rows missed their targets:\n  %s", len(t.missed), t.printed, strings.Join(t.missed, "\n  "))
	}
	return nil
}
