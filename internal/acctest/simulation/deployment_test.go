package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// flyToml returns the app's file. A file cannot set metadata, so the label is the
// argument of the worker's command, and a new label changes only one of the groups.
func flyToml(shape shape, w wanted) string {
	var text strings.Builder
	fmt.Fprintf(&text, `primary_region = "ams"
env = { V = %q }
processes = { web = "serve", worker = "work %s" }
[deploy]
strategy = %q
max_unavailable = %d
wait_timeout = %q
`, w.Env, w.Label, w.Strategy, w.MaxUnavailable, healthTimeout)
	if w.Release {
		text.WriteString("release_command = \"migrate\"\n")
	}
	fmt.Fprintf(&text, "[http_service]\nprocesses = [\"web\"]\ninternal_port = 80\nauto_start_machines = %t\nauto_stop_machines = %[1]t\n", shape.Autostop)
	if w.MachineCheck != "" {
		fmt.Fprintf(&text, "[[http_service.machine_checks]]\ncommand = [%q]\n", w.MachineCheck)
	}
	if shape.Checks {
		text.WriteString(`[checks]
a = { type = "tcp", port = 80, processes = ["web", "worker"] }
b = { type = "tcp", port = 81, processes = ["web", "worker"] }
`)
	}
	if shape.Volumes {
		text.WriteString("[[mounts]]\nprocesses = [\"worker\"]\nsource = \"data\"\ndestination = \"/data\"\n")
	}
	return text.String()
}

func deploymentConfig(shape shape, w wanted) string {
	scale := map[string]map[string]int{web: w.Regions, worker: {"ams": w.Workers}}
	delete(scale, w.Unscaled)
	encoded, err := json.Marshal(scale)
	must(err)
	return fmt.Sprintf(`resource "fly_deployment" "shop" {
		app = %q
		config = %q
		image = %q
		scale = %s
		min_secrets_version = fly_secrets.all.version
		rollback = %t
		timeouts { update = %q }
	}`, app, flyToml(shape, w), w.Image, encoded, w.RollBack, deployTimeout)
}

// firstCounts returns the counts that the first apply must give to the group that scale omits then or later.
func (s sequence) firstCounts() map[string]int {
	switch {
	case s.First.Unscaled == web:
		return map[string]int{"ams": 2}
	case s.First.Unscaled == worker:
		return map[string]int{"ams": 1}
	case s.Final.Unscaled == web:
		return maps.Clone(s.First.Regions)
	case s.Final.Unscaled == worker:
		return map[string]int{"ams": s.First.Workers}
	}
	return map[string]int{}
}

// withCountsLeftAlone returns a configuration in which the group that scale omits has the counts that it must keep.
func (w *world) withCountsLeftAlone(wanted wanted) wanted {
	switch wanted.Unscaled {
	case web:
		wanted.Regions = maps.Clone(w.leftAlone)
	case worker:
		wanted.Workers = w.leftAlone["ams"]
	}
	return wanted
}

// runFlyctl runs a whole command of flyctl between two applies. The command may fail, as it may for a user.
func (w *world) runFlyctl(e event) {
	// flyctl waits for the leases of a run that was killed.
	for len(w.fly.Leases()) > 0 {
		time.Sleep(5 * time.Second)
	}
	unscaled := w.Final.Unscaled
	before := w.replay(time.Now(), nil)
	// If flyctl counts or copies the machines of an unfinished deploy, nobody can say what the counts are meant to be.
	isUnfinished := before.count(func(m machineState) bool { return m.exists() && !m.Standby && m.group() == unscaled }) != total(w.leftAlone) ||
		before.count(func(m machineState) bool { return m.exists() && !m.isMember() && !m.Standby && m.group() == unscaled }) > 0
	if isUnfinished && (e.Kind == flyScale || e.Kind == flyBlueGreen) {
		return
	}
	var err error
	switch group, count := []string{web, worker}[e.Machine%2], 1+e.Machine/4; e.Kind {
	case flyScale:
		err = flyctl.ScaleCount(w.fly, app, group, "ams", count)
	case flySecrets:
		err = flyctl.SetSecrets(w.fly, app, map[string]string{"OTHER": fmt.Sprint(e.Machine)})
	default:
		err = w.flyDeploy(e)
	}
	w.logf("%s ends: %v", e.Kind, err)
	time.Sleep(time.Millisecond) // What flyctl did must not count as part of the next run.

	after := w.replay(time.Now(), nil)
	for _, region := range regions {
		w.leftAlone[region] += after.members(unscaled, region) - before.members(unscaled, region)
	}
	w.mostWorkersOfFlyctl = max(w.mostWorkersOfFlyctl, after.members(worker, "ams"))
}

// flyDeploy deploys the file of the latest apply with another image.
func (w *world) flyDeploy(e event) error {
	latest := w.runs[len(w.runs)-1].wanted
	latest.Strategy = plan.Rolling
	loaded, err := appconfig.Load(appconfig.Source{Text: flyToml(w.Shape, latest), App: app})
	must(err)
	config := flyctl.Config{DefaultGroup: loaded.DefaultGroup, PrimaryRegion: loaded.PrimaryRegion, Groups: map[string]json.RawMessage{}}
	config.Definition, err = json.Marshal(loaded.Definition)
	must(err)
	for _, group := range loaded.Groups {
		config.Groups[group.Name], err = json.Marshal(group.Config)
		must(err)
	}
	return flyctl.Deploy(w.fly, app, config, flyctl.Options{Image: []string{"app:2", "app:5"}[e.Machine%2], BlueGreen: e.Kind == flyBlueGreen})
}

// judgeWorkers checks the part of the third rule that the history does not show: each
// worker has the wanted command, and each standby watches a member that exists.
func (w *world) judgeWorkers(wanted wanted) *brokenRule {
	if w.Shape.Subject != deployment {
		return nil
	}
	fleet := w.replay(time.Now(), nil)
	for _, m := range w.fly.Machines(app) {
		var config fly.Config
		must(json.Unmarshal(m.Config, &config))
		if fleet[m.ID].group() == worker && !slices.Equal(config.Command("cmd"), []string{"work", wanted.Label}) {
			return breaks(3, "%s does not have the wanted command", m.ID)
		}
		// flyctl leaves a standby watching the machine that it has destroyed.
		if config.IsStandby() && !slices.ContainsFunc(config.Standbys(), func(id string) bool { return fleet[id].isMember() || fleet[id].destroyedByOthers }) {
			return breaks(3, "the standby %s watches no member", m.ID)
		}
	}
	return nil
}
