// Command terraform-provider-fly is the Terraform provider for Fly.io.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

//go:generate go tool tfplugindocs generate --provider-name fly --rendered-provider-name Fly.io

// version is set by the release build.
var version = "dev"

func main() {
	debugging := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version)
		return
	}
	tuneForLargePlans(*debugging)

	var options []tf6server.ServeOpt
	fly := provider.New(version)
	if *debugging {
		options = append(options, tf6server.WithManagedDebug())
	} else {
		leaveStoppingToTerraform(fly)
	}
	err := tf6server.Serve(provider.Address, fly.Server, options...)
	fly.Close()
	if err != nil {
		log.Fatal(err)
	}
}

// leaveStoppingToTerraform makes the provider last as long as the process that started it, and no longer.
//
// A CI job's timeout sends SIGTERM to Terraform and its providers at once. Terraform takes that for Ctrl-C: it asks the
// provider to stop, and waits to record what was created. So the provider ignores SIGTERM, as the SDK ignores SIGINT.
func leaveStoppingToTerraform(fly *provider.Provider) {
	signal.Ignore(syscall.SIGTERM)
	terraform := os.Getppid()
	go func() {
		// An orphan gets another parent.
		for os.Getppid() == terraform {
			time.Sleep(time.Second)
		}
		// The loss of the connection has cancelled every operation, and they may have leases to release.
		time.Sleep(retry.CleanupGrace)
		fly.Close()
		os.Exit(1)
	}()
}

// tuneForLargePlans makes garbage collection less frequent and turns off the SDK's tracing, unless the
// user has configured them.
func tuneForLargePlans(debugging bool) {
	// Most of a plan's allocations are short-lived ones in the framework, and the live heap is small.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	// By default the SDK logs a trace for every attribute, which the CLI parses and then discards.
	wantsLogs := slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") })
	if !wantsLogs && !debugging {
		_ = os.Setenv("TF_LOG_SDK", "off") // It fails only for a malformed name.
	}
}
