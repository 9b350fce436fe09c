package appconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
)

// numbered repeats a pattern, with another number each time.
func numbered(pattern string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, pattern, i)
	}
	return text.String()
}

func groups(count int) string { return "\n[processes]\n" + numbered("g%d = 'run'\n", count) }

func envKeys(count int) string { return "\n[env]\n" + numbered("K%d = 1\n", count) }

// largeFile is a file at or over a limit. It loads if refusal is empty.
type largeFile struct {
	name    string
	source  appconfig.Source
	refusal string
}

func largeFiles() []largeFile {
	const (
		manyValues = "more than 20000 keys and list items"
		deep       = "more than 100 deep"
		allGroups  = "more than 16 MB or 200000 values in all"
		oneFile    = "[[files]]\nguest_path = '/a'\nlocal_path = 'a'\n"
		oneCheck   = "[[machine_checks]]\ncommand = ['a']\n"
	)
	toml := func(text string) appconfig.Source { return source(appconfig.TOML, text) }
	json := func(text string) appconfig.Source { return source(appconfig.JSON, text) }
	yaml := func(text string) appconfig.Source { return source(appconfig.YAML, text) }
	kilobytes := func(count int) string { return strings.Repeat("x", count*1000) }
	overridden := toml(groups(50))
	overridden.Env = map[string]string{"A": kilobytes(1000)}
	laughs := "a0: &a0 []\n"
	for i := range 50 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return []largeFile{
		{"TOML keys", toml("[env]\n" + numbered("%d=1\n", 100_000)), manyValues},
		{"TOML items", toml("a = [" + strings.Repeat("1,", 500_000) + "]"), manyValues},
		{"TOML tables", toml(strings.Repeat("[[a]]\n", 100_000)), manyValues},
		{"TOML dots", toml(strings.Repeat("a.", 450_000) + "a = 1"), deep},
		{"TOML header", toml("[" + strings.Repeat("a.", 450_000) + "a]"), deep},
		{"long key", toml(kilobytes(900) + " = 1"), "a key of more than 1000 bytes"},
		{"long name", toml("[[processes]]\nname = '" + kilobytes(900) + "'"), "a name in processes has more than 1000 bytes"},
		{"long image", toml("build.image = '" + kilobytes(900) + "'"), "at most 1000 bytes"},
		{"words", toml("processes.app = '" + strings.Repeat("a ", 500_000) + "'"), allGroups},
		{"JSON items", json(`{"a": [` + strings.Repeat("{},", 300_000) + "1]}"), manyValues},
		{"JSON depth", json(strings.Repeat(`{"a":`, 5000) + "1" + strings.Repeat("}", 5000)), deep},
		{"machine_config", referring("machine_config = 'm.json'", `{"a": [`+strings.Repeat("0,", 2_000_000)+"0]}"), manyValues},
		{"YAML keys", yaml("env:\n" + numbered(" %d: 1\n", 90_000)), manyValues},
		{"YAML repeated key", yaml(strings.Repeat("a: 1\n", 100_000)), "line 2, column 1: the key a is already defined"},
		{"YAML nodes", yaml("a: [" + strings.Repeat("a:,", 300_000) + "]"), "limit for YAML"},
		{"YAML nodes under that limit", yaml("a: [" + strings.Repeat(`? a,`, 74_000) + "]"), manyValues},
		{"YAML aliased text", yaml("a: &a " + kilobytes(100) + "\nb: [" + strings.Repeat("*a,", 4000) + "]"), "with its aliases expanded"},
		{"YAML aliased lists", yaml(laughs), manyValues},
		{"YAML cycle", yaml("a: &a {<<: *a}"), deep},
		{"groups", toml(groups(1001)), "1001 process groups"},
		{"a file in many groups", referring(oneFile+groups(50), kilobytes(3900)), allGroups},
		{"a file named often", referring(strings.Repeat(oneFile, 5000), kilobytes(3900)), allGroups},
		{"keys in many groups", toml(envKeys(10_000) + groups(1000)), allGroups},
		{"the argument env in many groups", overridden, allGroups},
		{"escaped text in many groups", toml("env.A = '" + strings.Repeat("<", 900_000) + "'" + groups(4)), allGroups},
		{"a size in many groups", toml("vm.memory = '1." + strings.Repeat("0", 900_000) + "gb'" + groups(1000)), allGroups},
		{"machine checks in many groups", toml(strings.Repeat(oneCheck, 5000) + groups(1000)), allGroups},
		{"an entrypoint in many checks", toml("experimental.entrypoint = ['" + kilobytes(500) + "']\n" + strings.Repeat(oneCheck, 5000)), allGroups},

		{"most keys", toml(envKeys(19_900) + groups(9)), ""},
		{"most groups", toml(envKeys(150) + groups(1000) + numbered("[[services]]\ninternal_port = 80\nprocesses = ['g%d']\n", 1000)), ""},
		{"most bytes", referring("deploy.release_command = 'a'\n"+oneFile+groups(2), kilobytes(4190)), ""},
		{"most machine checks", toml(strings.Repeat(oneCheck, 10) + groups(900)), ""},
		{"most files", toml(numbered("[[files]]\nguest_path = '/%d'\nraw_value = '-'\n", 6000) + groups(10)), ""},
		{"unknown keys", toml(strings.Repeat("[[vm]]\n"+strings.Repeat("x", 90)+" = 1\n", 9000)), ""},
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, file := range largeFiles() {
		t.Run(file.name, func(t *testing.T) {
			if file.refusal == "" {
				mustLoad(t, file.source)
			} else {
				wantRefusal(t, file.source, file.refusal)
			}
		})
	}
}

func TestDeployedFileIsNotRefusedForItsSize(t *testing.T) {
	t.Parallel()
	for _, text := range []string{envKeys(21_000), groups(1001), "env.A = '" + strings.Repeat("x", 900_000) + "'" + groups(20)} {
		from := source(appconfig.TOML, text)
		wantRefusal(t, from, "the provider's limit")
		from.IsDeployed = true
		mustLoad(t, from)
	}
}

func TestErrorOfManyProblemsIsShort(t *testing.T) {
	t.Parallel()
	_, err := appconfig.Load(source(appconfig.TOML, strings.Repeat("[[services]]\ninternal_port = 80\n", 5000)+groups(1000)))
	if err == nil || len(err.Error()) > 5000 {
		t.Errorf("want a short error, got %.6000v", err)
	}
}

func benchmarkLoad(b *testing.B, name string, from appconfig.Source) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = appconfig.Load(from) // TestLimits checks the results.
		}
	})
}

func BenchmarkLimits(b *testing.B) {
	for _, file := range largeFiles() {
		benchmarkLoad(b, file.name, file.source)
	}
}

func BenchmarkGrowth(b *testing.B) {
	for _, tenths := range []int{1, 10} {
		keys, count := 1900*tenths, 100*tenths
		services := numbered("[[services]]\ninternal_port = 80\nprocesses = ['g%d']\n", count)
		benchmarkLoad(b, fmt.Sprint(keys, " TOML keys"), source(appconfig.TOML, envKeys(keys)))
		benchmarkLoad(b, fmt.Sprint(keys, " YAML keys"), source(appconfig.YAML, "env:\n"+numbered(" K%d: 1\n", keys)))
		benchmarkLoad(b, fmt.Sprint(count, " groups"), source(appconfig.TOML, services+groups(count)))
	}
}
