package group_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestSecondReleaseInARowHasASummaryOfItsOwn(t *testing.T) {
	s := parallelSite(t)
	s.start(web(v1, "ams = 2"))
	var last string
	for _, image := range []string{v2, v3, v1} {
		s.tf.Must(web(image, "ams = 2"))
		summary := s.tf.Attr(address, "change_summary")
		acctest.WantText(t, summary, "Restarts 2 machines")
		if summary == last {
			t.Fatalf("the summary stayed %q, so Terraform's plan hides it", summary)
		}
		last = summary
	}
}

func TestUnknownSummaryComesWithTheMostThatCanHappen(t *testing.T) {
	s := parallelSite(t)
	config := func(value string) string {
		secrets := fmt.Sprintf("resource \"fly_secrets\" \"s\" {\napp = \"$APP\"\nvalues = { KEY = %q }\n}\n", value)
		return secrets + web(v1, "ams = 2", "min_secrets_version = fly_secrets.s.version")
	}
	s.start(config("first"))
	s.tf.WantWarning(config("second"), "The most that this apply can do", "Restarts 2 machines, 1 at a time")
}

func TestOutageIsAnnouncedIfAndOnlyIfThereCanBeOne(t *testing.T) {
	t.Parallel()
	each(t, []string{"one of two is stopped", "max_unavailable is 2", "both serve"}, func(t *testing.T, situation string) {
		s := newSite(t, emulator.Options{})
		budget := "max_unavailable = 1"
		if situation == "max_unavailable is 2" {
			budget = "max_unavailable = 2"
		}
		members := s.start(fleet("rolling", 2, v1, service, budget))
		if situation == "one of two is stopped" {
			s.stop(members[0].ID)
		}

		config := fleet("rolling", 2, v2, service, budget)
		warnings := strings.Join(s.tf.WantPlan(config, updatesGroup).Warnings, "\n")
		fewest := s.FewestAbleToServe("web", func() { s.tf.Must(config) })
		isAnnounced := strings.Contains(warnings, "will be down")
		acctest.WantEqual(t, "an outage was announced", isAnnounced, situation != "both serve")
		// Two restarts that may overlap need not.
		acctest.WantEqual(t, "there was an outage that was not announced", fewest == 0 && !isAnnounced, false)
	})
}

func TestBlueGreenReplacesSleepingMembersAsItsPlanSays(t *testing.T) {
	s := parallelSite(t)
	before := s.start(fleet("bluegreen", 2, v1, sleepyService))
	s.putAllToSleep()

	s.tf.Must(fleet("bluegreen", 2, v2, sleepyService))
	acctest.WantText(t, s.tf.Attr(address, "change_summary"), "Replaces 2 machines")
	s.wantAbleToServe(2, v2)
	for _, machine := range s.machines() {
		if machine.ID == before[0].ID || machine.ID == before[1].ID {
			t.Errorf("%s was updated in place", machine.Name)
		}
	}
}

func TestSuccessorsOfSleepersCanBeWoken(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.start(fleet("bluegreen", 2, v1, sleepyService))
		s.putAllToSleep()
		s.tf.Must(fleet("bluegreen", 2, v2, sleepyService))
		s.wantAbleToServe(2, v2)
	})
}

func TestDriftOfOneMemberIsNamedByKeyAndSize(t *testing.T) {
	s := parallelSite(t)
	config := web(v1, "ams = 3", `env = { LOG_LEVEL = "wanted-value" }`, "memory = 512")
	drifted := s.start(config)[2]
	s.editByHand(drifted, "env", `{"LOG_LEVEL": "running-value"}`)
	s.editByHand(drifted, "guest", `{"cpu_kind": "shared", "cpus": 1, "memory_mb": 768}`)

	warnings := strings.Join(s.tf.WantPlan(config, updatesGroup).Warnings, "\n")
	acctest.WantText(t, warnings, drifted.Name, "LOG_LEVEL", "512", "768")
	acctest.WantNoText(t, warnings, "running-value")
}

func TestMemberOnAnUnreachableHostGetsAWarning(t *testing.T) {
	s := parallelSite(t)
	config := web(v1, "ams = 2")
	lost := s.start(config)[0]
	s.Must(s.Fly.SetHostUnreachable(s.App, lost.ID, true))
	s.tf.WantWarning(config, lost.ID, "unreachable")
}
