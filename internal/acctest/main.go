package acctest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/conformance"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const scratchVariable = "FLY_ACC_SCRATCH"

// Main is the TestMain of a package with acceptance tests. It isolates the tests from the user's own
// CLI settings and Fly variables, and sweeps the account after a live run.
func Main(m *testing.M) int {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "acctest:", err)
		return 1
	}
	return code
}

func run(m *testing.M) (code int, err error) {
	var account *live.Account
	if IsLive() {
		if account, err = live.NewAccount(os.Getenv); err != nil {
			return 0, err
		}
	}
	scratch, err := os.MkdirTemp("", "fly-acctest-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	if err = isolate(scratch); err != nil {
		return 0, err
	}
	if code = m.Run(); account == nil {
		return code, nil
	}
	swept, err := account.Sweep(context.Background(), live.Prefix)
	fmt.Printf("Swept %s: %q\n", fly.Count(len(swept), "leftover"), swept)
	return code, err
}

func isolate(scratch string) error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		ours := strings.HasPrefix(name, "TF_ACC") || strings.HasPrefix(name, "FLY_ACC_") || name == conformance.SpecDirVariable
		if workbench.IsUserSetting(entry) && !ours && (!IsLive() || !strings.HasPrefix(name, "FLY_")) {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	emptyConfig := filepath.Join(scratch, "empty.tfrc")
	err := errors.Join(os.WriteFile(emptyConfig, nil, 0o644), os.Setenv("TF_CLI_CONFIG_FILE", emptyConfig),
		os.Setenv("CHECKPOINT_DISABLE", "1"), os.Setenv(scratchVariable, scratch))
	if err != nil || os.Getenv("TF_ACC") == "" {
		return err
	}
	cli, err := workbench.FindCLI(context.Background())
	return errors.Join(err, os.Setenv("TF_ACC_TERRAFORM_PATH", cli), os.Setenv("TF_ACC_PROVIDER_HOST", workbench.RegistryHost(cli)),
		os.Setenv("TF_ACC_PROVIDER_NAMESPACE", "hashicorp"))
}

// build compiles the provider for the first test that needs its binary.
var build = sync.OnceValues(func() (*workbench.Bench, error) {
	return workbench.Build(context.Background(), os.Getenv(scratchVariable), false)
})
