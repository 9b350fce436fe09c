package build

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonistiigi/fsutil"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder returns a context with a Dockerfile and more files.
func folder(t *testing.T, more files) string {
	t.Helper()
	dir, all := t.TempDir(), files{"Dockerfile": "FROM scratch\n"}
	maps.Copy(all, more)
	must(t, workbench.WriteFiles(dir, all))
	return dir
}

func hashOf(t *testing.T, dir string) string {
	t.Helper()
	hash, err := Hash(t.Context(), Source{Context: dir})
	must(t, err)
	return hash
}

// filesOf lists all but the folders.
func filesOf(t *testing.T, tree fsutil.FS) (paths []string) {
	t.Helper()
	must(t, tree.Walk(t.Context(), "/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, filepath.ToSlash(path))
		}
		return err
	}))
	return paths
}

func sent(t *testing.T, source Source) []string {
	t.Helper()
	snapshot, err := Scan(t.Context(), source)
	must(t, err)
	return filesOf(t, snapshot.contextMount(nil))
}

func wantSent(t *testing.T, source Source, want ...string) {
	t.Helper()
	if got := sent(t, source); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the builder gets %q, want %q", got, want)
	}
}

func zipWith(t *testing.T, names ...string) string {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range names {
		_, err := archive.Create(name)
		must(t, err)
	}
	must(t, archive.Close())
	return content.String()
}

func TestWhatTheHashFollows(t *testing.T) {
	t.Parallel()
	write := func(name, content string) func(string) error {
		return func(dir string) error { return workbench.WriteFiles(dir, files{name: content}) }
	}
	chmod := func(mode fs.FileMode) func(string) error {
		return func(dir string) error { return os.Chmod(filepath.Join(dir, "src/a"), mode) }
	}
	for name, c := range map[string]struct {
		edit    func(dir string) error
		changes bool
	}{
		"content of the same size": {write("src/a", "two"), true},
		"a new empty file":         {write("src/b", ""), true},
		"the Dockerfile":           {write("Dockerfile", "FROM nginx\n"), true},
		"the executable bit":       {chmod(0o755), true},
		"a name":                   {func(dir string) error { return os.Rename(filepath.Join(dir, "src"), filepath.Join(dir, "lib")) }, true},
		"a link":                   {func(dir string) error { return os.Symlink("src/a", filepath.Join(dir, "link")) }, true},
		"an ignore rule":           {write(".dockerignore", "tmp\nsrc\n"), true},

		"a time":           {func(dir string) error { return os.Chtimes(filepath.Join(dir, "src/a"), time.Now(), time.Unix(1, 0)) }, false},
		"another umask":    {chmod(0o600), false},
		"an empty folder":  {func(dir string) error { return os.Mkdir(filepath.Join(dir, "empty"), 0o755) }, false},
		"an ignored file":  {write("tmp/log", "more"), false},
		"Git's data":       {write(".git/HEAD", "other"), false},
		"a submodule's":    {write("src/.git", "gitdir: elsewhere"), false},
		"the state":        {write("terraform.tfstate", "{}"), false},
		"a module":         {write("infra/main.tf", "locals {}"), false},
		"a plan":           {write("out", zipWith(t, "tfplan", "tfstate")), false},
		"a state as JSON":  {write("backup.json", `{"version": 4, "terraform_version": "1.9.0"}`), false},
		"a provider cache": {write(".terraform/providers/fly", "binary"), false},
	} {
		start := files{"src/a": "one", ".dockerignore": "tmp\n", "tmp/log": "", ".git/HEAD": "main"}
		dir := folder(t, start)
		must(t, c.edit(dir))
		if changes := hashOf(t, dir) != hashOf(t, folder(t, start)); changes != c.changes {
			t.Errorf("after %s, the hash has changed: %t", name, changes)
		}
	}
}

