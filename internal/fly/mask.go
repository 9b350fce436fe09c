package fly

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// knownSecrets holds the secret values that have passed through this process. It is safe for concurrent use.
type knownSecrets struct {
	mu     sync.Mutex
	values map[string]bool
}

// RememberSecrets records values that a Masker must hide.
func (c *Client) RememberSecrets(values ...string) {
	c.secrets.mu.Lock()
	defer c.secrets.mu.Unlock()
	if c.secrets.values == nil {
		c.secrets.values = map[string]bool{}
	}
	for _, value := range values {
		c.secrets.values[value] = true
	}
}

var (
	// escapeSequence matches a terminal's commands for colours and the cursor, and those for its title and for links.
	escapeSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?`)
	urlPassword    = regexp.MustCompile(`(://[^\s:/@]*:)[^\s/]+@`)
	// credential matches Fly's tokens and Tigris's secret keys.
	credential = regexp.MustCompile(`\b(?:fm2|fm1[ra]|fo1|tsec)_[\w+/=-]{8,}`)
)

// Masker makes a program's output fit to show in an error.
type Masker struct {
	values *strings.Replacer
	// assignment is nil if no secret's name is known.
	assignment *regexp.Regexp
}

// NewMasker returns a Masker for the token, the remembered secrets, some more values, and whatever is printed as the value of one of some names.
func (c *Client) NewMasker(values, names []string) Masker {
	c.secrets.mu.Lock()
	values = slices.AppendSeq(slices.Concat(values, c.options.Token.parts()), maps.Keys(c.secrets.values))
	c.secrets.mu.Unlock()
	for _, value := range values {
		values = append(values, partsOf(value)...)
	}
	for _, value := range values {
		if len(value) >= minSecretLength {
			values = append(values, url.QueryEscape(value), url.PathEscape(value), base64.RawStdEncoding.EncodeToString([]byte(value)), strings.Trim(strconv.QuoteToASCII(value), `"`))
		}
	}
	var pairs []string
	for _, echo := range echoesOf(values) {
		pairs = append(pairs, echo, redacted)
	}
	masker := Masker{values: strings.NewReplacer(pairs...)}
	if len(names) > 0 {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
		}
		name := `\b(?:` + strings.Join(quoted, "|") + `)`
		// After a bare colon, a sentence such as "is not set" is no value.
		masker.assignment = regexp.MustCompile(`(?m)(` + name + `(?:\\?["'])?(?:\s*=>?\s*|\\?["']:\s*|:\s*["'])).+|(` + name + `: *)(?:\S*[^a-z\s].*|\S+$|\b[a-z]+ \w+:.*)`)
	}
	return masker
}

// jsonString matches a string that is a value in a JSON object.
var jsonString = regexp.MustCompile(`":\s*("(?:[^"\\]|\\.)*")`)

// partsOf returns what a program may take out of a secret: its decoded form, as a file gets it, a URL's password, and the strings of a JSON object.
func partsOf(secret string) (parts []string) {
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil {
		parts = append(parts, string(decoded))
	}
	if address, err := url.Parse(secret); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	for _, match := range jsonString.FindAllStringSubmatch(secret, -1) {
		var part string
		if json.Unmarshal([]byte(match[1]), &part) == nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// Lines returns the lines of a message without secrets or control characters, each of a bounded length.
func (m Masker) Lines(message string) []string {
	// Control characters go first, so that none can hide a secret by standing inside it.
	message = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Cf, r)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(strings.ToValidUTF8(message, ""), ""))
	message = credential.ReplaceAllString(urlPassword.ReplaceAllString(m.values.Replace(message), "${1}"+redacted+"@"), redacted)
	if m.assignment != nil {
		message = m.assignment.ReplaceAllString(message, "${1}${2}"+redacted)
	}
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = shorten(strings.ReplaceAll(line, "\t", "  "))
	}
	return lines
}
