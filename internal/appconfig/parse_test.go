package appconfig_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
)

func asWindowsSavesIt(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

// referring returns a TOML file for which every path has the same content.
func referring(text, content string) appconfig.Source {
	return appconfig.Source{Text: text, ReadFile: func(string) ([]byte, error) { return []byte(content), nil }}
}

func wantRefusal(t *testing.T, from appconfig.Source, want string) {
	t.Helper()
	if _, err := appconfig.Load(from); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got the error %v, want one with %q", from.Text, err, want)
	}
}

func TestFileAsWindowsSavesItGivesTheSame(t *testing.T) {
	t.Parallel()
	for format, text := range map[appconfig.Format]string{
		appconfig.TOML: `[env]
LINES = """
Café
two
"""
ESCAPED = "a\r\nb"
[processes]
app = '''sh -c 'one
two' --quiet
'''`,
		appconfig.JSON: `{
"env": {"LINES": "Café\ntwo\n", "ESCAPED": "a\r\nb"},
"processes": {"app": "sh -c 'one\ntwo' --quiet"}
}`,
		appconfig.YAML: `env:
  LINES: |
    Café
    two
  ESCAPED: "a\r\nb"
processes:
  app: |
    sh -c 'one
    two' --quiet
`,
	} {
		for _, saved := range []string{text, asWindowsSavesIt(text)} {
			app := mustLoad(t, source(format, saved))
			wantJSON(t, app.Definition["env"], `{"LINES": "Café\ntwo\n", "ESCAPED": "a\r\nb"}`)
			wantJSON(t, app.Groups[0].Config.Command("cmd"), `["sh", "-c", "one\ntwo", "--quiet"]`)
		}
	}
}

func TestMachineConfigFileAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	app := mustLoad(t, referring("machine_config = 'm.json'", asWindowsSavesIt("{\n\"metadata\": {\"place\": \"Café\"}\n}\n")))
	wantJSON(t, app.Groups[0].Config.Metadata()["place"], `"Café"`)
}

func TestLocalPathKeepsEveryByte(t *testing.T) {
	t.Parallel()
	app := mustLoad(t, referring("[[files]]\nguest_path = '/a'\nlocal_path = 'a'", "\ufeffa\r\n\xff\x00"))
	wantJSON(t, app.Groups[0].Config["files"], `[{"guest_path": "/a", "raw_value": "77u/YQ0K/wA="}]`)
}

func TestOtherEncodingsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	const latin1, utf16 = "{\"app\": \"caf\xe9\"}", "{\x00}\x00"
	for _, text := range []string{latin1, utf16, "\xff\xfe" + utf16} {
		for _, format := range []appconfig.Format{appconfig.TOML, appconfig.JSON, appconfig.YAML} {
			wantRefusal(t, source(format, text), "the file is not UTF-8 text")
		}
		wantRefusal(t, referring("machine_config = 'm.json'", text), "machine_config names a file that is not UTF-8 text")
	}
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	wantRefusal(t, source(appconfig.TOML, "[env]\nA =\u00a0'b'"), "line 2 has a no-break space")
	wantRefusal(t, source(appconfig.YAML, "app:\u00a0a\nenv: {}"), "line 1 has a no-break space")
	wantRefusal(t, referring("machine_config = 'm.json'", "{\n\"dns\": {},\n}"), "line 3")
}

func TestMissingContentGivesAWarning(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"": "The file sets nothing", "env:\n  A:\n": "env.A has no value"} {
		if warnings := mustLoad(t, source(appconfig.YAML, text)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Text, want) {
			t.Errorf("%q: got the warnings %q, want %q", text, warnings, want)
		}
	}
}
