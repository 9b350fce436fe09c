package scenario_test

import (
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

func TestEveryResourceHasAScenarioAndALife(t *testing.T) {
	schemas, err := provider.New("test").Server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.ResourceSchemas) == 0 {
		t.Fatalf("reading the schemas: %v %v", err, schemas)
	}
	lives := scenario.Lives(t)
	for typeName := range schemas.ResourceSchemas {
		_, hasScenario := scenario.OfType(typeName)
		if !hasScenario || !slices.ContainsFunc(lives, func(life scenario.Life) bool { return life.Has(typeName) }) {
			t.Errorf("%s has no scenario", typeName)
		}
	}
}
