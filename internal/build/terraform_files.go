package build

import (
	"archive/zip"
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Terraform's own files usually lie in the context. They hold secrets, and they change with every run.

// terraformFolders and terraformFiles hold the patterns of what Terraform, OpenTofu and their wrappers read or write.
var (
	terraformFolders = []string{".terraform*", ".terragrunt-cache", "terraform.d", "*.tfstate.d"}
	terraformFiles   = []string{
		".terraform*", "terraform.rc", ".tofurc", "*.tfrc", "*.tfrc.json", "terragrunt.hcl",
		"*.tfstate*", "*.tfvars*", "*.tfplan", "*.tfbackend",
		"*.tf", "*.tf.json", "*.tofu", "*.tofu.json",
		"*.tftest.hcl", "*.tftest.json", "*.tofutest.hcl", "*.tofutest.json", "*.tfmock.hcl", "*.tfquery.hcl",
	}
)

// backupSuffix matches what editors, merges and people add to the name of a copy.
var backupSuffix = regexp.MustCompile(`(~|\.(bak|backup|old|orig|sw[op]))+$`)

func hasTerraformsName(name string, isFolder bool) bool {
	name = strings.ToLower(name)
	// Nearly every name fails this, which is much faster than the patterns.
	if !strings.Contains(name, ".t") && !strings.HasPrefix(name, "terra") {
		return false
	}
	patterns := terraformFiles
	if isFolder {
		patterns = terraformFolders
	}
	name = backupSuffix.ReplaceAllString(name, "")
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matchesName(pattern, name) })
}

// terraformJSON matches the start of a state, also with its keys sorted, of what `terraform show -json` prints,
// of a plan that was saved from a remote run, and of what OpenTofu has encrypted.
var terraformJSON = regexp.MustCompile(`^\s*\{\s*(` +
	`"(format_)?version":\s*[\d."]+,\s*"terraform_version":|` +
	`("check_results":\s*null,\s*)?"lineage":\s*"[\w-]*",\s*"outputs":|` +
	`"remote_plan_format":|` +
	`("serial":\d+,"lineage":"[\w-]*",)?"meta":\{"key_provider\.)`)

// hasTerraformsContent reports whether a file is a state or a saved plan, which can have any name. head is its start.
func hasTerraformsContent(head []byte, file io.ReaderAt, size int64) bool {
	if !bytes.HasPrefix(head, []byte("PK\x03\x04")) {
		// Windows PowerShell writes a command's output in UTF-16.
		text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), head)
		return terraformJSON.Match(text)
	}
	archive, err := zip.NewReader(file, size)
	return err == nil && slices.ContainsFunc(archive.File, func(entry *zip.File) bool { return entry.Name == "tfplan" })
}
