package provider_test

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// recipe is a reader of one section of the guide on running an app, who has deployed the guide's fly.toml.
type recipe struct {
	*reader
	title string
	// web is the machine of that group before the recipe.
	web emulator.Machine
}

func recipeWalks() (walks []walk) {
	for title, run := range recipes {
		walks = append(walks, walk{"day-two", []string{title}, func(r *reader) {
			r.write("fly.toml", r.toml(""))
			r.apply()
			run(recipe{reader: r, title: title, web: acctest.Only(r.t, r.machinesOf("web"))})
			r.wantServing("web")
		}})
	}
	return walks
}

func (r recipe) follow(replacements ...string) string {
	return r.take(r.title, replacements...).apply()
}

func (r recipe) machineOf(group string) emulator.Machine {
	return acctest.Only(r.t, r.machinesOf(group))
}

func (r recipe) volumeOfWeb() emulator.Volume {
	volumes, id := r.Fly.Volumes(shop), r.machineOf("web").VolumeID
	return volumes[slices.IndexFunc(volumes, func(v emulator.Volume) bool { return v.ID == id })]
}

var processesTable = regexp.MustCompile(`(?s)\[processes\].*?\n\n`)

var recipes = map[string]func(r recipe){
	"Run a backfill": func(r recipe) {
		r.follow()
		commands := r.Fly.Commands(shop)
		last := commands[len(commands)-1]
		acctest.WantEqual(r.t, "it is a task, and has succeeded", last.IsTask && last.Succeeded, true)
	},
	"Run a nightly job": func(r recipe) {
		r.follow()
		r.Must(r.Fly.RunSchedule(shop, r.machineOf("report").ID))
		r.write("fly.toml", processesTable.ReplaceAllString(r.toml(""), r.toml(r.title)))
		r.apply()
		acctest.WantEqual(r.t, "cron runs", r.Fly.CanServe(shop, "cron"), true)
	},
	"Restart": func(r recipe) {
		r.cli.Needs("1.14.0", "")
		r.follow()
		r.apply("-invoke=action.fly_deployment_restart.shop")
		acctest.WantEqual(r.t, "boots", r.machineOf("web").Boots, r.web.Boots+1)
	},
	"Get a larger disk": func(r recipe) {
		r.follow()
		acctest.WantEqual(r.t, "the volume", r.volumeOfWeb().ID, r.web.VolumeID)
		acctest.WantEqual(r.t, "its size", r.volumeOfWeb().SizeGB, 20)
	},
	"Restore a snapshot": func(r recipe) {
		r.Change(http.MethodPost, "/apps/"+shop+"/volumes/"+r.web.VolumeID+"/snapshots", "")
		r.Fly.Settle()
		snapshot := acctest.Only(r.t, r.Fly.Snapshots(shop)).ID
		acctest.WantText(r.t, r.follow(), snapshot)
		r.remove("data", "fly_volume_snapshots", "web")
		r.remove("output", "snapshots")
		r.follow("vs_3k9x", snapshot)
		acctest.WantEqual(r.t, "the volume is new", r.volumeOfWeb().ID != r.web.VolumeID, true)
		acctest.WantEqual(r.t, "its data", r.volumeOfWeb().Data, r.web.Data)
	},
	"Move data to another region": func(r recipe) {
		r.follow("vol_4m2k", r.web.VolumeID)
		acctest.WantEqual(r.t, "the volume", []string{r.volumeOfWeb().Region, r.volumeOfWeb().Data}, []string{"lhr", r.web.Data})
	},
	"Go back one release": func(r recipe) {
		r.write("index.html", "a mistake")
		r.apply()
		r.follow()
		acctest.WantEqual(r.t, "the digest", r.machineOf("web").ImageDigest, r.web.ImageDigest)
		acctest.WantEqual(r.t, "release commands", len(r.Fly.Commands(shop)), 2)
	},
	"Promote staging's image": func(r recipe) {
		const image = "ghcr.io/example/shop:2"
		_, err := r.Fly.SeedApp(emulator.App{Name: "example-shop-staging"})
		r.Must(err)
		r.InProcess().Must(`resource "fly_deployment" "staging" {
  app    = "example-shop-staging"
  config = "primary_region = 'iad'"
  image  = "` + image + `"
}`)
		tested := r.Fly.ImageDigest(image)
		r.Fly.PushImage(image)
		r.remove("resource", "fly_image_build", "shop")
		r.follow()
		acctest.WantEqual(r.t, "the digest", r.machineOf("web").ImageDigest, tested)
	},
	"Add a sidecar": func(r recipe) {
		r.write("fly.toml", r.toml(r.title)+r.toml(""))
		r.apply()
		acctest.WantText(r.t, string(r.machineOf("web").Config), "statsd-exporter", "registry.fly.io/"+shop)
	},
}
