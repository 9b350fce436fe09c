package group_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const oneAtATime = `rollout = { group = "web" }`

// machines is count resources of fly_machine. In more, $N stands for each one's number.
func machines(name string, count int, image string, more ...string) string {
	var config strings.Builder
	for i := range count {
		fmt.Fprintf(&config, "resource \"fly_machine\" \"%s%d\" {\n  app = \"$APP\"\n  name = \"%[1]s%[2]d\"\n  region = \"ams\"\n  image = %q\n  %s\n  %s\n}\n",
			name, i, image, check, strings.ReplaceAll(strings.Join(more, "\n  "), "$N", fmt.Sprint(i)))
	}
	return config.String()
}

func all(action driver.Action, count int) acctest.Actions {
	actions := acctest.Actions{}
	for i := range count {
		actions[fmt.Sprint("fly_machine.web", i)] = action
	}
	return actions
}

func newRolloutSite(t *testing.T, options emulator.Options) *site {
	s := newSite(t, options)
	s.tf.Parallelism = 10
	return s
}

func (s *site) wantTruthfulState() {
	s.t.Helper()
	for _, machine := range s.machines() {
		attr := func(name string) string { return s.tf.Attr("fly_machine."+machine.Name, name) }
		if attr("instance_id") != machine.InstanceID || attr("image_digest") != machine.ImageDigest || attr("state") != machine.State || !strings.Contains(machine.Image, attr("image")) {
			s.t.Errorf("state has %s as %s %s %s %s, but it is %+v", machine.Name, attr("state"), attr("image"), attr("image_digest"), attr("instance_id"), machine)
		}
	}
}

func TestRolloutUpdatesSoManyAtATime(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newRolloutSite(t, options)
		s.start(machines("web", 3, v1))
		s.tf.MustDo(machines("web", 3, v1, oneAtATime), all(driver.Update, 3))
		s.wantNoWrites()
		s.tf.MustDo(machines("web", 3, v2, oneAtATime), all(driver.Update, 3))
		s.wantServing(3, s.Fly.ImageDigest(v2))
		s.wantFloor(2)

		s.holdUpdatesUntil(2)
		s.tf.Must(machines("web", 3, v1, `rollout = { group = "web", max_unavailable = 2 }`))
		s.wantServing(3, s.Fly.ImageDigest(v1))
		s.wantFloor(1)
		s.wantTruthfulState()
	})
}

func TestRolloutStopsAtItsFirstFailure(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, slices.Collect(maps.Keys(badImages)), func(t *testing.T, image string) {
			s := newRolloutSite(t, options)
			good, bad := machines("web", 3, v1, oneAtATime), machines("web", 3, image, oneAtATime, `timeouts { update = "2s" }`)
			before := s.start(good)
			former := s.Fly.ImageDigest(v1)
			s.Fly.PushImageLike(v1, "emulator/crash")
			s.tf.MustFail(bad, badImages[image], "is back on its former config", "left untouched, because the rollout web stopped")
			s.wantServing(3, former)
			s.wantFloor(2)
			s.wantTruthfulState()
			want := 2
			if image == "emulator/unpullable" && !options.Quirks.UnpullableUpdateFails {
				want = 3 // Fly takes the update back.
			}
			if untouched := slices.DeleteFunc(before, func(was emulator.Machine) bool { return s.machine(was.ID).InstanceID != was.InstanceID }); len(untouched) != want {
				t.Errorf("%d machines are untouched, want %d", len(untouched), want)
			}
			s.tf.WantPlan(good, nil)
			s.tf.WantPlan(bad, all(driver.Update, 3))
		})
	})
}

func TestRolloutThatFailsHalfwayLeavesTheRestForTheNextApply(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newRolloutSite(t, options)
		s.start(machines("web", 3, v1, oneAtATime))
		s.crashNthUpdate(2)
		config := machines("web", 3, v2, oneAtATime)
		s.tf.MustFail(config, "crashed with exit code 7", "left untouched")
		s.wantTruthfulState()
		if actions := s.tf.Must(config).Actions; len(actions) != 2 {
			t.Errorf("the next apply did %v, want the two that were not done", actions)
		}
		s.wantServing(3, s.Fly.ImageDigest(v2))
		s.wantFloor(2)
	})
}

func TestRolloutsOfOtherGroupsGoOn(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	config := func(webImage, jobImage string) string {
		return machines("web", 1, webImage, oneAtATime) + machines("job", 2, jobImage, `rollout = { group = "job" }`)
	}
	s.start(config(v1, v1))
	s.holdUpdatesUntil(2)
	s.tf.MustFail(config("emulator/crash", v2), "crashed")
	s.tf.WantPlan(config(v1, v2), nil)
}

