package image_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// imageInSeededApp returns a configuration without fly_app, so that the image's resource is the first to meet any error.
func imageInSeededApp(t *testing.T, env *acctest.Env) string {
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	path := filepath.Join(t.TempDir(), "image.tar")
	acctest.WriteArchive(t, path, acctest.Image(t, "first"))
	return fmt.Sprintf("resource \"fly_registry_image\" \"i\" {\napp = \"$APP\"\narchive = %q\n}\n", path)
}

func TestLapsedTokenIsNotTakenForAPrunedImageOrAWrongName(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		const advice = "Fly does not accept the token"
		config, token := imageInSeededApp(t, env), env.Variables["FLY_API_TOKEN"]
		env.Fly.AddToken(token, emulator.Grant{Expired: true})
		tf.MustFail(config, advice)
		tf.MustFail("resource \"fly_registry_image\" \"copy\" {\napp = \"$APP\"\nsource = \"registry.fly.io/$APP:v1\"\n}\n", advice)

		env.Fly.AddToken(token, emulator.Grant{})
		tf.MustFail(strings.Replace(config, "$APP", "no-such-app", 1), "Check the app's name")
		tf.Must(config)
		env.Fly.AddToken(token, emulator.Grant{Expired: true})
		tf.MustRefuse(config, advice, "stays in state")
	})
}

func TestPushWaitsForTheRegistryToHearOfANewApp(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	// The registry takes longer than any other part of Fly may.
	env.Timing.Windows.HiddenObject, env.Timing.Lag.AppRoutes = time.Nanosecond, time.Nanosecond
	config := imageInSeededApp(t, env)
	env.Fly.HideFromRegistry(env.App, 8)
	tf.Must(config)
	acctest.WantEqual(t, "images", len(env.Fly.PushedImages(env.App)), 1)
}

func TestImageThatTheRegistryHidesIsNotPruned(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := imageInSeededApp(t, env)
	tf.Must(config)
	env.Fly.HideFromRegistry(env.App, 1000)
	acctest.WantText(t, strings.Join(tf.WantPlan(config, nil).Warnings, "\n"), "was not refreshed", "although the app exists")
	tf.MustDestroy(config)
}
