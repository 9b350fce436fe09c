// Package workbench runs a real Terraform or OpenTofu CLI on a build of the
// provider, isolated from the user's own settings. The demo, the benchmarks and
// the tests share it.
package workbench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

const (
	pinnedTerraform = "1.15.5"
	mirrorVersion   = "0.1.0"
	// Source is the provider's source address, as a configuration writes it.
	Source = "terraformproviderfly/fly"
	// BuildKitVariable holds the address of a real BuildKit daemon on this machine, for the tests and benchmarks that need one.
	BuildKitVariable = "FLY_ACC_BUILDKIT"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if _, statErr := os.Stat(filepath.Join(dir, "go.mod")); statErr == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", fmt.Errorf("run this from inside the provider's checkout: %w", os.ErrNotExist)
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}

// FindCLI returns TF_ACC_TERRAFORM_PATH, or terraform or tofu from PATH, or else
// a pinned Terraform that it installs into the checkout's .tools folder.
func FindCLI(ctx context.Context) (string, error) {
	if chosen := os.Getenv("TF_ACC_TERRAFORM_PATH"); chosen != "" {
		return exec.LookPath(chosen)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if found, err := exec.LookPath(name); err == nil {
			return found, nil
		}
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, ".tools", "terraform-"+pinnedTerraform)
	if installed, err := exec.LookPath(filepath.Join(dir, executable("terraform"))); err == nil {
		return installed, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	installer := &releases.ExactVersion{Product: product.Terraform, Version: version.Must(version.NewVersion(pinnedTerraform)), InstallDir: dir}
	installed, err := installer.Install(ctx)
	if err != nil {
		return "", fmt.Errorf("neither terraform nor tofu is on PATH, and downloading Terraform %s failed; install one of them: %w", pinnedTerraform, err)
	}
	return installed, nil
}

// IsOpenTofu reports whether the CLI is OpenTofu, judging by its file name.
func IsOpenTofu(cli string) bool { return strings.HasPrefix(filepath.Base(cli), "tofu") }

// RegistryHost returns the host that a CLI assumes for a source address without one.
func RegistryHost(cli string) string {
	if IsOpenTofu(cli) {
		return "registry.opentofu.org"
	}
	return "registry.terraform.io"
}

// Bench is a CLI, and a filesystem mirror that holds a build of the provider.
type Bench struct {
	CLI string
	// Binary is the provider's executable.
	Binary    string
	cliConfig string
}

// Build compiles the provider into dir. With release it uses the release build's settings.
func Build(ctx context.Context, dir string, release bool) (*Bench, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	cli, err := FindCLI(ctx)
	if err != nil {
		return nil, err
	}
	mirror := filepath.Join(dir, "mirror")
	bench := &Bench{CLI: cli, cliConfig: filepath.Join(dir, "cli.tfrc"), Binary: filepath.Join(
		mirror, RegistryHost(cli), Source, mirrorVersion, runtime.GOOS+"_"+runtime.GOARCH, executable("terraform-provider-fly_v"+mirrorVersion))}

	if err := compile(ctx, root, bench.Binary, release); err != nil {
		return nil, fmt.Errorf("building the provider: %w", err)
	}
	// With only a mirror to install from, the CLI never asks a registry.
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", filepath.ToSlash(mirror))
	return bench, os.WriteFile(bench.cliConfig, []byte(settings), 0o644)
}

// compile builds the provider in the checkout's .tools folder, and copies it to a path.
// Go does not link it again there while it is current, which saves seconds in each test package.
func compile(ctx context.Context, root, target string, release bool) error {
	shared := filepath.Join(root, ".tools", executable("provider"))
	if err := errors.Join(os.MkdirAll(filepath.Dir(shared), 0o755), os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
		return err
	}
	lock := flock.New(shared + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags", "-s -w -X main.version="+mirrorVersion, "-o", shared)
	build.Dir = root
	if release {
		build.Args, build.Env = append(build.Args, "-trimpath"), append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	program, err := os.ReadFile(shared)
	if err != nil {
		return err
	}
	// A child that another test starts meanwhile would hold the file open, and then nobody could run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(target, program, 0o755)
}
