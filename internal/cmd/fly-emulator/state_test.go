package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

func TestAccStateThatHasResourcesIsNotEmptied(t *testing.T) {
	if os.Getenv("TF_ACC") == "" {
		t.Skip("needs a real CLI; set TF_ACC=1, or run make test")
	}
	bench, err := workbench.Build(t.Context(), t.TempDir(), false)
	if err != nil {
		t.Fatal(err)
	}
	workspace := bench.Workspace(t.TempDir(), nil)
	for _, entry := range workspace.Env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	if err := workspace.Write("main.tf", workbench.Requirement+`resource "fly_app" "shop" { name = "shop" }`); err != nil {
		t.Fatal(err)
	}
	want := func(code int, text string, args ...string) {
		t.Helper()
		var stdout, stderr bytes.Buffer
		got := run(append([]string{"--", bench.CLI, "-chdir=" + workspace.Dir}, args...), nil, &stdout, &stderr)
		if output := stdout.String() + stderr.String(); got != code || !strings.Contains(output, text) {
			t.Fatalf("%q ended with %d, want %d and %q:\n%s", args, got, code, text, output)
		}
	}
	want(0, "initialized", "init")
	want(0, "1 added", "apply", "-auto-approve")

	// To each later emulator, that state is as foreign as a real one.
	want(1, "would drop them all", "apply", "-refresh-only", "-auto-approve")
	want(1, "would drop them all", "destroy", "-auto-approve")
	want(0, "1 to add", "plan")
	state, err := os.ReadFile(filepath.Join(workspace.Dir, "terraform.tfstate"))
	if err != nil || !bytes.Contains(state, []byte("fly_app")) {
		t.Errorf("got the state %s and the error %v, want the app", state, err)
	}
}
