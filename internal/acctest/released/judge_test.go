package released_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// census counts machines by group. A group's standbys are counted apart, as in "worker standby".
type census map[string]int

// takeCensus counts the app's machines, and fails the test unless all have the image and all but the standbys serve.
func takeCensus(t *testing.T, env *acctest.Env, image string) census {
	t.Helper()
	env.Fly.Settle()
	counts := census{}
	for _, machine := range env.Fly.Machines(env.App) {
		group := cmp.Or(machine.Metadata["fly_process_group"], machine.Metadata["terraform_group"])
		isStandby := strings.Contains(string(machine.Config), `"standbys"`)
		if isStandby {
			group += " standby"
		}
		counts[group]++
		if machine.CanServe == isStandby || machine.ImageDigest != env.Fly.ImageDigest(image) {
			t.Errorf("%s (%s) is %s with %s, cordoned %t", machine.Name, group, machine.State, machine.Image, machine.Cordoned)
		}
	}
	return counts
}

// wantNotRestarted fails the test if one of the machines that were running has gone, stopped or booted since.
func wantNotRestarted(t *testing.T, env *acctest.Env, machines []emulator.Machine) {
	t.Helper()
	for _, was := range machines {
		isAsItWas := func(now emulator.Machine) bool {
			return now.ID == was.ID && now.State == was.State && now.Boots == was.Boots
		}
		if was.State == "started" && !slices.ContainsFunc(env.Fly.Machines(env.App), isAsItWas) {
			t.Errorf("%s was restarted or destroyed", was.Name)
		}
	}
}

// wantVolumesInService fails the test unless each volume is mounted, by the same machine if it had one, and no volume is free.
func wantVolumesInService(t *testing.T, env *acctest.Env, volumes []emulator.Volume) {
	t.Helper()
	mountedBy := map[string]string{}
	for _, volume := range env.Fly.Volumes(env.App) {
		mountedBy[volume.ID] = volume.AttachedMachineID
		if volume.AttachedMachineID == "" {
			t.Errorf("%s is not mounted", volume.ID)
		}
	}
	for _, was := range volumes {
		machineID, exists := mountedBy[was.ID]
		if !exists || was.AttachedMachineID != "" && machineID != was.AttachedMachineID {
			t.Errorf("%s is gone, or has left the machine %s", was.ID, was.AttachedMachineID)
		}
	}
}
