// Command demo takes a Dockerfile and a fly.toml to a serving app with a real CLI, against the emulator. It ships a good
// edit, and then a bad one that is rolled back. After each step it asks the emulator what runs, and fails if that is wrong.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

var (
	//go:embed main.tf
	mainTF string
	//go:embed fly.toml
	flyToml string
	//go:embed Dockerfile
	dockerfile string
)

func main() {
	if err := run(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(out io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "fly-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fly, err := emulator.Start(emulator.Options{})
	if err != nil {
		return err
	}
	defer fly.Close()

	fmt.Fprintln(out, "Building the provider. The emulator stands in for Fly.io at", fly.URL())
	built, err := workbench.Build(ctx, dir, false)
	if err != nil {
		return err
	}
	workspace := built.Workspace(filepath.Join(dir, "shop"), workbench.EmulatorEnv(fly))
	workspace.Echo = out
	err = workbench.WriteFiles(workspace.Dir, map[string]string{
		"main.tf": workbench.Requirement + mainTF, "fly.toml": flyToml, "Dockerfile": dockerfile, "index.html": "Open for business\n",
	})
	if err != nil {
		return err
	}
	return story{witness: witness{fly: fly, out: out, digests: map[string]string{}}, workspace: workspace}.tell(ctx)
}
