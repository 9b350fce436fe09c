package volume_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const sourceGoesFirst = "The source would be deleted before its copy is made"

func forkOf(id string) string { return "source_volume_id = " + strconv.Quote(id) + "\n" }

func inFra(volume string) string { return strings.Replace(volume, `"ams"`, `"fra"`, 1) }

func TestASourceIsNotDeletedInTheApplyThatCopiesIt(t *testing.T) {
	// Each returns the volumes of a configuration, given the source's ID. Terraform may come to either resource first.
	for name, volumes := range map[string]func(id string) string{
		"a new region, from itself": func(id string) string { return inFra(acctest.DataVolume("v", 1, unprotected+forkOf(id))) },
		"a fork before it":          func(id string) string { return acctest.DataVolume("a", 1, forkOf(id)) },
		"a fork after it":           func(id string) string { return acctest.DataVolume("z", 1, forkOf(id)) },
		"a fork of one that is replaced": func(id string) string {
			return inFra(acctest.DataVolume("v", 1, unprotected)) + acctest.DataVolume("fork", 1, forkOf(id))
		},
		"a fork that refers to one that is replaced": func(string) string {
			return inFra(acctest.DataVolume("v", 1, unprotected)) + acctest.DataVolume("fork", 1, "source_volume_id = fly_volume.v.id")
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, w := acctest.StartInProcess(t)
			w.Must(acctest.AppOnly + acctest.DataVolume("v", 1, ""))
			w.MustRefuse(acctest.AppOnly+volumes(w.Attr(acctest.VolumeAddress, "id")), sourceGoesFirst, "in a later apply")
		})
	}
}

func TestAccAVolumeIsNotReplacedByAForkOfItself(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(acctest.AppOnly + acctest.DataVolume("v", 1, "")).Apply()
	cli.Configure(acctest.AppOnly + acctest.DataVolume("v", 1, forkOf(acctest.Only(t, env.Fly.Volumes(env.App)).ID)))
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve", "-replace="+acctest.VolumeAddress), sourceGoesFirst)
		cli.Must("taint", acctest.VolumeAddress)
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "would have no source")
	})
}

func TestAnAppIsNotDeletedInTheApplyThatRestoresItsSnapshot(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(mountedVolume(""))
	restored := acctest.DataVolume("v", 1, unprotected+fromSnapshot(takeSnapshot(t, env)))
	w.MustRefuse(strings.Replace(acctest.AppOnly, "$APP", "$APP-new", 1)+restored, sourceGoesFirst, "their snapshots")
}

func TestASourceOutlivesTheHydrationOfItsFork(t *testing.T) {
	for name, forkApp := range map[string]string{"in its app": "$APP", "in another app": "other"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var env *acctest.Env
			var deletedEarly atomic.Bool
			env = acctest.Emulated(t, emulator.Options{BootTime: 2 * time.Second, OnRequest: func(request emulator.Request) {
				isHydrating := func(volume emulator.Volume) bool { return volume.State == "hydrating" }
				all := slices.Concat(env.Fly.Volumes(env.App), env.Fly.Volumes("other"))
				if strings.HasPrefix(request.Route, http.MethodDelete) && slices.ContainsFunc(all, isHydrating) {
					deletedEarly.Store(true)
				}
			}})
			_, err := env.Fly.SeedApp(emulator.App{Name: "other"})
			env.Must(err)
			w, source := env.InProcess(), acctest.DataVolume("v", 1, "")
			w.Must(acctest.AppOnly + source)
			fork := acctest.DataVolume("fork", 1, forkOf(w.Attr(acctest.VolumeAddress, "id")))
			fork = strings.Replace(fork, "fly_app.a.name", strconv.Quote(forkApp), 1)
			w.Must(acctest.AppOnly + source + fork)
			w.Must(acctest.AppOnly + fork)
			acctest.WantEqual(t, "the source was deleted while its fork was hydrating", deletedEarly.Load(), false)
		})
	}
}
