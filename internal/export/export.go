// Package export writes a Terraform configuration for what is running at Fly, with the blocks that import it. It only reads from Fly.
package export

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Options say what to export, and where.
type Options struct {
	// Org is the organization's slug. Default: that of the first of Apps, or else the token's.
	Org string
	// Apps names the only apps to export. Default: all, and the organization's databases and buckets.
	Apps []string
	Dir  string
	// Progress gets a line for each part that has been read.
	Progress io.Writer
}

// Run reads the organization and writes its files. A part that cannot be read is in the report, and the rest is written.
// If any of the files exists, none is written.
func Run(ctx context.Context, client *fly.Client, options Options) (Report, error) {
	r := &reader{client: client, progress: options.Progress}
	org, err := r.readOrganization(ctx, options.Org, options.Apps)
	if err != nil {
		return Report{}, err
	}
	if err := ctx.Err(); err != nil {
		return Report{}, fmt.Errorf("nothing was written: %w", err)
	}
	m := newModule(org.slug)
	m.report.Dir, m.report.Failures = options.Dir, r.sortedFailures()
	for _, app := range org.apps {
		m.addApp(app) //nolint:contextcheck // It makes no request, and only converts values.
	}
	m.addServices(org)
	if len(options.Apps) > 0 {
		m.leaveOut("Managed Postgres, Redis and buckets belong to the organization. Export without -app to get them.")
	}
	if m.report.Resources == 0 {
		return m.report, nil
	}
	return m.report, writeFiles(options.Dir, m.finish())
}

// printLine writes a line without the characters by which a name could steer a terminal.
func printLine(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
}
