package provider_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	recipesToml = `primary_region = "iad"
[processes]
web = "bin/web"
report = "bin/report"
[deploy]
release_command = "bin/migrate"
[http_service]
processes = ["web"]
internal_port = 80
[[mounts]]
processes = ["web"]
source = "data"
destination = "/data"
`
	recipesDeployment = `resource "fly_deployment" "shop" {
app = "shop"
config = file("fly.toml")
image = "ghcr.io/example/shop:1"
}
`
)

var tomlFence = regexp.MustCompile("(?s)```toml\n(.*?)```")

// recipeStart is the deployed app that a recipe of the guide on running an app starts from.
type recipeStart struct {
	*acctest.Env
	t    *testing.T
	cli  *acctest.CLI
	text string
	// web is the machine of that group before the recipe.
	web emulator.Machine
}

func (r recipeStart) machineOf(group string) emulator.Machine {
	r.Fly.Settle()
	return acctest.Only(r.t, slices.DeleteFunc(r.Fly.Machines("shop"), func(m emulator.Machine) bool { return m.Metadata["fly_process_group"] != group }))
}

// apply applies the recipe's block, with some of its texts replaced.
func (r recipeStart) apply(replacements ...string) {
	block := strings.NewReplacer(replacements...).Replace(terraformFence.FindStringSubmatch(r.text)[1])
	if !strings.Contains(block, `resource "fly_deployment"`) {
		block += recipesDeployment
	}
	r.cli.Configure(block).Apply()
}

func (r recipeStart) volumeOfWeb() emulator.Volume {
	volumes, id := r.Fly.Volumes("shop"), r.machineOf("web").VolumeID
	return volumes[slices.IndexFunc(volumes, func(v emulator.Volume) bool { return v.ID == id })]
}

var recipes = map[string]func(r recipeStart){
	"Run a backfill": func(r recipeStart) {
		r.apply()
		commands := r.Fly.Commands("shop")
		last := commands[len(commands)-1]
		acctest.WantEqual(r.t, "it is a task, and has succeeded", last.IsTask && last.Succeeded, true)
	},
	"Run a nightly job": func(r recipeStart) {
		r.apply()
		r.Must(r.Fly.RunSchedule("shop", r.machineOf("report").ID))
		r.Must(r.cli.Write("fly.toml", strings.Replace(recipesToml, "[processes]\nweb = \"bin/web\"\n", tomlFence.FindStringSubmatch(r.text)[1], 1)))
		r.cli.Apply()
		acctest.WantEqual(r.t, "cron runs", r.Fly.CanServe("shop", "cron"), true)
	},
	"Restart": func(r recipeStart) {
		r.cli.Needs("1.14.0", "")
		r.apply()
		r.cli.Apply("-invoke=action.fly_deployment_restart.shop")
		acctest.WantEqual(r.t, "boots", r.machineOf("web").Boots, r.web.Boots+1)
	},
	"Get a larger disk": func(r recipeStart) {
		r.apply()
		acctest.WantEqual(r.t, "the volume", []bool{r.volumeOfWeb().SizeGB == 20, r.volumeOfWeb().ID == r.web.VolumeID}, []bool{true, true})
	},
	"Restore a snapshot": func(r recipeStart) {
		data := r.volumeOfWeb().Data
		r.Change(http.MethodPost, "/apps/shop/volumes/"+r.web.VolumeID+"/snapshots", "")
		r.Fly.Settle()
		r.apply("vs_3k9x", acctest.Only(r.t, r.Fly.Snapshots("shop")).ID)
		acctest.WantEqual(r.t, "the volume is new, and has the data", []bool{r.volumeOfWeb().ID != r.web.VolumeID, r.volumeOfWeb().Data == data}, []bool{true, true})
	},
	"Move data to another region": func(r recipeStart) {
		data := r.volumeOfWeb().Data
		r.apply("vol_4m2k", r.web.VolumeID)
		acctest.WantEqual(r.t, "the volume", []string{r.volumeOfWeb().Region, r.volumeOfWeb().Data}, []string{"lhr", data})
	},
	"Go back one release": func(r recipeStart) {
		r.cli.Configure(strings.Replace(recipesDeployment, "shop:1", "shop:2", 1)).Apply()
		r.Fly.PushImage("ghcr.io/example/shop:1")
		r.apply()
		acctest.WantEqual(r.t, "the digest", r.machineOf("web").ImageDigest, r.web.ImageDigest)
		acctest.WantEqual(r.t, "release commands", len(r.Fly.Commands("shop")), 2)
	},
	"Promote staging's image": func(r recipeStart) {
		_, err := r.Fly.SeedApp(emulator.App{Name: "shop-staging"})
		r.Must(err)
		r.InProcess().Must("resource \"fly_deployment\" \"d\" {\napp = \"shop-staging\"\nconfig = \"primary_region = 'iad'\"\nimage = \"ghcr.io/example/shop:2\"\n}")
		tested := r.Fly.ImageDigest("ghcr.io/example/shop:2")
		r.Fly.PushImage("ghcr.io/example/shop:2")
		r.apply()
		acctest.WantEqual(r.t, "the digest", r.machineOf("web").ImageDigest, tested)
	},
	"Add a sidecar": func(r recipeStart) {
		r.Must(r.cli.Write("fly.toml", tomlFence.FindStringSubmatch(r.text)[1]+recipesToml))
		r.cli.Apply()
		acctest.WantText(r.t, string(r.machineOf("web").Config), "statsd-exporter", "ghcr.io/example/shop:1")
	},
}

func TestAccEachRecipeDoesWhatItSays(t *testing.T) {
	t.Parallel()
	sections := strings.Split(readFile(t, glob(t, "templates/guides/day-two.md.tmpl")[0]), "\n## ")[1:]
	acctest.WantEqual(t, "recipes", len(sections), len(recipes))
	for _, text := range sections {
		title, _, _ := strings.Cut(text, "\n")
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			r := recipeStart{Env: acctest.Emulated(t, emulator.Options{}), t: t, text: text}
			_, err := r.Fly.SeedApp(emulator.App{Name: "shop"})
			r.Must(err)
			r.cli = r.CLI()
			r.Must(r.cli.Write("fly.toml", recipesToml))
			r.cli.Configure(recipesDeployment).Apply()
			r.web = r.machineOf("web")
			recipes[title](r)
			acctest.WantEqual(t, "the app serves", r.Fly.CanServe("shop", "web"), true)
			r.cli.WantEmptyPlan()
		})
	}
}
