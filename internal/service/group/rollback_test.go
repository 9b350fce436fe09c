package group_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestGoodSecretBringsBackTheMachinesThatABadOneStopped(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		each(t, methods, func(t *testing.T, method string) {
			s := newRolloutSite(t, options)
			config := func(secret string) string {
				return fleet(method, 3, v1, check, "min_secrets_version = fly_secrets.all.version") +
					fmt.Sprintf("resource \"fly_secrets\" \"all\" {\n app = \"$APP\"\n values = { KEY = %q }\n}\n", secret)
			}
			s.start(config("good"))
			acctest.WantText(t, s.mustFail(config("emulator/crash")), "put the old one back")
			s.Fly.Settle()
			s.tf.Must(config("good"))
			acctest.WantEqual(t, "healthy machines", len(s.healthy()), 3)
			s.wantServing(3, s.Fly.ImageDigest(v1))
			s.wantFloor(floorOf(method, 3))
			for _, machine := range s.machines() {
				acctest.WantEqual(t, "the secret of "+machine.Name, machine.Secrets["KEY"], "good")
			}
		})
	})
}

func TestRollbackStopsAtTheFirstMemberThatFails(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s := newSite(t, options)
		s.start(web(v1, "ams = 4"))
		s.Fly.BreakImage(v1, "emulator/crash")
		// Three members boot the new image before it fails on the last.
		s.onNth(updateRoute, 4, func() { s.Fly.BreakImage(v2, "emulator/crash") })
		output := s.mustFail(web(v2, "ams = 4"))
		acctest.WantEqual(t, "healthy members", len(s.healthy()), 3)
		s.wantFloor(3)
		acctest.WantText(t, output, "The rollback failed too")
		for _, machine := range s.machines() {
			config := "former"
			if machine.ImageDigest == s.Fly.ImageDigest(v2) {
				config = "new"
			}
			acctest.WantText(t, output, fmt.Sprintf("(%s) has the %s config", machine.ID, config))
		}

		s.Fly.BreakImage(v2, "")
		s.tf.Must(web(v2, "ams = 4"))
		s.wantServing(4, s.Fly.ImageDigest(v2))
	})
}

func TestUpdateThatFlyTakesBackFailsAtOnce(t *testing.T) {
	t.Parallel()
	each(t, []string{"rolling", "immediate", rollout}, func(t *testing.T, method string) {
		s := newRolloutSite(t, emulator.Options{})
		config := func(image string) string { return fleet(method, 2, image, check, healthLimit(method, "10s")) }
		before := s.start(config(v1))
		output := s.mustFail(config("emulator/unpullable"))
		acctest.WantNoText(t, strings.ToLower(output), "timed out")
		acctest.WantText(t, output, "taken back by Fly", "can pull the image emulator/unpullable")
		s.wantUntouched(before...)
		for _, request := range s.Fly.Requests() {
			if request.Status == http.StatusConflict {
				t.Errorf("%s %s got a 409", request.Method, request.Path)
			}
		}
		for address := range s.tf.State {
			acctest.WantEqual(t, "the image in the state of "+address, s.tf.Attr(address, "image"), v1)
		}
		s.tf.WantPlan(config(v1), nil)
	})
}
