package driver_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

func wantUnsupported(t *testing.T, err error, feature string) {
	t.Helper()
	if !errors.Is(err, driver.ErrUnsupported) || !strings.Contains(err.Error(), feature) || !strings.Contains(err.Error(), "use a real CLI") {
		t.Errorf("want ErrUnsupported for %s, got: %v", feature, err)
	}
}

func TestUnsupportedLanguageIsRefused(t *testing.T) {
	for feature, config := range map[string]string{
		"the count argument":              thing("a", "count = 2"),
		"the for_each argument":           thing("a", "for_each = {}"),
		"the provider argument":           thing("a", "provider = fake.other"),
		"the prevent_destroy argument":    thing("a", lifecycle("prevent_destroy = true")),
		"precondition blocks":             thing("a", lifecycle("precondition {}")),
		"list elements in ignore_changes": thing("a", ignoring("[tags[0]]")),
		"provisioner blocks":              thing("a", `provisioner "local-exec" {}`),
		"dynamic blocks":                  thing("a", `dynamic "timeouts" {}`),
		"references to var":               thing("a", "zone = var.zone"),
		"the function upper":              thing("a", `zone = upper("a")`),
		"data blocks":                     `data "fake_thing" "a" {}`,
		"moved blocks":                    `moved {}`,
		"the alias argument":              `provider "fake" { alias = "other" }`,
		"more than one provider block":    "provider \"fake\" {}\nprovider \"other\" {}",
		"references in a provider block":  thing("a") + `provider "fake" { token = fake_thing.a.id }`,
	} {
		_, err := newFakeProvider().workspace().Plan(t.Context(), config)
		wantUnsupported(t, err, feature)
	}
}

func TestUnsupportedSchemaIsRefusedWhenUsed(t *testing.T) {
	withAttribute := func(attribute schema.Attribute) schema.Schema {
		return schema.Schema{Attributes: map[string]schema.Attribute{"extra": attribute}}
	}
	for feature, resourceSchema := range map[string]schema.Schema{
		"DynamicPseudoType":         withAttribute(schema.DynamicAttribute{Optional: true}),
		"Tuple":                     withAttribute(schema.ListAttribute{Optional: true, ElementType: types.TupleType{ElemTypes: []attr.Type{types.StringType}}}),
		"sets of nested attributes": withAttribute(schema.SetNestedAttribute{Optional: true}),
		"nesting mode LIST":         {Blocks: map[string]schema.Block{"extra": schema.ListNestedBlock{}}},
	} {
		w := (&fakeProvider{schema: resourceSchema}).workspace()
		mustApply(t, w, "")
		_, err := w.Plan(t.Context(), `resource "fake_thing" "a" {}`)
		wantUnsupported(t, err, feature)
		wantUnsupported(t, w.Import(t.Context(), "", "fake_thing.a", "a"), "fake_thing: extra")
	}
}

func TestInvalidConfigurationIsAnError(t *testing.T) {
	for want, config := range map[string]string{
		"declared twice":                     thing("a") + thing("a"),
		"needs a type and a name":            `resource "fake_thing" {}`,
		"only blocks at its top level":       `zone = "a"`,
		"no resource type fake_other":        `resource "fake_other" "a" {}`,
		"fake_thing.b, which is not":         thing("a", dependsOn("b")),
		"needs a resource type and a name":   thing("a", "zone = ams"),
		"cycle: [fake_thing.a fake_thing.b]": thing("a", parent("b")) + thing("b", parent("a")),
		"unsupported argument":               thing("a", "disk = { sise = 1 }"),
		"sise, which is not an attribute":    thing("a", ignoring("[disk.sise]")),
		"must be true or false":              thing("a", lifecycle("create_before_destroy = 1")),
		"only one lifecycle block":           thing("a", lifecycle(""), lifecycle("")),
		"no disk block":                      thing("a", "disk {}"),
	} {
		_, err := newFakeProvider().workspace().Plan(t.Context(), config)
		if err == nil || errors.Is(err, driver.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got: %v", want, err)
		}
	}
}
