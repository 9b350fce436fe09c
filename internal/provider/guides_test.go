package provider_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// shop is the app of the quickstart, from which every guide goes on.
const shop = "example-shop"

var (
	terraformFence = regexp.MustCompile("(?s)```terraform\n(.*?)```")
	tomlFence      = regexp.MustCompile("(?s)```toml\n(.*?)```")
)

// walk is a way through some sections of a guide. It must apply each of their examples.
type walk struct {
	guide    string
	sections []string
	run      func(r *reader)
}

func allWalks() []walk { return slices.Concat(deployWalks, dataWalks, adoptWalks, recipeWalks()) }

// sectionsOf returns the text under each heading of a page. That above the first has the title "".
func sectionsOf(t *testing.T, path string) map[string]string {
	sections := map[string]string{}
	for _, section := range strings.Split("\n"+readFile(t, path), "\n## ") {
		title, text, _ := strings.Cut(section, "\n")
		sections[title] = text
	}
	return sections
}

// reader follows a guide through a real CLI, in a copy of the quickstart.
type reader struct {
	*acctest.Env
	t        *testing.T
	cli      *acctest.CLI
	sections map[string]string
	// main is the reader's main.tf, and taken holds the examples that have gone into it.
	main  *hclwrite.File
	taken []string
}

func newReader(t *testing.T) *reader {
	env := acctest.Emulated(t, emulator.Options{AutoIssueCertificates: true})
	r := &reader{Env: env, t: t, cli: env.CLI()}
	r.Must(os.CopyFS(r.cli.Dir, os.DirFS(filepath.Join(checkout, "examples", "quickstart"))))
	r.main = r.parse(r.cli.Read("main.tf"))
	return r
}

func (r *reader) parse(text string) *hclwrite.File {
	file, diags := hclwrite.ParseConfig([]byte(text), "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		r.t.Fatal(diags)
	}
	return file
}

// take puts the next example of a section into main.tf, with some of its texts replaced.
func (r *reader) take(section string, replacements ...string) *reader {
	examples := terraformFence.FindAllStringSubmatch(r.sections[section], -1)
	next := slices.IndexFunc(examples, func(match []string) bool { return !slices.Contains(r.taken, match[1]) })
	if next < 0 {
		r.t.Fatalf("the section %q has no more examples", section)
	}
	r.taken = append(r.taken, examples[next][1])
	for _, block := range r.parse(strings.NewReplacer(replacements...).Replace(examples[next][1])).Body().Blocks() {
		if block.Type() != "import" {
			r.remove(block.Type(), block.Labels()...)
		}
		r.main.Body().AppendBlock(block)
	}
	return r
}

func (r *reader) remove(kind string, labels ...string) {
	r.main.Body().RemoveBlock(r.main.Body().FirstMatchingBlock(kind, labels))
}

func (r *reader) toml(section string) string {
	return tomlFence.FindStringSubmatch(r.sections[section])[1]
}

func (r *reader) write(name, content string) { r.Must(r.cli.Write(name, content)) }

func (r *reader) apply(args ...string) string {
	r.t.Helper()
	return r.cli.Configure(string(r.main.Bytes())).Apply(args...)
}

func (r *reader) machinesOf(group string) []emulator.Machine {
	r.Fly.Settle()
	return slices.DeleteFunc(r.Fly.Machines(shop), func(m emulator.Machine) bool { return m.Metadata["fly_process_group"] != group })
}

func (r *reader) wantServing(group string) {
	r.t.Helper()
	acctest.WantEqual(r.t, "the app serves", r.Fly.CanServe(shop, group), true)
	r.cli.WantEmptyPlan()
}

func TestAccGuidesDoWhatTheySay(t *testing.T) {
	t.Parallel()
	for _, w := range sample.Of(t, allWalks()) {
		t.Run(w.guide+"/"+w.sections[0], func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			r.sections = sectionsOf(t, filepath.Join(checkout, "templates", "guides", w.guide+".md.tmpl"))
			w.run(r)
			examples := 0
			for _, title := range w.sections {
				examples += len(terraformFence.FindAllString(r.sections[title], -1))
			}
			acctest.WantEqual(t, "the examples that were applied", len(r.taken), examples)
		})
	}
}

// A page can also include a file of examples/, which has tests of its own.
func TestEveryExampleInAPageHasAWalk(t *testing.T) {
	for _, path := range glob(t, "templates/*.tmpl", "templates/*/*.tmpl") {
		guide := strings.TrimSuffix(filepath.Base(path), ".md.tmpl")
		for title, text := range sectionsOf(t, path) {
			isWalked := slices.ContainsFunc(allWalks(), func(w walk) bool { return w.guide == guide && slices.Contains(w.sections, title) })
			if terraformFence.MatchString(text) && !isWalked {
				t.Errorf("no test applies the example under %q in %s", title, path)
			}
		}
	}
}
