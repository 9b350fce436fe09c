package group_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	migrates        = `release_command = ["migrate", "true"]`
	failsToMigrate  = `release_command = ["migrate", "false"]`
	migratesForever = `release_command = ["sleep", "3600"]`
)

func (s *site) wantReleases(count int) []emulator.Machine {
	s.t.Helper()
	releases := s.made("-release-")
	if len(releases) != count {
		s.t.Fatalf("%d release machines were made, want %d", len(releases), count)
	}
	for _, machine := range releases {
		if machine.Boots > 1 || machine.State != "destroyed" {
			s.t.Fatalf("%s booted %d times and is %s", machine.Name, machine.Boots, machine.State)
		}
	}
	return releases
}

func TestReleaseCommandRunsAtCreateAndOnANewImage(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.tf.Must(web(v1, "ams = 2", migrates))
		s.wantReleases(1)
		s.tf.Must(web(v1, "ams = 1, iad = 1", migrates, `env = { NEW = "1" }`))
		s.wantReleases(1)

		s.onNth(updateRoute, 1, func() {
			if releases := s.made("-release-"); len(releases) != 2 || !slices.Contains([]string{"stopped", "destroying", "destroyed"}, releases[1].State) {
				t.Errorf("a member changed before the release command was over: %+v", releases)
			}
		})
		s.tf.Must(web(v2, "ams = 1, iad = 1", migrates, `env = { NEW = "1" }`))
		s.wantServing(2, s.Fly.ImageDigest(v2))
		release := s.wantReleases(2)[1]
		var config struct {
			Init     struct{ Cmd []string }
			Services []json.RawMessage
		}
		s.Must(json.Unmarshal(release.Config, &config))
		if release.Boots != 1 || release.ImageDigest != s.Fly.ImageDigest(v2) || release.Env["NEW"] != "1" ||
			!slices.Equal(config.Init.Cmd, []string{"migrate", "true"}) || len(config.Services) > 0 {
			t.Errorf("the release machine booted %d times as %s", release.Boots, release.Config)
		}
	})
}

func TestFailedReleaseCommandStopsTheDeploy(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.tf.MustFail(web(v1, "ams = 2", failsToMigrate), "release_command failed", "exit code 1")
		if len(s.tf.State)+len(s.machines()) > 0 {
			t.Fatalf("the failed create left %v in state, and %v", s.tf.State, s.machines())
		}
		before := s.start(web(v1, "ams = 2"))
		s.tf.MustFail(web(v2, "ams = 3", failsToMigrate), "release_command failed", "exit code 1")
		s.tf.MustFail(web("emulator/unpullable", "ams = 2", migrates), "release_command failed", "can pull the image")
		s.tf.MustFail(web(v2, "ams = 2", migratesForever, `timeouts { update = "2s" }`), "release_command failed", "timed out")
		s.wantReleases(4)
		s.wantServing(2, s.Fly.ImageDigest(v1))
		s.wantUntouched(before...)
		s.tf.WantPlan(web(v2, "ams = 2", migrates), updatesGroup)
	})
}

func TestReleaseMachineGoesEvenIfItsFirstRemovalFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 1"))
	var deletes atomic.Int64
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		// Every try of the first removal fails.
		if request.Method == http.MethodDelete && !strings.HasSuffix(request.Route, "/lease") && deletes.Add(1) <= fly.DefaultMaxRetries+1 {
			return &emulator.Fault{Kind: emulator.Fault500}
		}
		return nil
	})
	s.tf.Must(web(v2, "ams = 1", migrates))
	s.wantReleases(1)
	s.wantServing(1, s.Fly.ImageDigest(v2))
}

func TestReleaseCommandIsStillDueAfterAnInterruptedCreate(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.onNth("GET /v1/apps/{app}/machines/{id}/wait", 1, cancel)
	if _, err := s.tf.Apply(ctx, s.Config(web(v1, "ams = 1", migratesForever))); err == nil || !s.tf.State[address].Tainted {
		t.Fatalf("want a tainted group, got %v and %v", err, s.tf.State)
	}
	s.wantReleases(1)
	s.tf.Taint(address, false)
	s.tf.MustDo(web(v1, "ams = 1", migrates), updatesGroup)
	s.wantReleases(2)
	s.wantServing(1, s.Fly.ImageDigest(v1))
}

func TestAccReleaseCommandRunsInThePrimaryRegionOrElseTheLargest(t *testing.T) {
	t.Parallel()
	for name, group := range map[string]struct{ regions, env string }{
		"primary and largest": {"iad = 5, ams = 1", `env = { PRIMARY_REGION = "iad" }`},
		"primary":             {"iad = 1, ams = 2", `env = { PRIMARY_REGION = "iad" }`},
		"largest":             {"iad = 2, ams = 1, syd = 1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{}).useCLI()
			for _, image := range []string{v1, v2} {
				s.mustApply(web(image, group.regions, group.env, migrates, strategy("immediate")))
			}
			for _, release := range s.wantReleases(2) {
				acctest.WantEqual(t, "the region of the release machine", release.Region, "iad")
			}
		})
	}
}
