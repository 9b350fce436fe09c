package deploy

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

func TestDeploymentExcludesTheMachinesOfOthers(t *testing.T) {
	type metadata = map[string]string
	for name, c := range map[string]struct {
		metadata metadata
		want     bool
	}{
		"a machine of flyctl's":         {},
		"one that a deployment created": {metadata: metadata{machine.CreateIDKey: "1", machine.DeploymentKey: "true", machine.FleetKey: "own"}},
		"its release command": {metadata: metadata{
			fly.ProcessGroupKey: fly.ReleaseCommandGroup, machine.DeploymentKey: "true", machine.RoleKey: string(machine.RoleRelease),
		}},
		"a fly_machine":                     {metadata: metadata{machine.CreateIDKey: "1"}, want: true},
		"a member of a machine group":       {metadata: metadata{machine.GroupKey: "api", machine.DeploymentKey: "true"}, want: true},
		"flyctl's release command":          {metadata: metadata{fly.ProcessGroupKey: fly.ReleaseCommandGroup}, want: true},
		"flyctl's console":                  {metadata: metadata{fly.ProcessGroupKey: "fly_app_console"}, want: true},
		"one of the deployment's successor": {metadata: metadata{machine.DeploymentKey: "true", machine.FleetKey: "other"}, want: true},
	} {
		live := fly.Machine{ID: "a", Config: fly.Config{}}
		live.Config.SetMetadata(fly.PlatformKey, fly.PlatformVersion)
		for key, value := range c.metadata {
			live.Config.SetMetadata(key, value)
		}
		if got := Deployment("shop").WithoutSuccessor(plan.Record{FleetID: "own", WasEmpty: true}).excludes(live); got != c.want {
			t.Errorf("%s: excluded is %t, want %t", name, got, c.want)
		}
	}
}
