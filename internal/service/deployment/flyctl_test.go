package deployment_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestFlyctlCausesNoDriftWhereItChangesNothingThatIsSet(t *testing.T) {
	bothAnswers(t, func(s *site) {
		config := deployment(shop, v1)
		s.tf.Must(config)
		listed, err := flyctl.Status(s.Fly, s.App)
		s.Must(err)
		acctest.WantEqual(s.t, "machines in fly status", len(listed), 4)
		for _, command := range []func() error{
			func() error { return flyctl.SetSecrets(s.Fly, s.App, map[string]string{"A": "b"}) },
			func() error { return flyctl.ScaleCount(s.Fly, s.App, "web", "lhr", 1) },
			func() error { return flyctl.ScaleMemory(s.Fly, s.App, "web", 512) },
			func() error { return s.flyDeploy(shop, flyctl.Options{Image: v1, PinDigest: true}) },
			func() error { return s.flyDeploy(shop, flyctl.Options{Image: v1, BlueGreen: true}) },
		} {
			s.Must(command())
			acctest.WantEqual(s.t, "warnings", s.tf.WantPlan(config, nil).Warnings, nil)
		}
		s.tf.Must(deployment(shop, v2))
		s.wantFleet(v2, "web iad", "web iad", "web lhr", "worker iad", "worker iad standby")
		acctest.WantEqual(s.t, "memory", configOf(s.t, s.members("web")[0]).Guest().MemoryMB, 512)
	})
}

func TestDriftNamesMachinesAndFieldsAndIsUndone(t *testing.T) {
	s := start(t)
	file := shop + "[[vm]]\nsize = \"shared-cpu-1x\"\n"
	config := deployment(file, v1, threeAndOne)
	s.tf.Must(config)

	s.Must(flyctl.ScaleMemory(s.Fly, s.App, "worker", 512))
	s.tf.WantWarning(config, s.members("worker")[0].ID+") differs in size (1 shared CPU and 512 MB, where the configuration has 1 shared CPU and 256 MB)")
	s.wantNoRestart(func() { s.tf.MustDo(config, updates) }, "web")
	s.wantSummary("Restarts 1 machine")

	s.Must(s.flyDeploy(strings.Replace(file, "first-value", "other-value", 1), flyctl.Options{Image: v1}))
	s.Must(flyctl.ScaleCount(s.Fly, s.App, "web", "iad", 4))
	warnings := strings.Join(s.tf.MustDo(config, updates).Warnings, "\n")
	acctest.WantText(t, warnings, "differs in env")
	acctest.WantNoText(t, warnings+string(s.tf.State[address].Private), "first-value", "other-value")
	s.wantFleet(v1, "web iad", "web iad", "web lhr", "worker iad", "worker iad standby")
	acctest.WantEqual(t, "MODE", s.members("web")[0].Env["MODE"], "first-value")
	s.wantReleaseCommands(1)
}

func TestImportRestartsNothing(t *testing.T) {
	bothAnswers(t, func(s *site) {
		const file = shop + workerVolume
		s.Must(s.flyDeploy(file, flyctl.Options{Image: v1, PinDigest: true}))
		s.Must(flyctl.ScaleCount(s.Fly, s.App, "web", "iad", 1))
		config := deployment(file, v1, "min_secrets_version = 0")
		s.WantNoWrites(func() {
			s.tf.WantWarning(config, "deployed already", "import {")
			s.tf.MustFail(config, "import {", `id = "`+s.App+`"`)
			s.tf.MustImport(address, "$APP")
			s.tf.Must(config)
		})
		s.wantSummary("Changes no machine")
		s.tf.Must(deployment(file, v2, "min_secrets_version = 0"))
		s.wantFleet(v2, "web iad", "worker iad")
		s.wantReleaseCommands(1)
	})
}

