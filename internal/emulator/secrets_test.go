package emulator_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const secrets = web + "/secrets"

func TestSecrets(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		written := pick(other, 200, 201)
		f.post(secrets, `{"values":{"A":"plain-a","B":"plain-b"}}`).is(written, `"version":1`).lacks("plain")
		f.post(secrets, `{"values":{"B":null,"C":""}}`).is(written, `"version":2`)
		f.post(secrets, `{"values":{"ABSENT":null}}`).is(written, `"version":2`)
		f.post(secrets, `{"values":{"D":"x","not-allowed":"x"}}`).is(400)
		equal(f.t, f.Secrets("web"), map[string]string{"A": "plain-a", "C": ""})

		first := f.get(secrets + "/A?min_version=2").is(200).at("digest")
		equal(f.t, len(first), pick(other, 16, 32))
		equal(f.t, f.post(secrets+"/A", `{"value":"new"}`).is(written, `"version":3`).at("digest") == first, false)
		equal(f.t, strings.Contains(f.get(secrets+"?version=3&show_secrets=true").body, `"value":"new"`), other)
		f.get(secrets + "?version=9").is(pick(other, 200, 412))
		f.delete(secrets+"/A").is(200, `"version":4`)
		f.delete(secrets + "/A").is(404)
	})
}

func TestMachinesGetSecretsByUpdate(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		_, path := f.launch(nginx)
		f.post(secrets+"/A", `{"value":"1"}`)
		f.post(path+"/restart", "").is(200)
		equal(f.t, f.only().Secrets["A"], "")

		f.post(path+"/stop", "").is(200)
		f.Settle()
		f.Do("POST", path+"/start", nil) // Unlike a request, it is not refused just after the stop.
		equal(f.t, f.only().Secrets["A"], pick(other, "", "1"))

		f.post(secrets+"/A", `{"value":"2"}`)
		f.post(path, `{"min_secrets_version":2,"config":`+nginx+`}`).is(200)
		equal(f.t, f.only().Secrets["A"], "2")
		equal(f.t, f.only().MinSecretsVersion, 2)

		f.post(path, `{"skip_secrets":true,"config":`+nginx+`}`).is(200)
		equal(f.t, len(f.only().Secrets), 0)
	})
}

func TestSlowSecrets(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{BootTime: frozen, Quirks: emulator.Quirks{SlowSecrets: true}})
	f.post(secrets+"/A", `{"value":"1"}`).is(200)
	f.get(secrets).is(200, `"secrets":[]`)
	f.get(secrets+"?version=1").is(200, `"name":"A"`)
}
