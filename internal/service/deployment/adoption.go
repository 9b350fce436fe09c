package deployment

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// Adoption holds the arguments with which an import leaves a running app as it is. It takes image to be in ignore_changes.
type Adoption struct {
	// Recovered has a text without its header, as the user's own file has.
	appconfig.Recovered
	// Image is the value of the argument, and Images holds all that the machines run.
	Image  string
	Images []string
	Scale  map[string]map[string]int
	// ConfigChanges says what enforcing the text would change. If there is anything, config must be in ignore_changes too.
	ConfigChanges []string
	// Unavoidable is the summary of what the first apply does all the same, as for a dead host. It is usually empty.
	Unavoidable string
}

// Adopt recovers an app's file, and asks the planner what the first apply after an import would do.
// machines are all of the app's, and running needs no Groups.
func Adopt(running appconfig.Running, machines []fly.Machine) (Adoption, error) {
	running.Groups = deploy.MembersAmong(machines).Configs()
	recovered, err := appconfig.Recover(running)
	if err != nil {
		return Adoption{}, err
	}
	app, err := appconfig.Load(appconfig.Source{Text: recovered.Text, App: running.App, ReadFile: func(path string) ([]byte, error) {
		return recovered.Files[path], nil
	}})
	if err != nil {
		return Adoption{}, err
	}
	state := foundState(running, machines)
	prior := model{App: types.StringValue(running.App), Config: types.StringValue(recovered.Text + driftNote)}
	prior.refresh(state)

	adoption := Adoption{
		Recovered: recovered, Image: fleet.FirstImage(prior.Image), Images: state.Record.Images(state.Snapshot),
		Scale: map[string]counts{}, ConfigChanges: recovered.Differences,
	}
	adoption.Text = appconfig.WithoutRecoveredHeader(recovered.Text)
	members := state.Snapshot.ByGroup(app.DefaultGroup)
	for _, group := range app.Groups {
		adoption.Scale[group.Name] = state.Record.Counts(group.Name, members[group.Name])
	}
	firstApply := func(config string, scale map[string]counts) string {
		planned := model{App: prior.App, Image: prior.Image, Config: types.StringValue(config), Scale: scaleValue(scale)}
		return newChange(prior, planned, state, app).consequence()
	}

	// While config is ignored, only the groups that have machines are known.
	runningScale := map[string]counts{}
	for name, own := range members {
		runningScale[name] = state.Record.Counts(name, own)
	}
	adoption.Unavoidable = firstApply(prior.Config.ValueString(), runningScale)
	if len(adoption.ConfigChanges) == 0 {
		consequence := firstApply(adoption.Text, adoption.Scale)
		if consequence == "" || consequence == adoption.Unavoidable {
			adoption.Unavoidable = consequence
			return adoption, nil
		}
		adoption.ConfigChanges = []string{consequence}
	}
	adoption.Scale = runningScale
	return adoption, nil
}

// foundState returns what an import would store.
func foundState(running appconfig.Running, machines []fly.Machine) fleet.State {
	observed := deploy.Observed{Time: time.Now(), Volumes: running.Volumes, HasVolumes: true}
	observed.Machines = slices.DeleteFunc(slices.Clone(machines), func(live fly.Machine) bool {
		return machine.OwnerOf(live) != machine.Deployment
	})
	slices.SortStableFunc(observed.Machines, func(a, b fly.Machine) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	snapshot := deploy.Deployment(running.App).Snapshot(observed, plan.Snapshot{}, configs{applied: &plan.Applied{}})
	return fleet.Found(snapshot, fly.ImplicitGroup)
}

func scaleValue(scale map[string]counts) types.Map {
	groups := map[string]attr.Value{}
	for name, regions := range scale {
		groups[name] = framework.CountMap(regions)
	}
	return types.MapValueMust(countsType, groups)
}

// consequence returns why a change is refused, or else its summary if it has steps.
func (c change) consequence() string {
	var diags diag.Diagnostics
	c.refuse(privateState{Fleet: &c.State}, &diags)
	switch {
	case len(diags) > 0:
		return strings.TrimSuffix(diags[0].Detail(), ".")
	case c.Plan.HasSteps():
		return c.Plan.Summary()
	}
	return ""
}
