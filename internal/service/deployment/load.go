package deployment

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

const (
	maxReferredBytes = 4 << 20
	// notKnownYet stands for a value that the plan does not know, and so differs from every real one.
	notKnownYet = "(known after apply)"

	invalidConfig = "Invalid app configuration"
)

var envLimit = field.Limit{Megabytes: 2, Entries: 5000, Advice: "put large values in files or in the image"}

func textOf(value types.String) string {
	if value.IsUnknown() {
		return notKnownYet
	}
	return value.ValueString()
}

// canLoad reports whether the file is known, so that its process groups are.
func (m model) canLoad() bool {
	return !m.Config.IsUnknown() && !m.ConfigFormat.IsUnknown() && !m.BaseDir.IsUnknown()
}

// load reads the configuration, and the files that it refers to.
func (m model) load(diags *diag.Diagnostics) appconfig.App {
	env := map[string]string{}
	for name, value := range m.Env.Elements() {
		if text, ok := value.(types.String); ok && !text.IsNull() {
			env[name] = textOf(text)
		}
	}
	if m.Env.IsUnknown() {
		env[notKnownYet] = notKnownYet
	}
	files := referredFiles{baseDir: m.BaseDir.ValueString(), contents: map[string][]byte{}}
	app, err := appconfig.Load(appconfig.Source{
		Text: m.Config.ValueString(), Format: appconfig.Format(m.ConfigFormat.ValueString()), ReadFile: files.read,
		App: m.App.ValueString(), PrimaryRegion: textOf(m.PrimaryRegion), Env: env,
	})
	if err != nil {
		diags.AddAttributeError(path.Root("config"), invalidConfig, framework.Explain(err, m.loadNotes()...))
	}
	return app
}

// loadNotes names the likely cause of a file that cannot be parsed.
func (m model) loadNotes() []string {
	switch text := m.Config.ValueString(); {
	case filepath.Ext(text) == ".toml" || filepath.Ext(text) == ".json" || filepath.Ext(text) == ".yaml":
		return []string{fmt.Sprintf("config takes the file's text, not its path. Write config = file(%q).", text)}
	case m.ConfigFormat.IsNull() && !appconfig.IsWellFormed(text, appconfig.TOML):
		return []string{`If the text is JSON or YAML, set config_format = "json" or "yaml".`}
	}
	return nil
}

// referredFiles reads each file once, within one limit for all.
type referredFiles struct {
	baseDir  string
	contents map[string][]byte
	size     int64
}

func (f *referredFiles) read(name string) ([]byte, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.baseDir, name)
	}
	if content, ok := f.contents[name]; ok {
		return content, nil
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; a relative path starts in base_dir, or else in Terraform's working directory", err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case f.size+info.Size() > maxReferredBytes:
		return nil, fmt.Errorf("with %s, the files hold more than the provider's limit of 4 MB; put large files in the image", name)
	}
	content, err := os.ReadFile(name) //nolint:gosec // The user's own configuration names the file.
	if err == nil {
		f.contents[name], f.size = content, f.size+info.Size()
	}
	return content, err
}
