package acctest

import (
	"os"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

// Dockerfile copies its whole context, and needs no base image.
const Dockerfile = "FROM scratch\nCOPY . /app\n"

// Files holds the content of each path.
type Files = map[string]string

// WriteFiles writes files into a folder.
func WriteFiles(t testing.TB, dir string, files Files) {
	t.Helper()
	if err := workbench.WriteFiles(dir, files); err != nil {
		t.Fatal(err)
	}
}

// Folder returns a new folder that holds some files.
func Folder(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	WriteFiles(t, dir, files)
	return dir
}

// RealBuildKit returns the address of a real daemon, and skips the test if there is none.
func RealBuildKit(t testing.TB) string {
	t.Helper()
	address := os.Getenv(workbench.BuildKitVariable)
	if address == "" {
		t.Skip("needs a BuildKit daemon; run it under .ci/with-buildkit")
	}
	return address
}