func TestImportOfAnAppWithoutMachinesSaysWhatToDo(t *testing.T) {
	s := start(t)
	err := s.tf.Import(t.Context(), s.Config(""), address, s.App)
	if err == nil || !strings.Contains(err.Error(), "leave out the import") {
		t.Errorf("got %v", err)
	}
}

func TestOtherMachinesAreNeverTouched(t *testing.T) {
	s := start(t)
	for _, metadata := range []map[string]string{nil, {fly.ProcessGroupKey: "web"}, {fly.PlatformKey: "v2", fly.ProcessGroupKey: fly.ConsoleGroup}} {
		_, err := s.Fly.SeedMachine(s.App, emulator.Machine{Region: "iad", Image: "nginx", Metadata: metadata})
		s.Must(err)
	}
	const labelled = `app = "$APP"
image = "nginx"
metadata = { fly_platform_version = "v2", fly_process_group = "cron" }
`
	const others = `resource "fly_machine" "m" {
region = "iad"
` + labelled + `}
resource "fly_machine_group" "g" {
name = "cron"
regions = { iad = 1 }
` + labelled + "}\n"
	s.tf.Must(others)
	before := s.Fly.Machines(s.App)
	for _, config := range []string{deployment(shop, v1), deployment(shop, v2), ""} {
		s.tf.Must(others + config)
	}
	acctest.WantEqual(t, "machines", s.Fly.Machines(s.App), before)
}

func TestRefusedReleaseRecordOnlyWarns(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(shop, v1))
	s.Fly.SetReleasesRefused(true)
	acctest.WantText(t, strings.Join(s.tf.Must(deployment(shop, v2)).Warnings, "\n"), "The release was not recorded")
	s.wantFleet(v2, firstMachines...)
	acctest.WantEqual(t, "release metadata", s.members("web")[0].Metadata[fly.ReleaseVersionKey], "")
}

func TestAccMainDeploymentWithImagesFromCI(t *testing.T) {
	s := start(t)
	cli := s.CLI()
	s.Must(cli.Write("fly.toml", strings.ReplaceAll(shop, "\n", "\r\n")))
	config := func(webs string) string {
		return `resource "fly_deployment" "d" {
  app    = "$APP"
  config = file("fly.toml")
  image  = "` + v1 + `"
  scale  = { web = { iad = ` + webs + ` } }
  lifecycle { ignore_changes = [image] }
}
data "fly_machines" "web" {
  app           = fly_deployment.d.id
  process_group = "web"
  depends_on    = [fly_deployment.d]
}
output "webs" { value = length(data.fly_machines.web.machines) }
`
	}
	acctest.WantText(t, cli.Configure(config("1")).Apply(), "Runs the release command in iad; creates 2 machines", "webs = 1")
	s.Must(s.flyDeploy(shop, flyctl.Options{Image: v2}))
	cli.WantEmptyPlan()

	// CI ships again between the plan and the apply.
	cli.Configure(config("2")).Must("plan", "-out=saved")
	s.Must(s.flyDeploy(shop, flyctl.Options{Image: v3}))
	s.wantNoRestart(func() { acctest.WantText(t, cli.Must("apply", "saved"), "webs = 2") }, "web", "worker")
	s.wantFleet(v3, firstMachines...)
	s.wantReleaseCommands(1)
}

func TestAccValuesThatAreKnownOnlyAtApply(t *testing.T) {
	s := start(t)
	cli := s.CLI()
	s.Must(cli.Write("fly.toml", shop))
	for revision, image := range []string{v1, v1, v2} {
		cli.Configure(acctest.KnownAtApply(`{ image = "`+image+`", value = "a" }`, revision) + `resource "fly_deployment" "d" {
  app    = "$APP"
  config = file("fly.toml")
  image  = terraform_data.d.output.image
  env    = { A = terraform_data.d.output.value }
}`).Apply()
	}
	cli.WantEmptyPlan()
	s.wantFleet(v2, firstMachines...)
	s.wantReleaseCommands(2)
}
