// Command fly-emulator serves a stand-in for Fly.io, for trying and testing
// Terraform configurations without an account.
//
//	fly-emulator -- terraform test
//
// runs one command against it. Without a command it prints its address and
// serves until it is interrupted.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const usage = `Usage: fly-emulator [flags] [-- command [args...]]

Serves a stand-in for Fly.io's APIs, which forgets everything when it ends.
With a command, runs it with the provider's variables pointing at the emulator
and ends with its exit code. Without one, prints the address and keeps serving.

`

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	os.Exit(run(os.Args[1:], signals, os.Stdout, os.Stderr))
}

// run returns the exit code.
func run(args []string, signals <-chan os.Signal, stdout, stderr io.Writer) int {
	opts := emulator.Options{AutoIssueCertificates: true, DisableLog: true}
	flags := flag.NewFlagSet("fly-emulator", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:0", "`address` to serve on; port 0 picks a free one")
	flags.DurationVar(&opts.Latency, "latency", 0, "time added to each request's round trip")
	flags.DurationVar(&opts.BootTime, "boot-time", emulator.DefaultBootTime, "time that a machine takes to start")
	flags.DurationVar(&opts.PullTime, "pull-time", 0, "time added to each create and update of a machine for pulling its image")
	flags.DurationVar(&opts.AutostopAfter, "autostop-after", 0, "time from its start until a machine with autostop is stopped or suspended; 0 is never")
	flags.BoolVar(&opts.RateLimits, "rate-limits", false, "enforce Fly's documented rate limits")
	flags.StringVar(&opts.BuildKit, "buildkit", "", "`address` of a BuildKit daemon, unix://PATH or tcp://HOST:PORT, that builds in place of the stand-in")
	otherAnswers := flags.Bool("other-answers", false, "wherever Fly's real behaviour is uncertain, use the alternative to the default behaviour")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if *otherAnswers {
		opts.Quirks = emulator.OtherAnswers()
	}

	server, err := emulator.Start(opts)
	if err != nil {
		fmt.Fprintln(stderr, "fly-emulator:", err)
		return 1
	}
	defer server.Close()

	if flags.NArg() > 0 {
		env := environment(os.Environ(), server)
		if err := refuseToEmptyState(flags.Args(), env); err != nil {
			fmt.Fprintln(stderr, "fly-emulator:", err)
			return 1
		}
		fmt.Fprintf(stderr, "Emulating Fly.io at %s until %s ends.\n", server.URL(), flags.Arg(0))
		return runCommand(flags.Args(), env, signals, stdout, stderr)
	}
	fmt.Fprintln(stdout, server.URL())
	<-signals
	return 0
}
