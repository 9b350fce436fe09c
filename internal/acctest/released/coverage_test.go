package released_test

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// firstVersion is this provider's first schema version. The legacy package tests the older providers' version 0.
const firstVersion = 1

type typeAtVersion struct {
	typeName string
	version  int64
}

func recordedVersions(t *testing.T) (schemas, identities map[typeAtVersion]bool) {
	t.Helper()
	schemas, identities = map[typeAtVersion]bool{}, map[typeAtVersion]bool{}
	for _, folder := range fixtures(t) {
		var state struct {
			Resources []struct {
				Mode, Type string
				Instances  []struct {
					SchemaVersion   int64 `json:"schema_version"`
					IdentityVersion int64 `json:"identity_schema_version"`
					Identity        json.RawMessage
				}
			}
		}
		if err := json.Unmarshal(folder.read(t, stateName), &state); err != nil {
			t.Fatal(err)
		}
		for _, resource := range state.Resources {
			for _, instance := range resource.Instances {
				if resource.Mode == "managed" {
					schemas[typeAtVersion{resource.Type, instance.SchemaVersion}] = true
				}
				if instance.Identity != nil {
					identities[typeAtVersion{resource.Type, instance.IdentityVersion}] = true
				}
			}
		}
	}
	return schemas, identities
}

func TestEveryResourceAndVersionHasAFixture(t *testing.T) {
	t.Parallel()
	const advice = "`go doc ./internal/acctest/released` says how to record one"
	recordedSchemas, recordedIdentities := recordedVersions(t)
	server := provider.New("test").Server()

	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatalf("reading the schemas: %v %v", err, schemas)
	}
	for _, each := range scenario.All() {
		typeName, schema := each.Type, schemas.ResourceSchemas[each.Type]
		for version := min(schema.Version, firstVersion); version <= schema.Version; version++ {
			if !recordedSchemas[typeAtVersion{typeName, version}] {
				t.Errorf("no fixture has a %s at schema version %d; %s", typeName, version, advice)
			}
		}
	}

	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	if err != nil || len(identities.Diagnostics) > 0 {
		t.Fatalf("reading the identity schemas: %v %v", err, identities)
	}
	for typeName, schema := range identities.IdentitySchemas {
		for version := range schema.Version + 1 {
			if !recordedIdentities[typeAtVersion{typeName, version}] {
				t.Errorf("no fixture has a %s with an identity of version %d; %s", typeName, version, advice)
			}
		}
	}
}