func TestQueueingDoesNotCountAgainstTheTimeout(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	s.start(machines("web", 6, v1, oneAtATime))
	// The last in line waits for at least 2.5 s.
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == updateRoute {
			time.Sleep(500 * time.Millisecond)
		}
		return nil
	})
	s.tf.Must(machines("web", 6, v2, oneAtATime, `timeouts { update = "2400ms" }`))
	s.wantFloor(5)
}

func TestRolloutKeepsVolumes(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	for i := range 2 {
		_, err := s.Fly.SeedVolume(s.App, emulator.Volume{Name: fmt.Sprint("data", i), Region: "ams"})
		s.Must(err)
	}
	const mount = `mounts = [{ volume = "data$N", path = "/data" }]`
	before := s.start(machines("web", 2, v1, oneAtATime, mount))
	s.tf.MustFail(machines("web", 2, "emulator/crash", oneAtATime, mount), "is back on its former config")
	s.tf.MustDo(machines("web", 2, v2, oneAtATime, mount), all(driver.Update, 2))
	s.wantFloor(1)
	for _, was := range before {
		if now := s.machine(was.ID); now.VolumeID == "" || now.VolumeID != was.VolumeID {
			t.Errorf("%s has the volume %q, want %q", now.Name, now.VolumeID, was.VolumeID)
		}
	}
}

func TestRolloutThatIsCutOffIsCompleted(t *testing.T) {
	t.Parallel()
	each(t, []string{"cancelled", "killed"}, func(t *testing.T, how string) {
		s := newRolloutSite(t, emulator.Options{})
		s.start(machines("web", 2, v1, oneAtATime))
		config := machines("web", 2, v2, oneAtATime)
		isUpdated := func(machine emulator.Machine) bool { return machine.Image == v2 }
		s.tf.ApplyUntil(config, acctest.Interruption{Killed: how == "killed", At: func(emulator.Request) bool { return slices.ContainsFunc(s.Fly.Machines(s.App), isUpdated) }})
		if waiting := slices.DeleteFunc(s.machines(), isUpdated); len(waiting) != 1 {
			t.Fatalf("%d machines are still waiting, want 1", len(waiting))
		}
		s.ExpireLeases()
		s.tf.Must(config)
		s.wantServing(2, s.Fly.ImageDigest(v2))
		s.wantTruthfulState()
	})
}

func TestKilledRolloutOfABadImageIsMendedByTheNextGoodOne(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	s.start(machines("web", 1, v1, oneAtATime))
	bad := machines("web", 1, "emulator/crash", oneAtATime)
	s.killOnceAMachineHas("emulator/crash", bad)
	s.Fly.Settle()
	s.tf.WantPlan(bad, all(driver.Update, 1))
	s.tf.Must(machines("web", 1, v2, oneAtATime))
	s.wantServing(1, s.Fly.ImageDigest(v2))
}

func TestReplacingAMemberOfARolloutWarns(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	moved := func(config string) string { return strings.ReplaceAll(config, `"ams"`, `"iad"`) }
	s.start(machines("web", 1, v1, oneAtATime))
	warnings := s.tf.WantPlan(moved(machines("web", 1, v1, oneAtATime)), all(driver.Replace, 1)).Warnings
	acctest.WantText(t, strings.Join(warnings, "\n"), "not gated", "rollout web")
	warnings = slices.Concat(
		s.tf.WantPlan(machines("web", 1, v2, oneAtATime), all(driver.Update, 1)).Warnings,
		s.tf.WantPlan(moved(machines("web", 1, v1)), all(driver.Replace, 1)).Warnings)
	if len(warnings) > 0 {
		t.Errorf("needless warnings: %q", warnings)
	}
	s.tf.MustRefuse(machines("web", 1, v1, oneAtATime, `wait_for = "none"`), "gated on health")
}

func TestRolloutCountsAMachineThatSomebodyElseIsUpdating(t *testing.T) {
	t.Parallel()
	s := newRolloutSite(t, emulator.Options{})
	config := func(image string) string {
		return machines("web", 1, image, oneAtATime) + machines("other", 1, v1, oneAtATime)
	}
	s.start(config(v1))
	i := slices.IndexFunc(s.Fly.Machines(s.App), func(machine emulator.Machine) bool { return machine.ID == s.tf.Attr("fly_machine.other0", "id") })
	other := s.Fly.Machines(s.App)[i]
	s.Fly.ResetTimeline(s.App)
	s.Fly.SetPullTime(1500 * time.Millisecond)
	s.Fly.Do(http.MethodPost, "/v1/apps/"+s.App+"/machines/"+other.ID, []byte(`{"config": `+string(other.Config)+`}`))
	s.Await("the pull", func() bool { return s.Fly.Machines(s.App)[i].State == "created" })
	s.Fly.SetPullTime(0)
	s.tf.Must(config(v2))
	acctest.WantEqual(t, "fewest serving", s.Fly.Timeline(s.App).Lowest(), 1)
}
