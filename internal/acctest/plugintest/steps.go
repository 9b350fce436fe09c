// Package plugintest runs terraform-plugin-testing on an acctest.Env. It stands apart so that other tests need not link that library.
package plugintest

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// Steps runs terraform-plugin-testing's steps with a real CLI. After each
// apply the plan must be empty, and after the last destroy nothing may be left.
func Steps(t *testing.T, e *acctest.Env, steps ...resource.TestStep) {
	t.Helper()
	for i, step := range steps {
		if step.Config != "" {
			steps[i].Config = e.Config(step.Config)
		}
	}
	resource.Test(t, resource.TestCase{
		Steps: steps,
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){"fly": func() (tfprotov6.ProviderServer, error) { //nolint:unparam // The library sets the signature.
			server, closeProvider := e.NewProvider()
			t.Cleanup(closeProvider)
			return server, nil
		}},
		CheckDestroy: func(*terraform.State) error {
			if e.Fly != nil {
				e.WantNothingLeft()
			} else if status, _ := e.Send(http.MethodGet, "/apps/$APP", ""); status != http.StatusNotFound {
				return fmt.Errorf("the app %s still answers with %d", e.App, status)
			}
			return nil
		},
	})
}

// Plans checks the action that a step plans for each address.
func Plans(actions map[string]plancheck.ResourceActionType) resource.ConfigPlanChecks {
	var checks resource.ConfigPlanChecks
	for address, action := range actions {
		checks.PreApply = append(checks.PreApply, plancheck.ExpectResourceAction(address, action))
	}
	return checks
}

// Then adapts a function to a step's Check. Use it to check the API directly, and not the state.
func Then(check func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		check()
		return nil
	}
}
