package released_test

import (
	"os"
	"path/filepath"
	"testing"
)

const (
	configName   = "main.tf"
	beforeName   = "before.tf"
	stateName    = "terraform.tfstate"
	snapshotName = "fly.json"
)

// fixture is a folder of testdata.
type fixture string

// fixtures returns the folders that hold the result of a finished apply.
func fixtures(t *testing.T) []fixture { return fixturesIn(t, "") }

func fixturesIn(t *testing.T, parent string) (all []fixture) {
	t.Helper()
	configs, err := filepath.Glob(filepath.Join("testdata", parent, "*", configName))
	if err != nil || len(configs) == 0 {
		t.Fatalf("found no fixtures in %q: %v", parent, err)
	}
	for _, config := range configs {
		all = append(all, fixture(filepath.Join(parent, filepath.Base(filepath.Dir(config)))))
	}
	return all
}

func (f fixture) path(name string) string { return filepath.Join("testdata", string(f), name) }

func (f fixture) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(f.path(name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}
