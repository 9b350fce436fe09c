package deployment_test

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const plainFile = "primary_region = 'iad'\n[env]\nMODE = 'first'\n"

func (s *site) newestRelease() emulator.ReleaseRecord {
	releases := s.Fly.Releases(s.App)
	return releases[len(releases)-1]
}

func TestAReleaseNamesTheDigestThatRan(t *testing.T) {
	bothAnswers(t, func(s *site) {
		ran := v1 + "@" + s.Fly.ImageDigest(v1)
		s.tf.Must(deployment(plainFile, v1))
		s.Fly.PushImage(v1)
		s.tf.Must(deployment(plainFile+"MORE = '1'", v1))
		s.Must(flyctl.SetSecrets(s.Fly, s.App, map[string]string{"KEY": "value"}))
		s.Must(flyctl.ScaleCount(s.Fly, s.App, "app", "iad", 3))
		acctest.WantEqual(s.t, "statuses", s.releaseStatuses(), []string{"complete", "complete", "complete"})
		for _, release := range s.Fly.Releases(s.App) {
			acctest.WantText(s.t, release.Image, ran) // Fly may spell out the registry.
		}
	})
}

func TestAReleaseIsReplacedIfItsTagMovesBeforeThePull(t *testing.T) {
	s := start(t)
	var moved atomic.Bool
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route == "POST /api/v1/releases" && !moved.Swap(true) {
			s.Fly.PushImage(v1)
		}
		return nil
	})
	s.tf.Must(deployment(plainFile, v1))
	acctest.WantEqual(t, "statuses", s.releaseStatuses(), []string{"interrupted", "complete"})
	acctest.WantEqual(t, "image", s.newestRelease().Image, v1+"@"+s.members("app")[0].ImageDigest)
}

func TestAReleaseGetsItsDigestWithoutGraphQL(t *testing.T) {
	s := start(t)
	s.Fly.SetGraphQLDown(true)
	s.tf.Must(deployment(plainFile, v1))
	acctest.WantEqual(t, "status", s.newestRelease().Status, "complete")
	acctest.WantEqual(t, "image", s.newestRelease().Image, v1+"@"+s.members("app")[0].ImageDigest)
}

func TestAccMainPromotionAndTheWayBack(t *testing.T) {
	bothAnswers(t, func(s *site) {
		_, err := s.Fly.SeedApp(emulator.App{Name: "production"})
		s.Must(err)
		first := s.Fly.ImageDigest(v1)
		s.tf.Must(deployment(plainFile, v1))
		s.Must(s.flyDeploy(plainFile, flyctl.Options{Image: v2}))
		second := s.Fly.ImageDigest(v2)
		s.tf.MustFail(deployment(strings.Replace(plainFile, "first", "failed", 1), crashing))
		s.Fly.PushImage(v1)
		s.Fly.PushImage(v2)

		cli := s.CLI()
		promote := func(image, wantDigest string) {
			cli.Configure(`
data "fly_deployment" "staging" { app = "$APP" }
data "fly_releases" "staging" { app = "$APP" }
resource "fly_deployment" "production" {
  app    = "production"
  config = "primary_region = 'iad'"
  ha     = false
  image  = ` + image + `
}
output "seen" {
  value = join(" ", concat(
    [for r in data.fly_releases.staging.releases : "${r.version}:${r.status}:${formatdate("YYYY", r.created_at) > 2000}"],
    [jsondecode(data.fly_deployment.staging.config).env.MODE, data.fly_deployment.staging.release_version],
    [data.fly_deployment.staging.process_groups.app.regions.iad, data.fly_deployment.staging.image_digest],
    [data.fly_releases.staging.releases[1].image],
  ))
}`).Apply()
			acctest.WantEqual(s.t, "production's digest", acctest.Only(s.t, s.Fly.Machines("production")).ImageDigest, wantDigest)
		}
		promote("data.fly_deployment.staging.image", second)
		var seen string
		s.Must(json.Unmarshal([]byte(cli.Must("output", "-json", "seen")), &seen))
		acctest.WantEqual(s.t, "seen", seen, "3:failed:true 2:complete:true 1:complete:true first 2 1 "+second+" "+v2+"@"+second)
		promote("data.fly_releases.staging.releases[2].image", first)
		cli.WantEmptyPlan()
	})
}

func TestAccTheDataSourcesOfAnAppWithoutMachines(t *testing.T) {
	s := start(t)
	cli := s.CLI().Configure(`data "fly_deployment" "d" { app = "$APP" }` + "\n" + `output "image" { value = data.fly_deployment.d.image }`)
	acctest.WantText(t, cli.MustFail("plan"), "no complete release")
	s.tf.Must(deployment(plainFile, v1))
	s.tf.Must(deployment(plainFile, v1, "scale = { app = {} }"))
	acctest.WantText(t, cli.Must("plan"), v1+"@"+s.Fly.ImageDigest(v1))
}
