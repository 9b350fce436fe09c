package fly

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// LogLine is one line of a machine's output, or of what Fly says about the machine.
type LogLine struct {
	Time    time.Time `json:"timestamp"`
	Message string    `json:"message"`
	// MachineID is that of the machine that the line is from.
	MachineID string `json:"instance"`
}

// ListLogs returns one page of a machine's lines, oldest first: those that follow a time or, if that is zero, the newest.
func (c *Client) ListLogs(ctx context.Context, app, id string, after time.Time) ([]LogLine, error) {
	var page struct {
		Data []struct {
			Attributes LogLine `json:"attributes"`
		} `json:"data"`
	}
	// A region is not sent, because it would hide the machines of every other.
	query := url.Values{"instance": {id}}
	if !after.IsZero() {
		query.Set("next_token", strconv.FormatInt(after.UnixNano(), 10))
	}
	err := c.do(ctx, call{api: c.logsAPI, method: http.MethodGet, route: "/apps/%s/logs", args: []string{app}, query: query, read: into(&page)})
	lines := make([]LogLine, len(page.Data))
	for i, entry := range page.Data {
		lines[i] = entry.Attributes
	}
	return lines, err
}
