package released_test

import (
	"os"
	"path/filepath"
	"testing"
)

const (
	configName   = "main.tf"
	stateName    = "terraform.tfstate"
	snapshotName = "fly.json"
)

// fixture is a folder of testdata.
type fixture string

func fixtures(t *testing.T) (all []fixture) {
	t.Helper()
	entries, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		all = append(all, fixture(entry.Name()))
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
