package legacy_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccMovedBetweenProviders(t *testing.T) {
	t.Parallel()
	old := flyApps23
	env := seedEstate(t, old, emulator.Options{})
	user := newUserWorkspace(t, env)
	user.Needs("1.8.0", "1.10.0")

	// State has each resource under a former name, since a move needs two addresses.
	state, moves := fixture(t, old.folder(), stateName), ""
	for _, resource := range parseState(t, state).managed() {
		naming := fmt.Sprintf(`"mode": "managed", "type": %q, "name": "`, resource.Type)
		state = strings.Replace(state, naming+resource.Name+`"`, naming+"former_"+resource.Name+`"`, 1)
		moves += fmt.Sprintf("moved {\n  from = %s.former_%s\n  to = %s\n}\n", resource.Type, resource.Name, resource.address())
	}
	user.write(stateName, state)
	user.write("moves.tf", moves)
	user.copyFixtures(old.folder(), "resources.tf", "reads.tf")
	user.changeSource()

	// The CLI asks the old provider for its schema alone, so our program can stand in for it.
	plugins := t.TempDir()
	for _, address := range []string{old.address(), "registry.opentofu.org/" + old.source(), workbench.RegistryHost(user.Workspace.CLI) + "/" + workbench.Source} {
		env.Must(os.Link(user.Binary, user.pluginPath(plugins, address, "0.1.0")))
	}
	user.Must("init", "-plugin-dir", plugins)

	acctest.WantText(t, user.Apply(), "fly_machine.former_web has moved to fly_machine.web", "0 added, 0 changed, 0 destroyed")
	wantNoWrites(t, env)
	saved := user.Read(stateName)
	wantStateAsTheGuideSays(t, old, parseState(t, saved))
	if strings.Contains(saved, old.source()) {
		t.Errorf("state still names the old provider:\n%s", saved)
	}
}

func TestMoveStateTakesOnlyTheSameTypeFromAnOlderProvider(t *testing.T) {
	t.Parallel()
	server, closeProvider := acctest.Emulated(t, emulator.Options{}).NewProvider()
	defer closeProvider()
	const app = `{"id": "orchard", "name": "orchard", "org": "personal", "orgid": "x", "appurl": ""}`
	for name, test := range map[string]struct {
		provider, typeName, state string
		version                   int64
		refusal                   string
	}{
		"the registry":     {provider: flyApps23.address(), typeName: "fly_app", state: app},
		"a mirror":         {provider: "mirror.example.com/tools/fly", typeName: "fly_app", state: app},
		"a bare name":      {provider: "fly", typeName: "fly_app", state: app},
		"another provider": {provider: "registry.terraform.io/acme/butterfly", typeName: "fly_app", state: app, refusal: "Unable to Move"},
		"another type":     {provider: fork.address(), typeName: "fly_volume", state: app, refusal: "Unable to Move"},
		"another version":  {provider: fork.address(), typeName: "fly_app", state: app, version: 2, refusal: "Unable to Move"},
		"another schema":   {provider: "registry.terraform.io/stategraph/fly", typeName: "fly_app", state: `{"name": "orchard", "org_slug": "x"}`, refusal: "Cannot take over"},
	} {
		resp, err := server.MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
			SourceProviderAddress: test.provider, SourceTypeName: test.typeName, SourceSchemaVersion: test.version,
			SourceState: &tfprotov6.RawState{JSON: []byte(test.state)}, TargetTypeName: "fly_app",
		})
		if err != nil {
			t.Fatal(err)
		}
		var said string
		for _, diagnostic := range resp.Diagnostics {
			said += diagnostic.Summary
		}
		if moved := said == "" && resp.TargetState != nil; moved != (test.refusal == "") || !strings.Contains(said, test.refusal) {
			t.Errorf("from %s: moved is %t with %q, want the refusal %q", name, moved, said, test.refusal)
		}
	}
}
