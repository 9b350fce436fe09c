package appconfig_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// refusedOnPurpose holds the reasons for which the provider refuses a file that flyctl's configuration code accepts.
var refusedOnPurpose = []string{
	"build.compose is not supported",
	"which flyctl uploads to a new bucket",
	// flyctl finds these only when Fly refuses the deploy.
	"Fly allows a machine one volume",
	"a second machine cannot have the same volume",
}

// flyctlResult is what flyctl's own code made of a file.
type flyctlResult struct {
	Valid          bool                  `json:"valid"`
	GroupErrors    map[string]string     `json:"group_errors"`
	Definition     fly.Object            `json:"definition"`
	DefaultGroup   string                `json:"default_group"`
	Groups         map[string]fly.Object `json:"groups"`
	ReleaseCommand fly.Object            `json:"release_command"`
}

// TestAgreesWithFlyctl reads the folder fly-toml beside FLY_SPEC_DIR, which the project does not carry.
func TestAgreesWithFlyctl(t *testing.T) {
	t.Parallel()
	specs := os.Getenv("FLY_SPEC_DIR")
	results, _ := filepath.Glob(filepath.Join(specs, "..", "fly-toml", "*", "*.expected"))
	if specs == "" || len(results) == 0 {
		t.Skip("needs flyctl's results, in a folder fly-toml beside FLY_SPEC_DIR")
	}
	for _, path := range results {
		base := strings.TrimSuffix(path, ".expected")
		t.Run(filepath.Base(base), func(t *testing.T) {
			var want flyctlResult
			if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &want) != nil {
				t.Fatalf("cannot read %s: %v", path, err)
			}
			from := sourceAt(t, base)
			if from.Format == appconfig.JSON {
				want.keepDigits(t, from.Text)
			}
			app, err := appconfig.Load(from)
			switch refused := !want.Valid || len(want.GroupErrors) > 0; {
			case refused && err == nil:
				t.Fatal("flyctl refuses it")
			case refused:
				t.Logf("both refuse it: %v", err)
			case err != nil:
				wantRefusedOnPurpose(t, err)
			default:
				compareWithFlyctl(t, app, want)
			}
		})
	}
}

// keepDigits applies the one difference in a result: a whole number in the env of a JSON file keeps its digits.
func (r flyctlResult) keepDigits(t *testing.T, text string) {
	var file fly.Object
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	for _, object := range append(slices.Collect(maps.Values(r.Groups)), r.Definition, r.ReleaseCommand) {
		for name, value := range file.Object("env") {
			number, isWhole := fly.Int64Of(value)
			if isWhole && object.String("env", name) == fmt.Sprint(float64(number)) {
				object.Set(fmt.Sprint(number), "env", name)
			}
		}
	}
}

func sourceAt(t *testing.T, base string) appconfig.Source {
	for _, format := range []appconfig.Format{appconfig.TOML, appconfig.JSON, appconfig.YAML} {
		if text, err := os.ReadFile(base + "." + string(format)); err == nil {
			return appconfig.Source{Text: string(text), Format: format, ReadFile: func(path string) ([]byte, error) {
				return os.ReadFile(filepath.Join(base+".files", path))
			}}
		}
	}
	t.Fatalf("%s has no input", base)
	return appconfig.Source{}
}

func wantRefusedOnPurpose(t *testing.T, err error) {
	for _, reason := range refusedOnPurpose {
		if strings.Contains(err.Error(), reason) {
			t.Logf("refused on purpose: %v", err)
			return
		}
	}
	t.Fatalf("flyctl accepts it: %v", err)
}

func compareWithFlyctl(t *testing.T, app appconfig.App, want flyctlResult) {
	got := flyctlResult{Valid: true, Definition: app.Definition, DefaultGroup: app.DefaultGroup, Groups: map[string]fly.Object{}, ReleaseCommand: app.ReleaseCommand.JSON()}
	for _, group := range app.Groups {
		got.Groups[group.Name] = group.Config.JSON()
	}
	if diff := cmp.Diff(normalized(t, want), normalized(t, got)); diff != "" {
		t.Errorf("-flyctl +ours:\n%s", diff)
	}
}

// normalized returns a result as raw JSON, without flyctl's version and the empty values that flyctl's types always write.
func normalized(t *testing.T, result flyctlResult) (raw any) {
	text, err := json.Marshal(result)
	if err != nil || json.Unmarshal(text, &raw) != nil {
		t.Fatal(err)
	}
	var prune func(value any)
	prune = func(value any) {
		items, _ := value.([]any)
		for _, item := range items {
			prune(item)
		}
		object, _ := value.(map[string]any)
		maps.DeleteFunc(object, func(key string, child any) bool {
			prune(child)
			nested, isObject := child.(map[string]any)
			alwaysWritten := key == "tigris_bucket" || key == "index_document" || key == "name"
			return child == nil || isObject && len(nested) == 0 || alwaysWritten && child == "" || key == "fly_flyctl_version"
		})
	}
	prune(raw)
	return raw
}
