package export_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// These tests are of apps that are not at rest, and of what people do after an export.

const twoGroups = `primary_region = "ams"
env = { MODE = "good" }
processes = { app = "serve", worker = "work" }
vm = [{ memory = "512mb" }]
http_service = { processes = ["app"], internal_port = 8080 }
`

func (s site) edit(cli *acctest.CLI, name, pattern, replacement string) {
	s.t.Helper()
	text := cli.Read(name)
	edited := regexp.MustCompile(pattern).ReplaceAllLiteralString(text, replacement)
	if edited == text {
		s.t.Fatalf("%s has no %s:\n%s", name, pattern, text)
	}
	s.Must(cli.Write(name, edited))
}

func (s site) machinesOf(group string) (count int) {
	for _, machine := range s.Fly.Machines("shop") {
		if machine.Env["FLY_PROCESS_GROUP"] == group {
			count++
		}
	}
	return count
}

func TestExportTakesNothingFromAFailedDeploy(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("shop", twoGroups)
	s.Must(flyctl.ScaleCount(s.Fly, "shop", "app", "ams", 1))
	if s.tryFlyDeploy("shop", strings.Replace(twoGroups, "good", "broken", 1), "emulator/crash:1") == nil {
		t.Fatal("the deploy has worked")
	}
	acctest.WantText(t, s.export(dir), "The last deploy of the app shop has failed", "nginx:1, emulator/crash:1")
	public, _ := readAll(t, dir)
	acctest.WantText(t, public, "MODE = 'good'", `image = "nginx:1"`, "ignore_changes = [image, config]")
	wantNoText(t, public, "broken", "crash")
}

func TestExportNamesTheImageOfMostMachines(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("shop", twoGroups)
	s.Must(s.Fly.EditMachineConfig("shop", s.Fly.Machines("shop")[0].ID, func(config map[string]json.RawMessage) {
		config["image"] = json.RawMessage(`"odd:1"`)
	}))
	s.export(dir)
	public, _ := readAll(t, dir)
	acctest.WantText(t, public, `image = "nginx:1"`)
}

func TestAccAGroupThatFlyDeployRemovesStaysAway(t *testing.T) {
	t.Parallel()
	for name, appliesFile := range map[string]bool{"ignored from the start": false, "ignored after an apply": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, emulator.Options{})
			cli := s.CLI().Needs("1.5.0", "1.6.0")
			s.launch("shop", twoGroups)
			s.export(cli.Dir)
			cli.Must("init")
			if appliesFile {
				cli.Apply()
			}
			s.edit(cli, "shop.tf", `\[image\]`, "[image, config]")
			cli.Apply()

			s.flyDeploy("shop", strings.Replace(twoGroups, `, worker = "work"`, "", 1), "nginx:2")
			s.edit(cli, "shop.tf", "ams = 2", "ams = 3")
			acctest.WantText(t, cli.Apply(), "fly deploy has removed the group worker")
			cli.WantEmptyPlan()
			acctest.WantEqual(t, "machines", []int{s.machinesOf("app"), s.machinesOf("worker")}, []int{3, 0})

			s.edit(cli, "shop.tf", `\[image, config\]`, "[image]")
			cli.Apply()
			if s.machinesOf("worker") == 0 {
				t.Error("the file that is enforced again has not brought the group back")
			}
		})
	}
}

func TestAccAGeneratedConfigWithTheNoteIsNeverDeployed(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI().Needs("1.14.0", "")
	s.launch("shop", shopToml)
	s.wantQueryToAdopt(cli)
	wantNoText(t, cli.Read("generated.tf"), hidden)

	s.Must(flyctl.ScaleMemory(s.Fly, "shop", "web", 2048))
	s.Must(cli.Write("generated.tf", strings.ReplaceAll(cli.Read("generated.tf"), "\n", "\r\n")))
	s.WantNoWrites(func() { cli.Apply() })
	cli.WantEmptyPlan()

	s.edit(cli, "generated.tf", "GREETING", "WELCOME")
	output, _ := cli.Run(t.Context(), "plan")
	acctest.WantText(t, output, "Error:", "remove that comment")
}
