package provider_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	anyFence     = regexp.MustCompile("(?s)```.*?```")
	link         = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	namedAnchor  = regexp.MustCompile(`<a id="([^"]+)"`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func proseOf(t *testing.T, path string) string {
	return anyFence.ReplaceAllString(readFile(t, path), "")
}

// anchorsOf returns the anchors that GitHub gives a page.
func anchorsOf(t *testing.T, path string) (anchors []string) {
	prose := proseOf(t, path)
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	for _, match := range namedAnchor.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, match[1])
	}
	return anchors
}

func TestEveryLinkWithinTheProjectResolves(t *testing.T) {
	for _, page := range glob(t, "*.md", "docs/*.md", "docs/*/*.md") {
		for _, match := range link.FindAllStringSubmatch(proseOf(t, page), -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			target := page
			file, anchor, _ := strings.Cut(match[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(t, target), anchor) {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			}
		}
	}
}

// quotedMessage matches a row of a table that begins with a message.
var quotedMessage = regexp.MustCompile("(?m)^\\| (?:The apply warned |The warning )?`([^`]+)` \\|")

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var code strings.Builder
	for _, dir := range []string{"build", "deploy", "fly", "framework", "lifecycle", "provider", "service"} {
		err := filepath.WalkDir(filepath.Join("..", dir), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				code.WriteString(readFile(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	messages := quotedMessage.FindAllStringSubmatch(readFile(t, glob(t, "templates/guides/troubleshooting.md.tmpl")[0]), -1)
	if len(messages) == 0 {
		t.Fatal("the guide quotes no message")
	}
	for _, message := range messages {
		if !strings.Contains(code.String(), message[1]) {
			t.Errorf("no message has %q", message[1])
		}
	}
}
