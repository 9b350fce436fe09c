package export

import (
	"regexp"
	"slices"
	"strings"
)

// Fly shows variables, build arguments and headers to whoever may read the app, so they are no secrets there, and a
// plan is empty only if the configuration has them. But people do put credentials in them.
var (
	// assignment matches a key that has a text or a list of texts, in TOML or HCL, and the rest of its line.
	assignment     = regexp.MustCompile(`([\w.-]+)["']? *= *\[?["']([^\n]+)`)
	credentialKey  = regexp.MustCompile(`(?i)(secret|token|password|passwd|authorization|credentials?|(api|_)key(_base)?)$`)
	credentialText = regexp.MustCompile(`://[^/\s:@]*:[^/\s@]+@|^(Bearer|Basic) \S`)
)

// noteCredentials makes each file private that seems to hold a credential, and names the keys.
func (m *module) noteCredentials() {
	for i, each := range m.files {
		if each.isPrivate {
			continue
		}
		var keys []string
		for _, match := range assignment.FindAllSubmatch(each.content, -1) {
			if credentialKey.Match(match[1]) || credentialText.Match(match[2]) {
				keys = append(keys, string(match[1]))
			}
		}
		if len(keys) > 0 {
			slices.Sort(keys)
			m.files[i].isPrivate = true
			m.note("%s seems to hold credentials in %s, so only you can read it. Move them to secrets before you commit it.",
				each.path, strings.Join(slices.Compact(keys), ", "))
		}
	}
}
