package appconfig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// wantSameAsLibrary compares a reader with the library's own Unmarshal, which flyctl uses. It reports whether the text is valid.
func wantSameAsLibrary(t *testing.T, text string, read func(string, size) (table, error), unmarshal func([]byte, any) error) bool {
	t.Helper()
	got, err := read(text, limitsOf(Source{}).file)
	if _, isOverLimit := errors.AsType[limitError](err); isOverLimit {
		return false
	}
	var want table
	libraryErr := unmarshal([]byte(text), &want)
	if (err == nil) != (libraryErr == nil) {
		t.Fatalf("%s\ngot the error %v, and the library gives %v", text, err, libraryErr)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); err == nil && diff != "" {
		t.Fatalf("%s\n-library +ours:\n%s", text, diff)
	}
	return err == nil
}

// TestTOMLTablesFollowTheLibrary draws on few names, so that headers and keys meet in every way.
func TestTOMLTablesFollowTheLibrary(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	key := func() string { return pick("a", "b", "'a'") + pick("", "", ".a", ".b", ".a.b", ".b.a") }
	const runs = 10_000
	valid := 0
	for range runs {
		var lines []string
		for range 2 + random.IntN(5) {
			inline := fmt.Sprintf("{ %s = 1, %s = 2 }", key(), key())
			value := pick("0x1F", "1.5", "true", "2024-01-02", `"\u00e9"`, "[]", "{}", inline, "[1, "+inline+"]")
			lines = append(lines, pick("["+key()+"]", "[["+key()+"]]", key()+" = "+value))
		}
		if wantSameAsLibrary(t, strings.Join(lines, "\n"), parseTOML, toml.Unmarshal) {
			valid++
		}
	}
	if valid < runs/10 || valid > runs*9/10 {
		t.Errorf("%d of %d texts are valid, so one kind is hardly tested", valid, runs)
	}
}

func FuzzTOML(f *testing.F) {
	f.Add("a = 1979-05-27T07:32:00-08:00\nb = [07:32:00, -inf, nan, 1_000, 0o7, 1e3]\n[c]\n'd.e'.f = '''\ng'''")
	f.Add("a = 2024-13-01")
	f.Add("a = 99999999999999999999")
	f.Add("a = [ # b\n1, ]\nc = { # d\ne = 1 }")
	f.Fuzz(func(t *testing.T, text string) { wantSameAsLibrary(t, text, parseTOML, toml.Unmarshal) })
}

func TestYAMLFollowsTheLibrary(t *testing.T) {
	t.Parallel()
	const anchors = "x: &x {a: 1, b: 1}\ny: &y {<<: *x, b: 2, c: 2}\nz: &z text\n"
	for text, isValid := range map[string]bool{
		"a: [1, 1.5, true, yes, ~, 0x1F, 010, 2024-01-02, '1', !!str 1, !!binary aGk=, !own b]": true,
		anchors + "m: {<<: *y, a: 3}":       true,
		anchors + "m: {a: ~, <<: [*x, *y]}": true,
		anchors + "m: {<<: [*y, {d: 4}]}":   true,
		anchors + "m: {'<<': *x, *z : *z}":  true,
		"a: 1\n---\nb: 2":                   true,
		anchors + "m: {<<: *z}":             false,
		anchors + "m: {<<: [[*x]]}":         false,
		anchors + "m: {<<: *x, <<: *y}":     false,
		"a: {b: 1, 'b': 2}":                 false,
		"a: {{b}}":                          false,
		"a: !!int b":                        false,
		"- a":                               false,
	} {
		if wantSameAsLibrary(t, text, parseYAML, yaml.Unmarshal) != isValid {
			t.Errorf("%s\nwant it to be valid: %t", text, isValid)
		}
	}
}
