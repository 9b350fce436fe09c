package export_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// corpusFile is what flyctl's own code made of an app's configuration.
type corpusFile struct {
	Valid        bool                  `json:"valid"`
	GroupErrors  map[string]string     `json:"group_errors"`
	Definition   fly.Object            `json:"definition"`
	DefaultGroup string                `json:"default_group"`
	Groups       map[string]fly.Config `json:"groups"`
}

func (f corpusFile) asFlyctlHasIt() flyctl.Config {
	const openRegion = "iad"
	region := cmp.Or(f.Definition.String("primary_region"), openRegion)
	// Fly creates nothing in these regions.
	if slices.Contains([]string{"den", "mad", "xxx"}, region) {
		region = openRegion
		f.Definition.Set(region, "primary_region")
		for _, config := range f.Groups {
			config.SetEnv("PRIMARY_REGION", region)
		}
	}
	config := flyctl.Config{
		Definition: must(json.Marshal(f.Definition)), DefaultGroup: f.DefaultGroup, PrimaryRegion: region, Groups: map[string]json.RawMessage{},
	}
	for name, group := range f.Groups {
		config.Groups[name] = must(json.Marshal(group))
	}
	return config
}

// seedCorpus deploys each file of the folder fly-toml beside FLY_SPEC_DIR, which the project does not carry. It scales some by hand.
func (s site) seedCorpus() {
	specs := os.Getenv("FLY_SPEC_DIR")
	results, _ := filepath.Glob(filepath.Join(specs, "..", "fly-toml", "*", "*.expected"))
	if specs == "" || len(results) == 0 || testing.Short() {
		s.t.Skip("needs flyctl's results, in a folder fly-toml beside FLY_SPEC_DIR, and is slow")
	}
	count := 0
	for i, path := range results {
		var file corpusFile
		s.Must(json.Unmarshal(must(os.ReadFile(path)), &file))
		if !file.Valid || len(file.GroupErrors) > 0 {
			continue
		}
		app, config := fmt.Sprint("file-", i), file.asFlyctlHasIt()
		must(s.Fly.SeedApp(emulator.App{Name: app}))
		if err := flyctl.Deploy(s.Fly, app, config, flyctl.Options{Image: "nginx:1", PinDigest: i%2 == 0}); err != nil {
			s.t.Logf("Fly refuses %s: %v", filepath.Base(path), err)
			s.Change("DELETE", "/apps/"+app+"?force=true", "")
			continue
		}
		count++
		switch i % 4 {
		case 1:
			s.Must(flyctl.ScaleCount(s.Fly, app, file.DefaultGroup, "lhr", 1))
		case 2:
			if err := flyctl.ScaleMemory(s.Fly, app, file.DefaultGroup, 2048); err != nil {
				s.t.Logf("%s keeps its size: %v", app, err)
			}
		}
	}
	s.t.Logf("deployed %d of %d files", count, len(results))
	s.seedCompany()
}

func TestAccExportAdoptsTheCorpus(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.seedCorpus()
	report := s.wantExportToAdopt(s.CLI().Needs("1.5.0", "1.6.0"))
	// Each file was recovered well enough to be enforced.
	wantNoText(t, report, "fly_deployment.file_")
}

func TestAccQueryAdoptsTheCorpus(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.seedCorpus()
	s.wantQueryToAdopt(s.CLI().Needs("1.14.0", ""))
}
