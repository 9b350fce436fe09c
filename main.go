// Command terraform-provider-fly is the Terraform provider for Fly.io.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

//go:generate go tool tfplugindocs generate --provider-name fly --rendered-provider-name Fly.io

// version is stamped by the release build.
var version = "dev"

// A large plan is mostly short-lived garbage in the framework, and the live heap is small.
const gcPercent = 400

func main() {
	debugging := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *showVersion {
		fmt.Println(version)
		return
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}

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
