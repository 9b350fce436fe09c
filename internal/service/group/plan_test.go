package group_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestRenameWithoutAMovedBlockIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 2"))
	s.tf.MustRefuse(strings.Replace(web(v1, "ams = 2"), `"web" {`, `"site" {`, 1), "under one resource", "moved block")
}

func TestNewNameWarnsOfTheOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 2"))
	renamed := strings.Replace(web(v1, "ams = 2"), `name = "web"`, `name = "site"`, 1)
	s.tf.WantNoWarning(web(v2, "ams = 2"))
	s.tf.WantWarning(renamed, "which is an outage", "the change of name")
	s.tf.Must(renamed)
	s.tf.WantNoWarning(renamed)
}

func TestLikelyMistakesInAGroupWarnOnce(t *testing.T) {
	for name, c := range map[string]struct{ wrong, right, advice string }{
		"blue-green with no checks": {fleet("bluegreen", 1, v1), fleet("bluegreen", 1, v1, check), `checks = [{ type = "http", path = "/" }]`},
		"release command in one word": {
			web(v1, "ams = 1", `release_command = ["bin/rails db:migrate"]`), web(v1, "ams = 1", `release_command = ["bin/rails", "db:migrate"]`),
			"No shell splits release_command",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{})
			s.tf.WantNoWarning(c.right)
			s.tf.WantWarning(c.wrong, c.advice)
			s.tf.Must(c.wrong)
			s.tf.WantNoWarning(c.wrong)
			s.tf.WantNoWarning(strings.Replace(c.wrong, v1, v2, 1))
		})
	}
}

func TestMistypedRegionOfAGroupWarns(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.start(web(v1, "ams = 1"))
	s.tf.WantNoWarning(web(v1, "ams = 1, iad = 1"))
	s.tf.WantWarning(web(v1, "ams = 1, iadd = 1"), `Did you mean "iad"?`)
}

func TestAccChangeSummaryTellsPlansApart(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	s.start(web(v1, "ams = 5"))
	for config, summary := range map[string]string{
		web(v1, "ams = 1"):          "Destroys 4 machines",
		web(v1, "ams = 5, iad = 2"): "Creates 2 machines",
		web(v2, "ams = 5"):          "Restarts 5 machines, 1 at a time",
	} {
		acctest.WantText(t, s.cli.Configure(config).Must("plan"), `~ change_summary = "Creates 5 machines" -> "`+summary+`"`)
	}
}

func TestAccChangeSummaryIsConsistentWithUnknownValues(t *testing.T) {
	const unknown = "terraform_data.d.output"
	for name, c := range map[string]struct{ group, first, second string }{
		"image":               {strings.Replace(web(v1, "ams = 1"), strconv.Quote(v1), unknown, 1), strconv.Quote(v1), strconv.Quote(v2)},
		"min_secrets_version": {web(v1, "ams = 1", "min_secrets_version = "+unknown), "1", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{}).useCLI()
			s.cli.Needs("1.4.0", "1.6.0")
			for _, value := range []string{"one", "two"} {
				s.Change(http.MethodPost, "/apps/$APP/secrets/KEY", `{"value":"`+value+`"}`)
			}
			before := s.start(acctest.KnownAtApply(c.first, 1) + c.group)

			acctest.WantText(t, s.mustApply(acctest.KnownAtApply(c.first, 2)+c.group), `change_summary = "Creates 1 machine" -> (known after apply)`)
			acctest.WantEqual(t, "boots for the same value", s.OnlyMachine().Boots, before[0].Boots)

			s.mustApply(acctest.KnownAtApply(c.second, 3) + c.group)
			acctest.WantEqual(t, "boots for another value", s.OnlyMachine().Boots, before[0].Boots+1)
			acctest.WantText(t, s.cli.Read("terraform.tfstate"), `"Restarts 1 machine"`)

			s.mustApply(acctest.KnownAtApply(c.second, 4) + strings.Replace(c.group, "ams = 1", "ams = 2", 1))
			acctest.WantText(t, s.cli.Read("terraform.tfstate"), `"Creates 1 machine"`)
			s.cli.WantEmptyPlan()
		})
	}
}

func TestAccSavedPlanDoesNotDestroyMembersAddedSince(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{}).useCLI()
	member := s.start(web(v1, "ams = 2"))[0]
	s.cli.Configure(web(v2, "ams = 2")).Must("plan", "-out=saved")
	_, err := s.Fly.SeedMachine(s.App, emulator.Machine{Region: "ams", Config: member.Config})
	s.Must(err)
	before := s.mark()

	acctest.WantText(t, s.cli.MustFail("apply", "saved"), "would destroy more than the plan showed")
	s.wantUntouched(before...)
	acctest.WantText(t, s.cli.Apply(), "destroys 1")
	s.wantServing(2, s.Fly.ImageDigest(v2))
}
