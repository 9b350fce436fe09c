package deployment_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	ignoresConfig = "lifecycle { ignore_changes = [config] }"
	shippedEnv    = "[env]\nMODE = \"shipped\"\n"
)

func (s *site) wantShippedEnv(count int) {
	s.t.Helper()
	var modes []string
	for _, machine := range s.ableToServe() {
		modes = append(modes, machine.Env["MODE"])
	}
	acctest.WantEqual(s.t, "MODE", modes, slices.Repeat([]string{"shipped"}, count))
}

func TestIgnoredConfigOutlastsScalingToZero(t *testing.T) {
	t.Parallel()
	for _, origin := range []string{"applied", "imported"} {
		t.Run(origin, func(t *testing.T) {
			s := start(t)
			config := func(count int) string { return deployment(storeFile, v1, inAms(count), ignoresConfig) }
			s.tf.Must(config(1))
			s.Must(s.flyDeploy(storeFile+shippedEnv, flyctl.Options{Image: v1}))
			first := s.OnlyMachine()
			if origin == "imported" {
				s.tf = s.InProcess()
				s.tf.MustImport(address, "$APP")
			}
			s.tf.Must(config(0))
			s.tf.Must(config(1))
			s.wantShippedEnv(1)
			s.wantDataOf(first)

			s.deleteByHand(s.OnlyMachine())
			s.tf.Must(config(1))
			s.wantShippedEnv(1)
			s.wantDataOf(first)
		})
	}
}

func TestIgnoredConfigReachesTheReleaseCommandAndTheSuccessorOfAnUnreachableMember(t *testing.T) {
	s := start(t)
	const file = webFile + quickRelease
	s.tf.Must(deployment(file, v1, ignoresConfig))
	s.Must(s.flyDeploy(file+shippedEnv, flyctl.Options{Image: v1}))
	s.tf.Must(deployment(file, v1, ignoresConfig))
	s.Must(s.Fly.SetHostUnreachable(s.App, s.members("app")[0].ID, true))

	s.tf.Must(deployment(file, v2, ignoresConfig))
	s.wantShippedEnv(2)
	for _, machine := range s.Fly.AllMachines(s.App) {
		if machine.ImageDigest == s.Fly.ImageDigest(v2) {
			acctest.WantEqual(t, "MODE of "+machine.Name, machine.Env["MODE"], "shipped")
		}
	}
}

func TestIgnoredConfigOutlastsAKill(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, ignoresConfig))
	s.Must(s.flyDeploy(storeFile+shippedEnv, flyctl.Options{Image: v1}))
	isUpdated := func(emulator.Request) bool { return strings.Contains(s.Fly.Machines(s.App)[0].Image, v2) }
	s.tf.ApplyUntil(deployment(storeFile, v2, ignoresConfig), acctest.Interruption{Killed: true, At: isUpdated})
	s.ExpireLeases()
	s.tf.Must(deployment(storeFile, v2, ignoresConfig))
	s.wantShippedEnv(1)
}

func TestIgnoredConfigThatIsShippedAfterAKillStays(t *testing.T) {
	s := start(t)
	s.tf.Must(deployment(storeFile, v1, ignoresConfig))
	isUpdated := func(emulator.Request) bool { return strings.Contains(s.Fly.Machines(s.App)[0].Image, v2) }
	s.tf.ApplyUntil(deployment(storeFile, v2, ignoresConfig), acctest.Interruption{Killed: true, At: isUpdated})
	s.ExpireLeases()
	s.Fly.Settle()
	s.Must(s.flyDeploy(storeFile+shippedEnv, flyctl.Options{Image: v2}))
	s.tf.Must(deployment(storeFile, v2, ignoresConfig))
	s.wantShippedEnv(1)
}

func TestIgnoredConfigOutlastsAnInterruptedDestroy(t *testing.T) {
	s := start(t)
	config := deployment(storeFile, v1, ignoresConfig)
	s.tf.Must(config)
	s.Must(s.flyDeploy(storeFile+shippedEnv, flyctl.Options{Image: v1}))
	isStop := func(request emulator.Request) bool { return strings.HasSuffix(request.Path, "/stop") }
	s.tf.ApplyUntil("", acctest.Interruption{At: isStop})
	s.tf.Must(config)
	s.wantShippedEnv(1)
}

func TestIgnoredImageOutlastsScalingToZero(t *testing.T) {
	s := start(t)
	config := func(count int) string {
		return deployment(storeFile+quickRelease, v1, inAms(count), "lifecycle { ignore_changes = [image] }")
	}
	s.tf.Must(config(1))
	s.setImage(s.OnlyMachine(), v2)
	s.tf.Must(config(0))
	s.tf.Must(config(1))
	s.wantAbleToServe(1, v2)
	s.wantReleasesOf(v1)
}

func TestNewSecretsReachAnImportWhoseConfigIsIgnored(t *testing.T) {
	s := start(t)
	config := func(value string) string {
		secrets := fmt.Sprintf("resource \"fly_secrets\" \"s\" {\napp = \"$APP\"\nvalues = { KEY = %q }\n}\n", value)
		return secrets + deployment(storeFile, v1, "min_secrets_version = fly_secrets.s.version", ignoresConfig)
	}
	s.Must(s.flyDeploy(storeFile, flyctl.Options{Image: v1}))
	s.tf.MustImport(address, "$APP")
	_, err := s.tf.Apply(t.Context(), s.Config(config("first")))
	s.Must(err)
	s.tf.Must(config("second"))
	acctest.WantEqual(t, "the machine's secret", s.OnlyMachine().Secrets["KEY"], "second")
}
