package legacy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
)

// release is a version of an older provider. Its folder in testdata has a
// configuration, and state in the shape that it wrote.
type release struct {
	name, version string
	// providerArguments may name $HOST, the emulator's bare host and port.
	providerArguments string
}

var (
	flyApps20 = release{"fly-apps", "0.0.20", "useinternaltunnel = true\ninternaltunnelorg = \"personal\"\ninternaltunnelregion = \"lhr\""}
	flyApps23 = release{"fly-apps", "0.0.23", "fly_api_token = \"old-token\"\nfly_http_endpoint = \"$HOST\""}
	fork      = release{"andrewbaxter", "0.1.18", ""}
	releases  = []release{flyApps20, flyApps23, fork}
)

func (r release) folder() string  { return r.name + "-" + r.version }
func (r release) source() string  { return r.name + "/fly" }
func (r release) address() string { return "registry.terraform.io/" + r.source() }

func forEachRelease(t *testing.T, test func(t *testing.T, old release)) {
	t.Parallel()
	for _, old := range sample.Of(t, releases) {
		t.Run(old.folder(), func(t *testing.T) {
			t.Parallel()
			test(t, old)
		})
	}
}

func fixture(t testing.TB, folder, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

const stateName = "terraform.tfstate"

type stateFile struct {
	Outputs map[string]struct {
		Value map[string]string `json:"value"`
	} `json:"outputs"`
	Resources []storedResource `json:"resources"`
}

type storedResource struct {
	Mode      string `json:"mode"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Instances []struct {
		SchemaVersion int64           `json:"schema_version"`
		Attributes    json.RawMessage `json:"attributes"`
	} `json:"instances"`
}

func (r storedResource) address() string {
	if r.Mode == "data" {
		return "data." + r.Type + "." + r.Name
	}
	return r.Type + "." + r.Name
}

func (r storedResource) attributes() []byte { return r.Instances[0].Attributes }

func parseState(t testing.TB, text string) (state stateFile) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &state); err != nil {
		t.Fatal(err)
	}
	return state
}

func (s stateFile) managed() (resources []storedResource) {
	for _, resource := range s.Resources {
		if resource.Mode == "managed" {
			resources = append(resources, resource)
		}
	}
	return resources
}

// text gives a string attribute, or "".
func (s stateFile) text(address, name string) (text string) {
	for _, resource := range s.Resources {
		var attributes map[string]json.RawMessage
		if resource.address() == address && json.Unmarshal(resource.attributes(), &attributes) == nil {
			_ = json.Unmarshal(attributes[name], &text)
		}
	}
	return text
}

// openInProcess gives a workspace with the release's state, and its configuration.
func (r release) openInProcess(t *testing.T, env *acctest.Env) (*acctest.InProcess, string) {
	t.Helper()
	workspace, config := env.InProcess(), fixture(t, r.folder(), "resources.tf")
	for _, resource := range parseState(t, fixture(t, r.folder(), stateName)).managed() {
		env.Must(workspace.Open(t.Context(), config, resource.address(), 0, resource.attributes()))
	}
	return workspace, config
}
