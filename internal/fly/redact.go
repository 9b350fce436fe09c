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
	// Shorter values occur in ordinary text, where blanking them would only hint at them.
	minSecretLength = 6
)

// printable makes a server's text fit for a terminal: one short line, without
// any secret that the server echoed.
func printable(text string, secrets []string) string {
	text = strings.ToValidUTF8(text, "")
	for _, secret := range echoesOf(secrets) {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(text) > maxMessageLength {
		return strings.ToValidUTF8(text[:maxMessageLength], "") + "..."
	}
	return text
}

// echoesOf gives the forms in which secrets may come back: whole or line by
// line, and plain or quoted. The longest come first, since one may hold another.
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

// redactedError is an error of net/http, which quotes the reply that it cannot parse.
type redactedError struct {
	text  string
	cause error
}

func redactError(err error, secrets []string) error {
	return &redactedError{text: printable(err.Error(), secrets), cause: err}
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }
