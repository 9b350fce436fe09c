// Command terraform-provider-fly is the Terraform provider for Fly.io.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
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
	if *debugging {
		options = append(options, tf6server.WithManagedDebug())
	}
	fly := provider.New(version)
	err := tf6server.Serve(provider.Address, fly.Server, options...)
	fly.Close()
	if err != nil {
		log.Fatal(err)
	}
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
