package build

import (
	"archive/zip"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Terraform's own files usually lie in the context. They hold secrets, and they change with every run.

// terraformNames holds the patterns of the files and folders that Terraform, OpenTofu and their wrappers read or write.
var terraformNames = []string{
	".terraform*", ".terragrunt-cache", "terraform.rc", "terraform.d", ".tofurc", "*.tfrc", "*.tfrc.json",
	"*.tfstate*", "*.tfvars*", "*.tfplan", "*.tfbackend",
	"*.tf", "*.tf.json", "*.tofu", "*.tofu.json",
	"*.tftest.hcl", "*.tftest.json", "*.tofutest.hcl", "*.tofutest.json", "*.tfmock.hcl", "*.tfquery.hcl",
}

func hasTerraformsName(name string) bool {
	name = strings.ToLower(name)
	// Nearly every name fails this, which is much faster than the patterns.
	mayMatch := strings.Contains(name, ".t") || strings.HasPrefix(name, "terraform.")
	return mayMatch && slices.ContainsFunc(terraformNames, func(pattern string) bool { return matchesName(pattern, name) })
}

// terraformJSON matches the start of a state, of what `terraform show -json` prints,
// of a plan that was saved from a remote run, and of what OpenTofu has encrypted.
var terraformJSON = regexp.MustCompile(`^\s*\{\s*(` +
	`"(format_)?version":\s*[\d."]+,\s*"terraform_version":|` +
	`"remote_plan_format":|` +
	`("serial":\d+,"lineage":"[\w-]*",)?"meta":\{"key_provider\.)`)

// hasTerraformsContent reports whether a file is a state or a saved plan, which can have any name. head is its start.
func hasTerraformsContent(head []byte, file io.ReaderAt, size int64) bool {
	if !bytes.HasPrefix(head, []byte("PK\x03\x04")) {
		return terraformJSON.Match(head)
	}
	archive, err := zip.NewReader(file, size)
	return err == nil && slices.ContainsFunc(archive.File, func(entry *zip.File) bool { return entry.Name == "tfplan" })
}
