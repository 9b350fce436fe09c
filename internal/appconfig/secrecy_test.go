package appconfig_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
)

// errorsOf returns all that a plan would refuse a file for.
func errorsOf(from appconfig.Source) string {
	app, err := appconfig.Load(from)
	if err != nil {
		return err.Error()
	}
	problems := app.ReleaseProblems()
	for _, group := range app.Groups {
		problems = append(problems, group.Problems()...)
	}
	if len(problems) == 0 {
		return ""
	}
	return fmt.Sprint(problems)
}

// wantRefusalWithoutValue gives a file two values that share no character. An error that quotes any part of either differs.
func wantRefusalWithoutValue(t *testing.T, format appconfig.Format, text string) {
	t.Helper()
	first := errorsOf(source(format, strings.NewReplacer("WORD", "tiger", "DIGITS", "77777").Replace(text)))
	second := errorsOf(source(format, strings.NewReplacer("WORD", "QUAKY", "DIGITS", "88888").Replace(text)))
	if first == "" || first != second {
		t.Errorf("%s\nwant one error for both values, got:\n%s\n%s", text, first, second)
	}
}

func TestSyntaxErrorsQuoteNoValue(t *testing.T) {
	t.Parallel()
	for format, texts := range map[appconfig.Format][]string{
		appconfig.TOML: {`a = "\"WORD`, `a = "b"WORD`, "a = -WORD", "a = 1eDIGITS", "a = DIGITSDIGITSDIGITSDIGITS", "a = WORD"},
		appconfig.JSON: {`{"a": "b"WORD}`, `{"a": -WORD}`, `{"a": "\uWORD"}`, `{"a": 1eDIGITS}`, `"WORD"`, `{"a": 1}WORD`},
		appconfig.YAML: {"WORD", "a: *WORD", "a: !!int WORD", "a: {{b: WORD}}", "a: &WORD [*WORD]", "a: {<<: WORD}", "? [WORD]"},
	} {
		for _, text := range texts {
			wantRefusalWithoutValue(t, format, text)
		}
	}
}

func TestRefusalsQuoteNoValue(t *testing.T) {
	t.Parallel()
	const mount = "[mounts]\nsource = 'd'\ndestination = '/d'\n"
	for _, text := range []string{
		"kill_signal = 'WORD'", "kill_timeout = 'WORD'", "kill_timeout = DIGITS", "swap_size_mb = 1.DIGITS", "console_command = '\"WORD'",
		"deploy.strategy = 'WORD'", "build.compression = 'WORD'", "build.compression_level = DIGITS",
		"vm.size = 'WORD'", "vm.memory = 'WORD'", "vm.memory = DIGITS", "vm.cpu_kind = 'WORD'", "vm.cpus = DIGITS",
		"restart = [{ policy = 'WORD' }]", "restart = [{ policy = 'never', processes = ['WORD'] }]", "checks.up.type = 'WORD'",
		"http_service.processes = ['WORD']", "http_service.auto_stop_machines = 'WORD'", "http_service.internal_port = DIGITS",
		"services.protocol = 'WORD'", "services.ports.handlers = ['WORD']", "services.concurrency.type = 'WORD'",
		mount + "initial_size = 'WORD'", mount + "initial_size = DIGITS", mount + "snapshot_retention = DIGITS",
		"mounts = { source = 'WORD-', destination = 'WORD' }", "statics = [{ guest_path = 'WORD' }]",
		"files = [{ guest_path = 'WORD' }]", "files = [{ guest_path = '/WORD' }]", "files = [{ local_path = 'WORD' }]",
		"machine_config = 'WORD'", "machine_config = 'WORD.json'", `machine_config = '{"a": "b"WORD}'`,
		"machine_config = 'containers.json'\ncontainer = 'WORD'", `machine_config = '{"containers": [{}, {"name": "WORD"}]}'`,
	} {
		wantRefusalWithoutValue(t, appconfig.TOML, text)
	}
}

// TestDamagedValuesAreNotQuoted surrounds a value with random syntax. Only a message about a key may have it, where it became one.
func TestDamagedValuesAreNotQuoted(t *testing.T) {
	t.Parallel()
	const secret = "ZZZZ"
	pieces := strings.Fields(`" ' \ \u * & ! !!int !!binary [ ] { } , : = . - + ? | > % @ # 0x 1e t`)
	random := rand.New(rand.NewPCG(2, 2))
	noise := func() (text string) {
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))] + []string{"", "", " ", "\n"}[random.IntN(4)]
		}
		return text
	}
	files := []appconfig.Source{
		source(appconfig.TOML, "deploy.strategy = %s\n"), source(appconfig.JSON, `{"vm": {"size": %s}}`), source(appconfig.YAML, "kill_signal: %s\n"),
	}
	for _, file := range files {
		for range 3000 {
			from := file
			from.Text = fmt.Sprintf(file.Text, noise()+secret+noise())
			got := errorsOf(from)
			if strings.ContainsAny(got, secret) && !strings.Contains(got, "the key ") || strings.Contains(got, "U+") {
				t.Fatalf("%q: got the error %s", from.Text, got)
			}
		}
	}
}
