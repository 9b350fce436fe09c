package machine_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestRevertAfterAKillTakesBackWhatTheUpdateAdded(t *testing.T) {
	t.Parallel()
	for name, argument := range map[string]string{
		"cmd":          `cmd = ["added-value"]`,
		"env":          `env = { A = "added-value" }`,
		"metadata":     `metadata = { a = "added-value", b = "1" }`,
		"extra_config": `extra_config = jsonencode({ rootfs = { persist = "always" }, processes = [{ user = "added-value" }] })`,
	} {
		t.Run(name, func(t *testing.T) {
			acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
				original := withImage("nginx", "")
				w.Must(original)
				hasIt := func(emulator.Request) bool { return strings.Contains(string(env.OnlyMachine().Config), "added-value") }
				w.ApplyUntil(withImage("nginx", argument), acctest.Interruption{Killed: true, At: hasIt})
				env.ExpireLeases()
				hasAnother := func(emulator.Request) bool {
					return strings.Contains(string(env.OnlyMachine().Config), "added-value-2")
				}
				w.ApplyUntil(withImage("nginx", strings.Replace(argument, "added-value", "added-value-2", 1)), acctest.Interruption{Killed: true, At: hasAnother})
				env.ExpireLeases()

				w.MustDo(original, acctest.UpdatesMachine)
				acctest.WantNoText(t, string(env.OnlyMachine().Config), "added-value")
				wantHealthyOn(t, env, "nginx")
			})
		})
	}
}
