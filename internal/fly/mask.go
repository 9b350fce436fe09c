package fly

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// knownSecrets holds what this process has seen of secrets. It is safe for concurrent use.
type knownSecrets struct {
	values sync.Map
	// apps holds the apps whose secrets it has written or removed.
	apps sync.Map
}

// RememberSecrets records values that a Masker must hide.
func (c *Client) RememberSecrets(values ...string) {
	for _, value := range values {
		c.secrets.values.Store(value, true)
	}
}

// escapeSequence matches a terminal's commands for colours and the cursor, and those for its title and for links.
var escapeSequence = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?`)

// Masker hides known values in a program's output. It does not guess at others, so it cannot make every output safe to show.
type Masker struct{ values []string }

// NewMasker returns a Masker for the token, the remembered secrets, and some more values.
func (c *Client) NewMasker(values []string) Masker {
	values = slices.Concat(values, c.options.Token.parts())
	for value := range c.secrets.values.Range {
		values = append(values, fmt.Sprint(value))
	}
	for _, value := range values {
		values = append(values, partsOf(value)...)
	}
	for _, value := range values {
		if len(value) >= minSecretLength {
			inBase64 := base64.RawStdEncoding.EncodeToString([]byte(value))
			inASCII := strings.Trim(strconv.QuoteToASCII(value), `"`)
			values = append(values, url.QueryEscape(value), url.PathEscape(value), inBase64, inASCII)
		}
	}
	return Masker{values: echoesOf(values)}
}

// partsOf returns what a program may take out of a secret: its decoded form, as a file gets it, a URL's password, and the strings of JSON.
func partsOf(secret string) (parts []string) {
	if decoded, err := base64.StdEncoding.DecodeString(secret); err == nil {
		parts = append(parts, string(decoded))
	}
	if address, err := url.Parse(secret); err == nil {
		password, _ := address.User.Password()
		parts = append(parts, password)
	}
	decoder := json.NewDecoder(strings.NewReader(secret))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, isText := token.(string); isText {
			parts = append(parts, text)
		}
	}
	return parts
}

// Text returns a message without known values or control characters.
func (m Masker) Text(message string) string {
	// Control characters go first, so that none can hide a secret by standing inside it.
	message = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp)) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(strings.ToValidUTF8(message, ""), ""))
	return m.hide(message)
}

// Lines returns the lines of Text, each of a bounded length.
func (m Masker) Lines(message string) []string {
	lines := strings.Split(strings.TrimRight(m.Text(message), "\n"), "\n")
	for i, line := range lines {
		lines[i] = shorten(strings.ReplaceAll(line, "\t", "  "))
	}
	return lines
}

// hide finds every secret before it replaces any, because masking one could break up another that overlaps it.
func (m Masker) hide(message string) string {
	isSecret := make([]bool, len(message))
	for _, value := range m.values {
		for end := 0; ; {
			i := strings.Index(message[end:], value)
			if i < 0 {
				break
			}
			end += i + len(value)
			for at := end - len(value); at < end; at++ {
				isSecret[at] = true
			}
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
