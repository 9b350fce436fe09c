package appconfig_test

import (
	"fmt"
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
		t.Errorf("%.200q: got the error %v, want one with %q", from.Text, err, want)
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
	for text, want := range map[string]string{
		"[env]\nA =\u00a0'b'":             "TOML: line 2 has a no-break space",
		"# a\u00a0b\napp\u00a0= 'b'":      "TOML: line 2 has a no-break space, which does not count as a space, in column 4",
		"app = 'a'\u2003":                 "TOML: line 1 has a typographic space",
		"\u200bapp = 'a'":                 "TOML: line 1 has an invisible character",
		"app = \u201ca\u201d":             "TOML: line 1 has a curly quote",
		"[build]\nbuild\u2013target = ''": "TOML: line 2 has a typographic dash",
		"# a\u00a0b\napp = nginx":         "TOML: line 2, column 7: expected a value; text needs quotes",
		"app = 'a'\napp = 'b'":            "TOML: line 2, column 1: the key app is already defined",
	} {
		wantRefusal(t, source(appconfig.TOML, text), want)
	}
	wantRefusal(t, source(appconfig.JSON, ""), "JSON: it is empty")
	wantRefusal(t, source(appconfig.JSON, "\ufeff \r\n\t"), "JSON: it is empty")
	wantRefusal(t, source(appconfig.JSON, "{\n\"app\":\u00a0\"a\"}"), "JSON: line 2 has a no-break space")
	wantRefusal(t, source(appconfig.YAML, "\ufeffapp: a\nenv:\n  A:\u00a0b"), "line 3 has a no-break space")
	wantRefusal(t, source(appconfig.YAML, "env:\n  A: *b"), "line 2, column 6: the alias has no anchor")
	wantRefusal(t, source(appconfig.YAML, "app:\u00a0a\nenv: {}"), "line 1 has a no-break space")
	wantRefusal(t, referring("machine_config = 'm.json'", "{\n\"dns\": {},\n}"), "line 3")
}

func TestHabitsOfOtherFormatsAreNamed(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		format     appconfig.Format
		text, want string
	}{
		{appconfig.TOML, "```toml\napp = 'a'\n```\n", "line 1 has a Markdown code fence"},
		{appconfig.TOML, "app = 'a'\n```\n", "line 2 has a Markdown code fence"},
		{appconfig.JSON, "```json\n{}\n```\n", "line 1 has a Markdown code fence"},
		{appconfig.YAML, "```yaml\napp: a\n```\n", "line 1 has a Markdown code fence"},
		{appconfig.TOML, "# a\rapp = 'a'\r", "save the file with LF or CRLF"},
		{appconfig.TOML, "app = 'a'\r[env]\r", "save the file with LF or CRLF"},
		{appconfig.JSON, "// a\n{}", "line 1, column 1: JSON has no comments"},
		{appconfig.JSON, "{\n\"app\": \"a\" /* b */\n}", "line 2, column 12: JSON has no comments"},
		{appconfig.JSON, "{\n\"app\": \"a\",\n}", "line 3, column 1: JSON allows no comma before a closing bracket"},
		{appconfig.JSON, `{"vm": [{}, ]}`, "line 1, column 13: JSON allows no comma before a closing bracket"},
		{appconfig.JSON, `{"env": {"A": NaN}}`, "line 1, column 15: expected a value; text needs double quotes"},
		{appconfig.YAML, "env:\n\tA: b\n", "line 2 is indented with a tab"},
	} {
		wantRefusal(t, source(tc.format, tc.text), tc.want)
	}
	mustLoad(t, source(appconfig.TOML, "env.A = '''\n```\n'''"))
	mustLoad(t, source(appconfig.YAML, "env:\n  A: |\n    ```\n    \tb\n"))
}

func TestMissingContentGivesAWarning(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                         "The file sets nothing",
		"env:\n  A:\n":             "env.A has no value",
		"env:\n\u00a0\u00a0A: b\n": "The key has a no-break space",
	} {
		if warnings := mustLoad(t, source(appconfig.YAML, text)).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Text, want) {
			t.Errorf("%q: got the warnings %q, want %q", text, warnings, want)
		}
	}
}

func TestIsEmpty(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		format appconfig.Format
		text   string
		want   bool
	}{
		{appconfig.TOML, "", true},
		{appconfig.TOML, "\ufeff \n# app = 'a'\n", true},
		{appconfig.TOML, "[env]\n[deploy]", true},
		{appconfig.JSON, "{}", true},
		{appconfig.JSON, "null", true},
		{appconfig.JSON, `{"env": {}, "http_service": null}`, true},
		{appconfig.YAML, "", true},
		{appconfig.YAML, " \n# app: a\n", true},
		{appconfig.YAML, "{}", true},
		{appconfig.YAML, "null", true},
		{appconfig.YAML, "~\n", true},
		{appconfig.YAML, "null\n...\n", true},
		{appconfig.YAML, "---\n", true},
		{appconfig.YAML, "error: the template failed", true},
		{appconfig.TOML, "primary_region = 'ams'", false},
		{appconfig.TOML, "[http_service]", false},
		{appconfig.TOML, "swap_size_mb = 0", false},
	} {
		from := source(tc.format, tc.text)
		from.App, from.PrimaryRegion, from.Env = "shop", "lhr", map[string]string{"A": "b"}
		if got := mustLoad(t, from).IsEmpty(); got != tc.want {
			t.Errorf("%q: got %t, want %t", tc.text, got, tc.want)
		}
	}
}

func TestNumbersAsText(t *testing.T) {
	t.Parallel()
	files := map[appconfig.Format]string{appconfig.TOML: "env.N = %s", appconfig.JSON: `{"env": {"N": %s}}`, appconfig.YAML: "env: {N: %s}"}
	for _, tc := range []struct {
		format       appconfig.Format
		number, want string
	}{
		{appconfig.JSON, "1000000", "1000000"},
		{appconfig.JSON, "-2500000.50", "-2500000.5"},
		{appconfig.JSON, "0.00001", "0.00001"},
		{appconfig.JSON, "123456789012345678901234567890", "123456789012345678901234567890"},
		{appconfig.JSON, "0.12345678901234567891", "0.12345678901234567891"},
		{appconfig.JSON, "100.0", "100"},
		{appconfig.JSON, "1e3", "1000"},
		{appconfig.JSON, "1e6", "1e+06"},
		{appconfig.TOML, "1000000", "1000000"},
		{appconfig.TOML, "1000000.0", "1e+06"},
		{appconfig.YAML, "1000000", "1000000"},
		{appconfig.YAML, "0.00001", "1e-05"},
	} {
		app := mustLoad(t, source(tc.format, fmt.Sprintf(files[tc.format], tc.number)))
		got, isWarned := app.Groups[0].Config.Env()["N"], len(app.Warnings) > 0
		if got != tc.want || isWarned != strings.Contains(tc.want, "e") {
			t.Errorf("%s in %s: got %s with the warnings %q, want %s", tc.number, tc.format, got, app.Warnings, tc.want)
		}
	}
	app := mustLoad(t, source(appconfig.JSON, `{"checks": {"up": {"type": "http", "port": 80.0, "interval": 1000000, "headers": {"N": 1000000}}}}`))
	wantJSON(t, app.Groups[0].Config["checks"],
		`{"up": {"type": "http", "port": 80, "interval": "16m40s", "headers": [{"name": "N", "values": ["1000000"]}]}}`)
}
