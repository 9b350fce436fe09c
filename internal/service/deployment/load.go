package deployment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

const (
	maxReferredBytes = 4 << 20
	// notKnownYet stands for a value that the plan does not know, and so differs from every real one.
	notKnownYet = "(known after apply)"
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

// load reads the configuration, and the files that it refers to. prior is the state, which is zero for a create.
func (m model) load(prior model, diags *diag.Diagnostics) appconfig.App {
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
	read := files.read
	if m.hasRecoveredConfig() && m.ignoresConfig(prior) {
		// The paths are those of whoever deployed the app, and the machines keep the files that they have.
		read = func(string) ([]byte, error) { return []byte("unused"), nil }
	}
	app, err := appconfig.Load(appconfig.Source{
		Text: m.text(), Format: m.format(), ReadFile: read,
		App: m.App.ValueString(), PrimaryRegion: textOf(m.PrimaryRegion), Env: env, IsDeployed: m.text() == prior.text(),
	})
	if err != nil {
		service.RefuseConfig(diags, err, m.Config, m.ConfigFormat)
	}
	return app
}

// referredFiles reads each file once, within one limit for all. Its errors do not quote a path, which is a value of the configuration.
type referredFiles struct {
	baseDir  string
	contents map[string][]byte
	size     int
}

func (f *referredFiles) read(name string) ([]byte, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.baseDir, name)
	}
	if content, ok := f.contents[name]; ok {
		return content, nil
	}
	content, err := readAtMost(name, maxReferredBytes-f.size+1)
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; a relative path starts in base_dir, or else in Terraform's working directory", withPath.Err)
	}
	if err != nil {
		return nil, err
	}
	// A file that is refused counts too, so that naming it many times does not read it many times.
	f.size += len(content)
	if f.size > maxReferredBytes {
		return nil, errors.New("with it, the files hold more than the provider's limit of 4 MB; put large files in the image")
	}
	f.contents[name] = content
	return content, nil
}

func readAtMost(name string, limit int) ([]byte, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	// Opening a named pipe would wait for a writer.
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(name) //nolint:gosec // The user's own configuration names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}
