// Command probe-live asks Fly.io the questions on which the emulator had to guess, and says what to change.
//
// It exits with 0 if every answer is one that the provider is tested with, with 1 if one is not, an
// experiment has failed or something is left, and with 2 if it cannot start.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/probes"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// readingTime is how long the user has to stop a run on the real Fly.io before it creates anything.
const readingTime = 10 * time.Second

func main() {
	// The signals stay caught until the end, so that a second Ctrl-C does not stop the cleanup.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Ctrl-C also ends a program such as tee that reads the output.
	signal.Ignore(syscall.SIGPIPE)
	code := run(ctx, os.Args[1:], os.Getenv, os.Stdout)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, getenv func(string) string, out io.Writer) int {
	var printing sync.Mutex
	options := probes.Options{Prefix: live.Prefix + strings.ToLower(rand.Text()[:8]) + "-", Settle: 30 * time.Second, Finished: func(series string) {
		printing.Lock()
		defer printing.Unlock()
		fmt.Fprintf(out, "Finished with the series %q.\n", series)
	}}
	flags := flag.NewFlagSet("probe-live", flag.ContinueOnError)
	flags.SetOutput(out)
	flags.BoolVar(&options.Billed, "billed", false, "also create Postgres clusters, a Redis database, a bucket, a builder and egress addresses")
	flags.BoolVar(&options.AcceptTerms, "accept-terms", false, "agree to the terms of Upstash and Tigris for the organization")
	flags.StringVar(&options.Region, "region", "iad", "`code` of the region to create things in")
	parent := flags.String("out", "probe-replies", "`folder` for the replies")
	if flags.Parse(args) != nil {
		return 2
	}
	account, err := live.NewAccount(getenv)
	if err != nil {
		fmt.Fprintln(out, "probe-live:", err)
		return 2
	}
	pause := readingTime
	if account.IsEmulated() {
		pause, options.Settle, options.AcceptTerms = 0, 3*time.Second, true
	}
	announce(out, account, options, pause)
	if err = fly.Sleep(ctx, pause); err == nil {
		err = checkAccess(ctx, account, options.Region)
	}
	if err != nil {
		fmt.Fprintln(out, "Nothing was created:", err)
		return 2
	}

	results, leftErr := probes.Run(ctx, account, options)
	folder, report := filepath.Join(*parent, time.Now().UTC().Format("2006-01-02T15-04-05")), probes.Report(results)
	fmt.Fprint(out, "\n", report, "\n")
	if err = probes.WriteReplies(folder, results); err == nil {
		err = os.WriteFile(filepath.Join(folder, "report.txt"), []byte(report), 0o600)
	}
	if err == nil {
		fmt.Fprintf(out, "The report and the replies, without tokens and secrets, are in %s, ready to attach to a bug report.\n", folder)
	}
	if leftErr != nil {
		leftErr = fmt.Errorf("something named %s* may be left, and billed; run make sweep: %w", options.Prefix, leftErr)
	}
	if ctx.Err() != nil {
		err = errors.Join(err, errors.New("the run was interrupted, so the report is incomplete"))
	}
	if err = errors.Join(err, leftErr); err != nil {
		fmt.Fprintln(out, "probe-live:", err)
	}
	if err != nil || slices.ContainsFunc(results, func(result probes.Result) bool { return result.Failure != "" || result.IsUntested() }) {
		return 1
	}
	return 0
}

func announce(out io.Writer, account *live.Account, options probes.Options, pause time.Duration) {
	fmt.Fprintf(out, "This run creates, at %s in the organization %s and the region %s, and then deletes:\n", account.Machines.Host, account.Org, options.Region)
	fmt.Fprintf(out, "  - 13 apps named %s*, with a tiny image, free addresses, 2 certificates that are never issued, and a deploy token that lasts 5 minutes\n", options.Prefix)
	fmt.Fprintln(out, "  - about 15 machines of the smallest size and two volumes of 1 GB, which Fly bills for a few minutes each")
	if options.Billed {
		fmt.Fprintln(out, "  - up to 2 Postgres clusters on the basic plan, a pay-as-you-go Redis database, a bucket, a pair of egress addresses and a moment of a builder, which Fly bills")
		if options.AcceptTerms {
			fmt.Fprintln(out, "It agrees to the terms of Upstash and Tigris for the organization.")
		}
	}
	if pause > 0 {
		fmt.Fprintf(out, "It starts in %s, and should take about 10 minutes, or longer with Postgres. ", pause)
	}
	fmt.Fprintln(out, "Ctrl-C stops it, and it still deletes what it has created.")
}

// checkAccess makes one error of a token or a region that would fail every experiment.
func checkAccess(ctx context.Context, account *live.Account, region string) error {
	client := account.Client()
	defer client.Close()
	if _, err := client.ListApps(ctx, account.Org); err != nil {
		return err
	}
	all, err := client.ListRegions(ctx)
	if err == nil && !slices.ContainsFunc(all.Regions, func(each fly.Region) bool { return each.Code == region && !each.Deprecated }) {
		return fmt.Errorf("there is no region %q; `fly platform regions` lists them", region)
	}
	return err
}
