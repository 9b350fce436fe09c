package fly

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	redacted         = "[redacted]"
	maxMessageLength = 600
	// Shorter values also occur in ordinary text, where redacting them would reveal what they are.
	minSecretLength = 6
)

// Printable prepares a server's text for a terminal. It returns one short line, with any secret that
// the server echoed redacted.
func Printable(text string, secrets []string) string {
	text = strings.ToValidUTF8(text, "")
	for _, secret := range echoesOf(secrets) {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return shorten(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
}

func shorten(text string) string {
	if len(text) > maxMessageLength {
		return strings.ToValidUTF8(text[:maxMessageLength], "") + "..."
	}
	return text
}

// echoesOf returns the forms in which a server may echo the secrets: whole or line by line, and plain
// or escaped. The longest come first, because one form may contain another.
func echoesOf(secrets []string) []string {
	var echoes []string
	for _, secret := range secrets {
		for _, piece := range append(strings.Split(secret, "\n"), secret) {
			if piece = strings.TrimSpace(piece); len(piece) < minSecretLength {
				continue
			}
			inGo := strconv.Quote(piece)
			inJSON, _ := json.Marshal(piece) // a string always encodes
			echoes = append(echoes, piece, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]))
		}
	}
	slices.SortFunc(echoes, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(echoes)
}

// redactedError wraps an error from net/http, which can quote a reply that it failed to parse.
type redactedError struct {
	text  string
	cause error
}

func redactError(err error, secrets []string) error {
	return &redactedError{text: Printable(err.Error(), secrets), cause: err}
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
