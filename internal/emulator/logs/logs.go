// Package logs holds what an emulated app's machines have written, and pages through it as Fly's logs API does.
package logs

import (
	"slices"
	"strconv"
	"time"
)

const (
	pageSize = 100
	// maxLines bounds an app's lines, so that a crash loop does not fill the memory.
	maxLines = 20000
)

// The writers of a line.
const (
	// App is the program itself, or Fly's init inside the machine.
	App = "app"
	// Runner is the host.
	Runner = "runner"
)

// Line is one line of a machine.
type Line struct {
	MachineID, Region, Writer, Message string
	// Written is when the machine wrote it, and Arrives is when the API first has it.
	Written, Arrives time.Time
}

// Store holds an app's lines. Its zero value is empty.
type Store struct{ lines []Line }

// Add appends a line. It dates the line after the one before it, since a time is also a cursor.
func (s *Store) Add(line Line) {
	if last := len(s.lines) - 1; last >= 0 && !line.Written.After(s.lines[last].Written) {
		line.Written = s.lines[last].Written.Add(time.Nanosecond)
	}
	s.lines = append(s.lines[max(0, len(s.lines)+1-maxLines):], line)
}

// Query selects lines. An empty field selects all.
type Query struct {
	MachineID, Region string
	// Token is in nanoseconds since the epoch. Without it, the page holds the newest lines.
	Token int64
}

// Page is the body of a reply.
type Page struct {
	Data []entry `json:"data"`
	Meta struct {
		NextToken string `json:"next_token"`
	} `json:"meta"`
}

type entry struct {
	ID         string `json:"id"`
	Attributes struct {
		Timestamp string `json:"timestamp"`
		Message   string `json:"message"`
		Level     string `json:"level"`
		Instance  string `json:"instance"`
		Region    string `json:"region"`
		Meta      struct {
			Event struct {
				Provider string `json:"provider"`
			} `json:"event"`
		} `json:"meta"`
	} `json:"attributes"`
}

// Page returns the lines of a query that have arrived by now.
func (s *Store) Page(query Query, now time.Time) Page {
	lines := slices.DeleteFunc(slices.Clone(s.lines), func(line Line) bool {
		return line.Arrives.After(now) || line.Written.UnixNano() <= query.Token ||
			query.MachineID != "" && line.MachineID != query.MachineID || query.Region != "" && line.Region != query.Region
	})
	if query.Token == 0 {
		lines = lines[max(0, len(lines)-pageSize):]
	}
	page := Page{Data: []entry{}}
	for _, line := range lines[:min(len(lines), pageSize)] {
		e := entry{ID: strconv.FormatInt(line.Written.UnixNano(), 10)}
		a := &e.Attributes
		a.Timestamp, a.Message, a.Level = line.Written.UTC().Format(time.RFC3339Nano), line.Message, "info"
		a.Instance, a.Region, a.Meta.Event.Provider = line.MachineID, line.Region, line.Writer
		page.Data, page.Meta.NextToken = append(page.Data, e), e.ID
	}
	return page
}
