package legacy_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccReplaceProvider(t *testing.T) {
	forEachRelease(t, func(t *testing.T, old release) {
		env := seedEstate(t, old, emulator.Options{})
		user := newUserWorkspace(t, env)
		user.copyFixtures(old.folder(), "resources.tf", "reads.tf", stateName)
		user.writeProviderBlock(old.providerArguments)
		user.initWith(old.address(), old.version)

		user.replaceProvider(old)
		// The outputs hold the old attributes of every resource and data source, so they are part of the empty plan.
		user.follow("terraform plan", "-detailed-exitcode")
		user.follow("terraform apply -refresh-only", "-auto-approve")
		wantNoWrites(t, env)
		tunnelled := slices.ContainsFunc(env.Fly.Requests(), func(request emulator.Request) bool { return request.ViaTunnel })
		if tunnelled != (old == flyApps20) {
			t.Errorf("used the tunnel: %t", tunnelled)
		}
		wantStateAsTheGuideSays(t, old, parseState(t, user.Read(stateName)))

		before := env.Fly.Machines(appName)
		user.write("resources.tf", strings.ReplaceAll(user.Read("resources.tf"), oldImage, newImage))
		user.writeProviderBlock(old.providerArguments + "\ncrash_watch = \"100ms\"")
		acctest.WantText(t, user.Apply(), "0 added, 3 changed, 0 destroyed")
		wantOnlyTheImageChanged(t, env, before)

		user.Apply("-destroy")
		env.WantNothingLeft()
	})
}

func wantStateAsTheGuideSays(t *testing.T, old release, state stateFile) {
	t.Helper()
	if want := parseState(t, fixture(t, old.folder(), stateName)).Outputs; !reflect.DeepEqual(state.Outputs, want) {
		t.Errorf("the outputs are\n%v\nwant\n%v", state.Outputs, want)
	}
	for _, resource := range state.managed() {
		if resource.Instances[0].SchemaVersion == 0 {
			t.Errorf("%s was not saved in the new form", resource.address())
		}
	}
	changed := map[[2]string]string{{"data.fly_cert.shop", "id"}: hostname}
	if old != fork {
		changed[[2]string{"data.fly_ip.v4", "id"}] = publicV4
	}
	if old == flyApps23 {
		changed[[2]string{"fly_app.shop", "appurl"}] = "https://orchard.fly.dev"
	}
	for at, want := range changed {
		if got := state.text(at[0], at[1]); got != want {
			t.Errorf("%s.%s is %q, want %q", at[0], at[1], got, want)
		}
	}
}
