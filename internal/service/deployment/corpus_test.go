package deployment_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// unsupported holds the reasons for which a plan refuses a file that flyctl can deploy.
var unsupported = []string{
	"build.compose is not supported",
	"which flyctl uploads to a new bucket",
}

// refusedByFly holds the reasons for which a plan refuses a file that flyctl accepts, and that
// fails only when Fly sees its machines. The test confirms each of them on the emulator.
var refusedByFly = []string{
	"Fly allows a machine one volume",
	"a second machine cannot have the same volume",
	"Fly would refuse this deploy",
}

// corpusFile is an app's configuration, with what flyctl's own code made of it.
type corpusFile struct {
	Valid        bool                  `json:"valid"`
	GroupErrors  map[string]string     `json:"group_errors"`
	Definition   fly.Object            `json:"definition"`
	DefaultGroup string                `json:"default_group"`
	Groups       map[string]fly.Config `json:"groups"`

	// config is a fly_deployment of the file, and region is where flyctl puts its machines.
	config, region string
}

// closedRegions holds the regions that some files name, and in which Fly creates nothing.
var closedRegions = []string{"den", "mad", "xxx"}

const openRegion = "iad"

func readCorpusFile(t *testing.T, base string) (file corpusFile) {
	if text, err := os.ReadFile(base + ".expected"); err != nil || json.Unmarshal(text, &file) != nil {
		t.Fatalf("cannot read flyctl's result for %s: %v", base, err)
	}
	named, override := file.Definition.String("primary_region"), ""
	file.region = cmp.Or(named, openRegion)
	if slices.Contains(closedRegions, named) {
		// Both sides get another region, as with fly deploy --primary-region.
		file.region, override = openRegion, fmt.Sprintf("primary_region = %q", openRegion)
		file.Definition.Set(openRegion, "primary_region")
		for _, config := range file.Groups {
			config.SetEnv("PRIMARY_REGION", openRegion)
		}
	}
	for _, format := range []string{"toml", "json", "yaml"} {
		if text, err := os.ReadFile(base + "." + format); err == nil {
			// HCL must not take any of the text for a template.
			literal := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(string(text))
			file.config = deployment(literal, v1, override, fmt.Sprintf("config_format = %q", format), fmt.Sprintf("base_dir = %q", base+".files"))
			return file
		}
	}
	t.Fatalf("%s has no input", base)
	return file
}

func (f corpusFile) flyDeploy(s *site) error {
	definition, err := json.Marshal(f.Definition)
	s.Must(err)
	config := flyctl.Config{Definition: definition, DefaultGroup: f.DefaultGroup, PrimaryRegion: f.region, Groups: map[string]json.RawMessage{}}
	for name, group := range f.Groups {
		config.Groups[name], err = json.Marshal(group)
		s.Must(err)
	}
	return flyctl.Deploy(s.Fly, s.App, config, flyctl.Options{Image: v1})
}

// TestCorpus reads the folder fly-toml beside FLY_SPEC_DIR, which the project does not carry.
func TestCorpus(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow under the race detector, and starts nothing at once that other tests do not")
	}
	t.Parallel()
	specs := os.Getenv("FLY_SPEC_DIR")
	results, _ := filepath.Glob(filepath.Join(specs, "..", "fly-toml", "*", "*.expected"))
	if specs == "" || len(results) == 0 {
		t.Skip("needs flyctl's results, in a folder fly-toml beside FLY_SPEC_DIR")
	}
	for _, path := range results {
		base := strings.TrimSuffix(path, ".expected")
		t.Run(filepath.Base(filepath.Dir(base))+"/"+filepath.Base(base), func(t *testing.T) {
			file := readCorpusFile(t, base)
			acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
				options.BootTime = time.Millisecond
				ours, theirs := newSite(t, options), newSite(t, options)
				if !file.Valid || len(file.GroupErrors) > 0 {
					ours.tf.MustRefuse(file.config, "Invalid app configuration")
					t.Log("both refuse it")
				} else if _, err := ours.tf.Plan(t.Context(), ours.Config(file.config)); err != nil {
					file.wantGoodReason(theirs, err)
				} else {
					ours.tf.Must(file.config)
					file.wantQuietImport(theirs)
					t.Log("it applies and imports")
				}
			})
		})
	}
}

func (f corpusFile) wantGoodReason(s *site, refusal error) {
	isGiven := func(reason string) bool {
		return strings.Contains(strings.ToLower(refusal.Error()), strings.ToLower(reason))
	}
	switch {
	case slices.ContainsFunc(unsupported, isGiven):
		s.t.Logf("unsupported: %v", refusal)
	case slices.ContainsFunc(refusedByFly, isGiven):
		err := f.flyDeploy(s)
		if err == nil {
			s.t.Fatalf("flyctl deploys it: %v", refusal)
		}
		s.t.Logf("Fly refuses it: %v", err)
	default:
		s.t.Errorf("the plan refuses it for a reason that is not listed: %v", refusal)
	}
}

// hasMangledNumber reports whether flyctl has given a variable a whole number with an exponent. The provider keeps its digits.
func (f corpusFile) hasMangledNumber() bool {
	return strings.Contains(fmt.Sprint(f.Groups[f.DefaultGroup].Env()), "e+") && strings.Contains(f.config, `"json"`)
}

// wantQuietImport deploys flyctl's result, and fails the test if taking the app over changes anything.
func (f corpusFile) wantQuietImport(s *site) {
	s.Must(f.flyDeploy(s))
	if f.hasMangledNumber() {
		s.tf.MustImport(address, "$APP")
		s.tf.WantWarning(f.config, "differs in env")
		return
	}
	s.WantNoWrites(func() {
		s.tf.MustImport(address, "$APP")
		s.tf.Must(f.config)
	})
	s.wantSummary("Changes no machine")
}
