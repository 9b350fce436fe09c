package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestSecretDecidesTheBoot(t *testing.T) {
	t.Parallel()
	for value, shown := range map[string]string{
		"emulator/crash":     `"exit_code":1,`,
		"emulator/oom":       `"oom_killed":true`,
		"emulator/exit-0":    `"exit_event":{"exited_at"`,
		"emulator/unhealthy": `"status":"critical"`,
	} {
		simulate(t, emulator.Options{}, func(f fly) {
			_, path := f.launch(checked)
			f.post(secrets+"/A", `{"value":`+quote(value)+`}`).is(200)
			equal(f.t, f.only().Healthy, true)
			f.post(path, `{"skip_secrets":true,"config":`+checked+`}`).is(200)
			equal(f.t, f.only().Healthy, true)

			f.post(path, `{"config":`+checked+`}`).is(200)
			equal(f.t, f.only().Healthy, false)
			f.get(path).is(200, shown)

			f.post(secrets+"/A", `{"value":"good"}`).is(200)
			f.post(path, `{"config":`+checked+`}`).is(200)
			f.Settle()
			f.post(path+"/start", "").is(200)
			equal(f.t, f.only().Healthy, true)
		})
	}
}

func TestBreakImage(t *testing.T) {
	t.Parallel()
	for like, state := range map[string]string{"emulator/crash": "stopped", "emulator/unpullable": "failed"} {
		simulate(t, emulator.Options{}, func(f fly) {
			_, path := f.launch(nginx)
			f.BreakImage("nginx", like)
			equal(f.t, f.only().Healthy, true)
			f.post(path+"/restart", "").is(200)
			equal(f.t, f.only().State, state)

			f.BreakImage("nginx@"+f.only().ImageDigest, "")
			f.post(path, `{"config":`+nginx+`}`).is(200)
			f.Settle()
			f.post(path+"/start", "").is(200)
			equal(f.t, f.only().Healthy, true)
		})
	}
}

func TestReleaseCommandsAndMachineChecks(t *testing.T) {
	t.Parallel()
	const succeeded, failed, running = `"exit_event":{"exited_at"`, `"exit_code":1,`, `"state":"started"`
	for _, variable := range []string{"RELEASE_COMMAND", "FLY_TEST_COMMAND"} {
		for _, test := range []struct{ image, init, want string }{
			{"rails", `{"cmd":["bin/rails","db:migrate"]}`, succeeded},
			{"rails", `{}`, succeeded},
			{"rails", `{"cmd":["sleep"]}`, succeeded},
			{"rails", `{"cmd":["sh","-c","sleep 1 && migrate"]}`, succeeded},
			{"rails", `{"cmd":["sh","-c","migrate && false"]}`, failed},
			{"rails", `{"cmd":["sleep","600"]}`, running},
			{"rails", `{"entrypoint":["/init"],"cmd":["sleep","600"]}`, running},
			{"rails", `{"entrypoint":["/bin/sh","-c"],"cmd":["sleep 600"]}`, running},
			{"emulator/unhealthy", `{"cmd":["migrate"]}`, succeeded},
			{"emulator/crash", `{"cmd":["migrate"]}`, failed},
		} {
			simulate(t, emulator.Options{}, func(f fly) {
				_, path := f.launch(`{"image":"` + test.image + `","env":{"` + variable + `":"1"},"restart":{"policy":"no"},"init":` + test.init + `}`)
				f.get(path).is(200, test.want)
			})
		}
	}
}
