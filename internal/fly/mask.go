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
	// urlPassword also matches a password with an unescaped slash, unless what precedes the slash could be a port.
	urlPassword = regexp.MustCompile(`://[^\s:/@\[]*:([^\s/]+|\d*[^\d\s/][^\s@]*)@`)
	// credential matches Fly's tokens and Tigris's secret keys.
	credential = regexp.MustCompile(`\b((?:fm2|fm1[ra]|fo1|tsec)_[\w+/=-]{8,})`)
)

// Masker makes a program's output fit to show in an error.
type Masker struct {
	values []string
	// patterns each have a secret as their first group.
	patterns []*regexp.Regexp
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
	masker := Masker{values: echoesOf(values), patterns: []*regexp.Regexp{urlPassword, credential}}
	if len(names) > 0 {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
		}
		name := `\b(?:` + strings.Join(quoted, "|") + `)`
		masker.patterns = append(masker.patterns, regexp.MustCompile(name+`(?:\\?["'])?(?:\s*=>?\s*|\\?["']:\s*|:\s*["'])(.+)`),
			// After a bare colon, a sentence such as "is not set" is no value.
			regexp.MustCompile(`(?m)`+name+`: *["']?([a-z]*[^a-z\s"'].*|[a-z]+$|[a-z]+ \w+:.*)`))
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
	if match := urlPassword.FindStringSubmatch(secret); match != nil {
		unescaped, _ := url.PathUnescape(match[1])
		parts = append(parts, match[1], unescaped)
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
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(strings.ToValidUTF8(message, ""), ""))
	lines := strings.Split(strings.TrimRight(m.hide(message), "\n"), "\n")
	for i, line := range lines {
		lines[i] = shorten(strings.ReplaceAll(line, "\t", "  "))
	}
	return lines
}

// hide finds every secret before it replaces any, because masking one could break up another that overlaps it.
func (m Masker) hide(message string) string {
	isSecret := make([]bool, len(message))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			isSecret[i] = true
		}
	}
	for _, value := range m.values {
		for end := 0; ; {
			i := strings.Index(message[end:], value)
			if i < 0 {
				break
			}
			end += i + len(value)
			mark(end-len(value), end)
		}
	}
	for _, pattern := range m.patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(message, -1) {
			mark(match[2], match[3])
		}
	}
	var hidden strings.Builder
	for i := range len(message) {
		if !isSecret[i] {
			hidden.WriteByte(message[i])
		} else if i == 0 || !isSecret[i-1] {
			hidden.WriteString(redacted)
		}
	}
	return strings.ToValidUTF8(hidden.String(), "")
}
