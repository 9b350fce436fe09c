package group_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

// wantReleasesOf fails the test unless the release command has run once in each image, in this order.
func (s *site) wantReleasesOf(images ...string) {
	s.t.Helper()
	var got, want []string
	for _, command := range s.Fly.Commands(s.App) {
		got = append(got, command.ImageDigest)
	}
	for _, image := range images {
		want = append(want, s.Fly.ImageDigest(image))
	}
	acctest.WantEqual(s.t, "the images in which the release command ran", got, want)
}

func TestReleaseCommandThatDiesOfASignalStopsTheDeploy(t *testing.T) {
	s := parallelSite(t)
	members := s.start(web(v1, "ams = 2"))
	s.DuringReleaseCommands(func(machineID string) error { return s.Fly.KillMachine(s.App, machineID, 9) })
	s.tf.MustFail(web(v2, "ams = 2", migratesForever), "release_command", "signal 9")
	s.wantUntouched(members...)
}

func TestRestoringTheImageRunsNoReleaseCommand(t *testing.T) {
	s := parallelSite(t)
	config := web(v1, "ams = 2", migrates)
	for _, machine := range s.start(config) {
		s.Must(s.setImage(machine, v2))
	}
	s.Fly.Settle()

	s.tf.Must(config)
	s.wantAbleToServe(2, v1)
	s.wantReleasesOf(v1)
}

func TestImageThatAMemberGotByHandStillGetsItsReleaseCommand(t *testing.T) {
	t.Parallel()
	for name, count := range map[string]int{"the only member": 1, "one of two": 2} {
		t.Run(name, func(t *testing.T) {
			s := parallelSite(t)
			members := s.start(fleet("rolling", count, v1, check, migrates))
			s.Must(s.setImage(members[0], v2))
			s.Fly.Settle()

			s.tf.Must(fleet("rolling", count, v2, check, migrates))
			s.wantAbleToServe(count, v2)
			s.wantReleasesOf(v1, v2)
		})
	}
}
