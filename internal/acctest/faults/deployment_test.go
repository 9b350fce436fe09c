package faults_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// creations counts what one apply creates.
type creations struct{ members, releaseCommands, volumes, records int }

// deploymentCreates holds what each phase of the deployment's scenario creates, with or without a fault.
var deploymentCreates = map[string]creations{
	"deployment/create":  {members: 3, releaseCommands: 1, volumes: 1, records: 1},
	"deployment/image":   {releaseCommands: 1, records: 1},
	"deployment/scale":   {members: 1, volumes: 1},
	"deployment/destroy": {},
}

// watchDeployment returns a function to call after a phase's apply. That checks what the apply created, that it
// kept every volume on its machine, and that it completed its release record. It ignores the other scenarios.
func watchDeployment(t *testing.T, env *acctest.Env, s *transition) (check func()) {
	want, isDeployment := deploymentCreates[s.name]
	if !isDeployment {
		return func() {}
	}
	wantCreated := watchCreations(t, env)
	return func() { wantCreated(want) }
}

func watchCreations(t *testing.T, env *acctest.Env) (check func(want creations)) {
	machines, volumes, records := len(env.Fly.AllMachines(env.App)), env.Fly.Volumes(env.App), len(env.Fly.Releases(env.App))
	return func(want creations) {
		t.Helper()
		volumesNow, newRecords := env.Fly.Volumes(env.App), env.Fly.Releases(env.App)[records:]
		got := creations{volumes: len(volumesNow) - len(volumes), records: len(newRecords)}
		for _, machine := range env.Fly.AllMachines(env.App)[machines:] {
			if machine.Metadata[fly.ProcessGroupKey] == fly.ReleaseCommandGroup {
				got.releaseCommands++
			} else {
				got.members++
			}
		}
		if got != want {
			t.Errorf("the apply created %+v, want %+v", got, want)
		}
		isDestroyed := len(env.Fly.Machines(env.App)) == 0
		for _, was := range volumes {
			if !slices.ContainsFunc(volumesNow, func(now emulator.Volume) bool {
				return now.ID == was.ID && (isDestroyed || now.AttachedMachineID == was.AttachedMachineID)
			}) {
				t.Errorf("the volume %s is gone, or has left the machine %s", was.ID, was.AttachedMachineID)
			}
		}
		for _, record := range newRecords {
			if record.Status != string(fly.ReleaseComplete) {
				t.Errorf("release v%d is %s, want %s", record.Version, record.Status, fly.ReleaseComplete)
			}
		}
	}
}

func TestARefusedReleaseRecordOnlyWarns(t *testing.T) {
	t.Parallel()
	recording := slices.DeleteFunc(transitions(t), func(s *transition) bool { return deploymentCreates[s.name].records == 0 })
	runAll(t, recording, func(t *testing.T, s *transition) {
		env, w := s.setUp(t)
		env.Fly.SetReleasesRefused(true)
		wantCreated, want := watchCreations(t, env), deploymentCreates[s.name]
		acctest.WantText(t, strings.Join(apply(t, env, w, settings+s.to).Warnings, "\n"), "The release was not recorded")
		want.records = 0
		wantCreated(want)
		wantAllTracked(t, env, trackedBy(w))
		w.WantPlan(settings+s.to, nil)
	})
}
