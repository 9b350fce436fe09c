package export

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
)

const providerSource = "terraformproviderfly/fly"

// The files that belong to no app, without their extension.
const (
	providersFile = "providers"
	importsFile   = "imports"
	servicesFile  = "services"
)

// takenFileNames holds those, and the names that Terraform or Windows treats specially.
var takenFileNames = regexp.MustCompile(`^(providers|imports|services|override|con|prn|aux|nul|com\d|lpt\d)$`)

// module is the configuration that is being written.
type module struct {
	org   string
	files []file
	// current is the file that gets the resources.
	current, imports *hclwrite.File
	isCurrentEmpty   bool
	// counts holds how often each address and file name has been asked for.
	counts map[string]int
	report Report
}

func newModule(org string) *module {
	return &module{org: org, imports: hclwrite.NewEmptyFile(), counts: map[string]int{}}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName joins the letters and digits of a name with a separator. A name that its kind has already gets a number.
func (m *module) uniqueName(kind, name, separator string) string {
	const maxLength = 100
	name = strings.ReplaceAll(strings.ToLower(name), "*", " wildcard ")
	name = notInName.ReplaceAllString(name, separator)
	name = strings.Trim(name[:min(len(name), maxLength)], separator)
	if name == "" {
		name = "unnamed"
	}
	unique := name
	for m.counts[kind+"."+unique] > 0 {
		m.counts[kind+"."+name]++
		unique = name + separator + strconv.Itoa(m.counts[kind+"."+name])
	}
	m.counts[kind+"."+unique] = 1
	return unique
}

// fileName returns what the names of an app's files begin with.
func (m *module) fileName(app string) string {
	for {
		if name := m.uniqueName("file", app, "-"); !takenFileNames.MatchString(name) {
			return name
		}
	}
}

// address is that of a resource.
type address struct{ typeName, name string }

func (a address) String() string { return a.typeName + "." + a.name }

func (a address) attribute(name string) expression { return reference(a.typeName, a.name, name) }

// newAddress names a resource after its object.
func (m *module) newAddress(typeName string, words ...string) address {
	name := m.uniqueName(typeName, strings.Join(words, " "), "_")
	if name[0] <= '9' {
		name = "_" + name
	}
	return address{typeName, name}
}

// resource is a block that is being written.
type resource struct {
	address
	body *hclwrite.Body
}

func (r resource) set(name string, value expression) { r.body.SetAttributeRaw(name, value) }

// setIf is for an argument that has a default.
func (r resource) setIf(differs bool, name string, value expression) {
	if differs {
		r.set(name, value)
	}
}

// add begins a resource, and writes the block that imports it by its keys.
func (m *module) add(at address, keys ...string) resource {
	block := appendBlock(m.imports.Body(), m.report.Resources == 0, "import")
	block.SetAttributeRaw("to", reference(at.typeName, at.name))
	block.SetAttributeRaw("id", text(strings.Join(keys, ",")))
	body := appendBlock(m.current.Body(), m.isCurrentEmpty, "resource", at.typeName, at.name)
	m.report.Resources++
	m.isCurrentEmpty = false
	return resource{at, body}
}

// inFile puts the resources that write adds into a file, if there are any.
func (m *module) inFile(name string, write func()) {
	m.current, m.isCurrentEmpty = hclwrite.NewEmptyFile(), true
	write()
	if !m.isCurrentEmpty {
		m.addHCL(name, m.current)
	}
}

func (m *module) addHCL(name string, content *hclwrite.File) {
	m.files = append(m.files, file{path: name + ".tf", content: hclwrite.Format(content.Bytes())})
}

// addPrivateFile adds a file that may hold a secret.
func (m *module) addPrivateFile(path string, content []byte) {
	m.files = append(m.files, file{path: path, content: content, isPrivate: true})
	m.report.PrivateFiles = append(m.report.PrivateFiles, path)
}

func (m *module) leaveOut(format string, args ...any) {
	m.report.LeftOut = append(m.report.LeftOut, fmt.Sprintf(format, args...))
}

func (m *module) note(format string, args ...any) {
	m.report.Notes = append(m.report.Notes, fmt.Sprintf(format, args...))
}

func (m *module) fail(what string, err error) {
	m.report.Failures = append(m.report.Failures, fmt.Sprintf("%s: %v", what, err))
}

// finish returns all files.
func (m *module) finish() []file {
	providers := hclwrite.NewEmptyFile()
	settings := appendBlock(providers.Body(), true, "terraform")
	settings.SetAttributeRaw("required_version", text(">= 1.5"))
	appendBlock(settings, false, "required_providers").SetAttributeRaw("fly", object(map[string]expression{"source": text(providerSource)}))
	appendBlock(providers.Body(), false, "provider", "fly").SetAttributeRaw("org", text(m.org))
	m.addHCL(providersFile, providers)
	m.addHCL(importsFile, m.imports)

	m.noteCredentials()

	folders := map[string]bool{}
	for _, private := range m.report.PrivateFiles {
		folders[path.Dir(private)] = true
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		const ignoreAll = "# These files may hold secrets. Read them before you remove this file and commit them.\n*\n"
		m.files = append(m.files, file{path: path.Join(folder, ".gitignore"), content: []byte(ignoreAll), isPrivate: true})
	}
	return m.files
}