func TestTerraformsFilesAreNotSent(t *testing.T) {
	t.Parallel()
	const state = "{\n  \"version\": 4,\n  \"terraform_version\": \"1.9.0\",\n  \"serial\": 1}"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(state, ""), "\x00") + "\x00"
	dir := folder(t, files{
		"main.tf": "", "infra/db.tf.json": "", "terraform.tfstate": "", "terraform.tfstate.1700000000.backup": "", "errored.tfstate": "",
		"terraform.tfstate.d/pr-1/terraform.tfstate": "", ".terraform.tfstate.lock.info": "", ".terraform.lock.hcl": "", ".terraformrc": "",
		".terraform/environment": "", "Prod.TFVARS": "", "a.auto.tfvars.json": "", "main.tftest.hcl": "",
		"release.zip": zipWith(t, "tfplan"), "pulled": state, "plan.json": `{"format_version":"1.2","terraform_version":"1.9.0"}`,
		"main.tf~": "", "main.tf.orig": "", ".main.tf.swp": "", "terragrunt.hcl": "", "with-bom": "\ufeff" + state, "from-powershell": utf16,
		"sorted": `{"check_results": null, "lineage": "a-1", "outputs": {}}`,

		"example.tf/index.html": "",
		"assets.zip":            zipWith(t, "logo.png"), "package.json": `{"version": "1.0.0"}`, "model.tflite": "", "terraform.go": "", ".git/refs/heads/fix.tf": "",
	})
	wantSent(t, Source{Context: dir}, ".git/refs/heads/fix.tf", "Dockerfile", "assets.zip", "example.tf/index.html", "model.tflite", "package.json", "terraform.go")
}

func TestOnlyARuleThatMeansTerraformsFileBringsItBack(t *testing.T) {
	t.Parallel()
	for rules, want := range map[string][]string{
		"!infra/main.tf":           {"infra/main.tf"},
		"!**/*.tf":                 {"infra/main.tf", "other.tf"},
		"!plan":                    {"plan"},
		"!infra/main.tf\n infra\n": nil,
		"*\n!infra\n!*.json\n!*":   nil,
	} {
		dir := folder(t, files{
			"Dockerfile.dockerignore": rules + "\nDockerfile*", "infra/main.tf": "", "infra/terraform.tfstate": "", "other.tf": "",
			"a.tfvars.json": "", "plan": zipWith(t, "tfplan"),
		})
		wantSent(t, Source{Context: dir}, want...)
	}
}

func TestWhichIgnoreFileCounts(t *testing.T) {
	t.Parallel()
	const own = "\n*ignore\nDockerfile\ndocker"
	dir := folder(t, files{
		"a": "", "b": "", "c": "", ".dockerignore": "a" + own, "docker/prod": "FROM scratch", "docker/prod.dockerignore": "b" + own, "flyignore": "c" + own,
	})
	wantSent(t, Source{Context: dir}, "b", "c")
	wantSent(t, Source{Context: dir, Dockerfile: "docker/prod"}, "a", "c")
	wantSent(t, Source{Context: dir, Dockerfile: "docker/prod", Ignorefile: "flyignore"}, "a", "b")
}

func TestTheConfigurationsPathsStartInItsFolder(t *testing.T) {
	t.Parallel()
	const rest = "\nDockerfile\n**/Dockerfile\n**/ignore\n**/*.toml"
	dir := folder(t, files{
		"a": "", "b": "", "ignore": "a" + rest, "fly.toml": "root", "web/fly.toml": "web", "web/Dockerfile": "FROM scratch", "web/ignore": "b" + rest,
		"one/fly.toml": "twin", "two/fly.toml": "twin",
	})
	named := func(text string) Source {
		return Source{Context: dir, Config: ConfigPaths{Dockerfile: "Dockerfile", Ignorefile: "ignore", Text: text}}
	}
	wantSent(t, named("root"), "b")
	wantSent(t, named("web"), "a")
	wantSent(t, named("from a template"), "b")
	if _, err := Hash(t.Context(), named("twin")); err == nil || !strings.Contains(err.Error(), "one and two have the same") {
		t.Errorf("two files with the text give the error %v", err)
	}
}

func TestAnIgnoreFileWhoseLinesEndInCRIsRefused(t *testing.T) {
	t.Parallel()
	_, err := Hash(t.Context(), Source{Context: folder(t, files{".dockerignore": "tmp\r.env\r"})})
	if err == nil || !strings.Contains(err.Error(), "ends its lines with CR") {
		t.Errorf("the error is %v", err)
	}
}

func TestAnIgnoreFileAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{"\ufeff.*\r\nsecret\r\n", "  .*  \n\n# a comment\n/secret/", ".*\n./secret"} {
		wantSent(t, Source{Context: folder(t, files{".dockerignore": rules, ".env": "", "secret/key": "", "kept": ""})}, "Dockerfile", "kept")
	}
}

