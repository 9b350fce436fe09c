// Command fly-export writes a Terraform configuration for what is running at Fly.io, with the blocks that import it.
//
//	fly-export -org acme -out infra
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/export"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const usage = `Usage: fly-export [-org SLUG] [-app NAME]... [-out DIR]

Writes a Terraform configuration for what is running at Fly.io, with the blocks
that import it. It only reads from Fly, and never overwrites a file. It takes its
token from FLY_API_TOKEN or FLY_ACCESS_TOKEN, and a read-only one is enough.

`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// run returns the exit code: 1 if anything has failed, and 2 for bad arguments.
func run(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	setting := func(name string) string { return strings.TrimSpace(getenv(name)) }
	options := export.Options{Progress: stderr}
	flags := flag.NewFlagSet("fly-export", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&options.Org, "org", setting("FLY_ORG"), "the organization's `slug`; without it, FLY_ORG or else the token's")
	flags.StringVar(&options.Dir, "out", ".", "the `folder` to write to, which is made if need be")
	const appUsage = "export only the app of this `name`; may be repeated (default: all, with Postgres, Redis and buckets)"
	flags.Func("app", appUsage, func(name string) error {
		if name == "" {
			return errors.New("it needs an app's name")
		}
		options.Apps = append(options.Apps, name)
		return nil
	})
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "fly-export: %q is no flag; name an app with -app\n", flags.Arg(0))
		return 2
	}

	client, err := newClient(setting)
	if err != nil {
		fmt.Fprintln(stderr, "fly-export:", err)
		return 1
	}
	defer client.Close()
	report, err := export.Run(ctx, client, options)
	if err != nil {
		fmt.Fprintln(stderr, "fly-export:", err)
		return 1
	}
	report.Print(stdout)
	if len(report.Failures) > 0 {
		return 1
	}
	return 0
}

// newClient reads the variables that the provider does.
func newClient(setting func(string) string) (_ *fly.Client, err error) {
	options := fly.Options{UserAgent: "fly-export", MaxRetries: fly.DefaultMaxRetries, Timing: fly.DefaultTiming()}
	token := cmp.Or(setting("FLY_API_TOKEN"), setting("FLY_ACCESS_TOKEN"))
	if token == "" {
		return nil, errors.New("there is no token; make one with `fly tokens create readonly`, and set it as FLY_API_TOKEN")
	}
	if options.Token, err = fly.ParseToken(token); err != nil {
		return nil, fmt.Errorf("the token: %w", err)
	}
	if options.Endpoint, err = fly.ParseEndpoint(cmp.Or(setting("FLY_HTTP_ENDPOINT"), fly.PublicEndpoint)); err != nil {
		return nil, fmt.Errorf("FLY_HTTP_ENDPOINT: %w", err)
	}
	options.GraphQLEndpoint, err = fly.ParseGraphQLEndpoint(cmp.Or(setting("FLY_GRAPHQL_ENDPOINT"), fly.PublicGraphQLEndpoint))
	if err != nil {
		return nil, fmt.Errorf("FLY_GRAPHQL_ENDPOINT: %w", err)
	}
	return fly.New(options), nil
}
