package workbench

import (
	"os"
	"os/exec"
	"path/filepath"
)

// WriteFiles writes the content of each path, which has slashes, into a folder. It makes the folders on the way.
func WriteFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// CopyBusybox copies the busybox on PATH into a folder. If it is a static one, it gives an image a shell without a base image.
func CopyBusybox(dir string) error {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "busybox"), program, 0o755)
}