func TestTheSameFilesAreIgnoredAsByBuildKit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 0))
	pick := func(depth int, segments ...string) (joined string) {
		for range 1 + random.IntN(depth) {
			joined = path.Join(joined, segments[random.IntN(len(segments))])
		}
		return joined
	}
	tree := files{"x": "", "y.go": ""}
	for range 40 {
		tree[pick(3, "a", "b", "cc")+"/"+pick(1, "x", "y.go", "z.md")] = ""
	}
	dir, ignorefile := folder(t, tree), filepath.Join(t.TempDir(), "rules")
	whole, err := fsutil.NewFS(dir)
	must(t, err)
	for range 500 {
		var rules []string
		for range 1 + random.IntN(4) {
			rules = append(rules, []string{"", "!"}[random.IntN(2)]+pick(3, "a", "b", "c?", "*", "**", "x", "*.go"))
		}
		must(t, os.WriteFile(ignorefile, []byte(strings.Join(rules, "\n")), 0o644))
		filtered, err := fsutil.NewFilterFS(whole, &fsutil.FilterOpt{ExcludePatterns: rules})
		must(t, err)
		if got, want := sent(t, Source{Context: dir, Ignorefile: ignorefile}), filesOf(t, filtered); !slices.Equal(got, want) {
			t.Fatalf("with the rules %q the builder gets\n%q\nand BuildKit would take\n%q", rules, got, want)
		}
	}
}

func TestAnIgnoredFolderIsEnteredOnlyForARuleThatNeedsIt(t *testing.T) {
	t.Parallel()
	dir := folder(t, nil)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	// No walk survives this folder, because its paths are longer than the system allows.
	must(t, root.MkdirAll("node_modules/"+strings.Repeat(strings.Repeat("d", 200)+"/", 30), 0o755))
	for rules, enters := range map[string]bool{
		"node_modules": false, "**/node_modules\n!README.md": false, "*\n!src/**": false, "!**/keep\nnode_modules": false,
		"node_modules\n!node_modules/left-pad/index.js": false,
		"node_modules\n!**/keep":                        true,
	} {
		must(t, workbench.WriteFiles(dir, files{".dockerignore": rules}))
		if _, err := Hash(t.Context(), Source{Context: dir}); (err != nil) != enters {
			t.Errorf("with the rules %q, the walk gave: %.80v", rules, err)
		}
	}
}

func TestALinkIsNotFollowed(t *testing.T) {
	t.Parallel()
	dir, outside := folder(t, nil), folder(t, files{"key": "one"})
	must(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	must(t, os.Symlink(filepath.Join(outside, "key"), filepath.Join(dir, "file")))
	must(t, os.Symlink("nowhere", filepath.Join(dir, "dangling")))
	wantSent(t, Source{Context: dir}, "Dockerfile", "dangling", "file", "folder")
	before := hashOf(t, dir)
	must(t, workbench.WriteFiles(outside, files{"key": "two"}))
	if hashOf(t, dir) != before {
		t.Error("the hash follows a file outside the context")
	}
}

func TestASourceThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{"empty": " \n", "utf16": "\xff\xfe.\x00e\x00n\x00v\x00", "invalid": "[a", "huge": strings.Repeat("#", maxTextBytes+1)})
	for want, source := range map[string]Source{
		"does not exist":             {Context: filepath.Join(dir, "missing")},
		"is not a folder":            {Context: filepath.Join(dir, "empty")},
		"there is no Dockerfile at":  {Context: t.TempDir()},
		"is not a regular file":      {Context: dir, Dockerfile: "."},
		"empty is empty":             {Context: dir, Dockerfile: "empty"},
		"limit of 1 MB":              {Context: dir, Dockerfile: "huge"},
		"there is no ignore file at": {Context: dir, Ignorefile: "missing"},
		"is not UTF-8 text":          {Context: dir, Ignorefile: "utf16"},
		"has an invalid rule":        {Context: dir, Ignorefile: "invalid"},
	} {
		if _, err := Hash(t.Context(), source); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAContextPastTheLimitNamesItsLargestFolders(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{"videos/a": "", "videos/b": "", "dump.sql": ""})
	for name, size := range map[string]int64{"videos/a": 2e9, "videos/b": 1e9, "dump.sql": 15e8} {
		must(t, os.Truncate(filepath.Join(dir, name), size))
	}
	const want = "4.5GB, more than 4 GB, which is the provider's limit. Its largest parts are videos (3GB in 2 files), dump.sql (1.5GB in 1 file)"
	if _, err := Hash(t.Context(), Source{Context: dir}); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}
