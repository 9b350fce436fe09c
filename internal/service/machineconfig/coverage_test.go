package machineconfig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/conformance"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

func TestEveryPublishedFieldCanBeWritten(t *testing.T) {
	checker, err := conformance.Load()
	if err != nil {
		t.Fatal(err)
	}
	if checker == nil {
		t.Skip("needs " + conformance.SpecDirVariable)
	}
	set := machineconfig.ForMachine()
	typed, extra := 0, 0
	for _, published := range checker.ConfigFields() {
		switch {
		case published.Deprecated:
		case set.IsTyped(published.Path...):
			if typed++; !hasAttribute(set, published.Path) {
				t.Errorf("%s is inside an attribute, which lacks it", published)
			}
		default:
			extra++
			if problem := throughExtraConfig(set, published.Path); problem != "" {
				t.Errorf("%s: %s", published, problem)
			}
		}
	}
	if t.Logf("%d fields are typed, and %d go through extra_config", typed, extra); typed == 0 || extra == 0 {
		t.Error("the walk found too little")
	}
}

func hasAttribute(set *machineconfig.Set, jsonPath []string) bool {
	renamed := map[string]string{"cpu_kind": "cpu_type", "memory_mb": "memory", "raw_value": "content_base64"}
	if jsonPath[0] == "mounts" {
		renamed["name"] = "volume" // which takes a name or an ID
	}
	if jsonPath[0] == "guest" || jsonPath[0] == "init" {
		jsonPath = jsonPath[1:]
	}
	attributes := map[string]attr.Type{}
	for name, attribute := range set.Attributes() {
		attributes[name] = attribute.GetType()
	}
	return !slices.ContainsFunc(jsonPath, func(name string) bool {
		if ours, ok := renamed[name]; ok {
			name = ours
		}
		found, ok := attributes[name]
		if collection, isCollection := found.(attr.TypeWithElementType); isCollection {
			found = collection.ElementType()
		}
		nested, _ := found.(types.ObjectType)
		attributes = nested.AttrTypes
		return !ok
	})
}

// throughExtraConfig wants the field planned without a word, and sent.
func throughExtraConfig(set *machineconfig.Set, jsonPath []string) string {
	extra := fly.Object{}
	extra.Set("value", jsonPath...)
	config := set.Nulls()
	config["image"], config["extra_config"] = types.StringValue("nginx"), types.StringValue(encode(extra))
	var diags diag.Diagnostics
	planned := set.Plan(config, set.Nulls(), nil, &diags)
	var problems []string
	for _, diagnostic := range diags {
		problems = append(problems, diagnostic.Detail())
	}
	if set.ToAPI(planned).JSON().String(jsonPath...) != "value" {
		problems = append(problems, "it is not sent")
	}
	return strings.Join(problems, "; ")
}
