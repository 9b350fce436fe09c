package deployment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAccSecondReleaseInARowShowsItsSummary(t *testing.T) {
	_, cli := startCLI(t)
	cli.Configure(deployment(storeFile, v1)).Apply()
	acctest.WantText(t, cli.Configure(deployment(storeFile, v2)).Apply(), `-> "Restarts 1 machine`)
	acctest.WantText(t, cli.Configure(deployment(storeFile, v3)).Must("plan"), "~ change_summary", `-> "Restarts 1 machine`)
}

func TestAccUnknownSummaryComesWithTheMostThatCanHappen(t *testing.T) {
	_, cli := startCLI(t)
	config := func(value string) string {
		secrets := fmt.Sprintf("resource \"fly_secrets\" \"s\" {\napp = \"$APP\"\nvalues = { KEY = %q }\n}\n", value)
		return secrets + deployment(webFile, v1, "min_secrets_version = fly_secrets.s.version")
	}
	cli.Configure(config("first")).Apply()
	_, warning, _ := strings.Cut(cli.Configure(config("second")).Must("plan"), "Warning: The most that this apply can do")
	acctest.WantText(t, warning, "Restarts 2 machines, 1 at a time")
}

func TestAccRestartOfTheOnlyMachineThatServesIsAnnounced(t *testing.T) {
	s, cli := startCLI(t)
	cli.Configure(deployment(webFile, v1)).Apply()
	s.stopByHand(s.members("app")[0])

	var output string
	fewest := s.FewestAbleToServe("app", func() { output = cli.Configure(deployment(webFile, v2)).Apply() })
	acctest.WantEqual(t, "the fewest machines that could serve", fewest, 0)

	acctest.WantText(t, output, "will be down")
}

func TestNoOutageIsAnnouncedWhenTheFirstMachineGoesAlone(t *testing.T) {
	s := start(t)
	const file = webFile + "[deploy]\nmax_unavailable = 2\n"
	s.tf.Must(deployment(file, v1))
	warnings := s.warningsOf(deployment(file, v2))
	fewest := s.FewestAbleToServe("app", func() { s.tf.Must(deployment(file, v2)) })
	acctest.WantEqual(t, "the fewest machines that could serve", fewest, 1)
	acctest.WantNoText(t, warnings, "will be down")
}

func TestRollbackCausesNoOutageEither(t *testing.T) {
	s := start(t)
	const file = webFile + "[deploy]\nmax_unavailable = 2\n"
	s.tf.Must(deployment(file, v1))
	isLastUpdate := isUpdateOf(s.members("app")[0])
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if isLastUpdate(request) {
			s.Fly.BreakImage(v2, crashing)
		}
		return nil
	})
	fewest := s.FewestAbleToServe("app", func() { s.tf.MustFail(deployment(file, v2), "rolled back") })
	acctest.WantEqual(t, "the fewest machines that could serve", fewest, 1)
}

func TestAccBlueGreenReplacesSleepingMachinesAsItsPlanSays(t *testing.T) {
	s, cli := startCLI(t)
	const file = sleepyFile + blueGreenTable
	cli.Configure(deployment(file, v1)).Apply()
	s.putAllToSleep()
	before := s.members("app")

	acctest.WantText(t, cli.Configure(deployment(file, v2)).Apply(), "Replaces 2 machines")
	s.wantAbleToServe(2, v2)
	for _, machine := range s.members("app") {
		if machine.ID == before[0].ID || machine.ID == before[1].ID {
			t.Errorf("%s was updated in place", machine.Name)
		}
	}
}

func TestAccDifferencesAreNamedByKeyAndSize(t *testing.T) {
	t.Parallel()
	const wanted = webFile + "[env]\nLOG_LEVEL = \"wanted-value\"\n[[vm]]\nmemory = \"512mb\"\n"
	running := strings.NewReplacer("wanted-value", "running-value", "512mb", "768mb").Replace(wanted)
	for _, cause := range []string{"drift", "takeover"} {
		t.Run(cause, func(t *testing.T) {
			s, cli := startCLI(t)
			cli.Configure(deployment(wanted, v1))
			if cause == "drift" {
				cli.Apply()
			}
			s.Must(s.flyDeploy(running, flyctl.Options{Image: v1}))
			if cause == "takeover" {
				cli.Must("import", address, s.App)
			}

			output := cli.Must("plan")
			changes, warnings, _ := strings.Cut(output, "Warning: ")
			acctest.WantNoText(t, warnings, "running-value")
			// Only an import recovers the running file, which Terraform then compares with the user's.
			acctest.WantEqual(t, "the plan has the running file", strings.Contains(changes, "running-value"), cause == "takeover")
			// A warning quotes a line of the configuration, which must not count.
			acctest.WantText(t, strings.ReplaceAll(warnings, fmt.Sprintf("%q", wanted), ""), "LOG_LEVEL", "512", "768")
		})
	}
}

func TestMemberOnAnUnreachableHostGetsAWarning(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(webFile, v1))
	lost := s.members("app")[0]
	s.Must(s.Fly.SetHostUnreachable(s.App, lost.ID, true))
	s.tf.WantWarning(deployment(webFile, v1), lost.ID, "unreachable")
}

func TestAccGroupThatOnlyScaleStillNamesIsRefusedAndCanBeDestroyed(t *testing.T) {
	s, cli := startCLI(t)
	const (
		file  = workerFile + "[processes]\napp = \"bin/app\"\n"
		scale = "scale = { app = { ams = 1 }, mailer = { ams = 1 } }"
	)
	cli.Configure(deployment(file+"mailer = \"bin/mailer\"\n", v1, scale, "ha = false")).Apply()

	cli.Configure(deployment(file, v1, scale, "ha = false"))
	s.wantUnchanged(func() { acctest.WantText(t, errorsIn(cli.MustFail("apply", "-auto-approve")), "scale", "mailer") })
	cli.Must("destroy", "-auto-approve")
	s.wantFleet("")
}
