package appconfig

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	codeFence  = "```"
	aCodeFence = "a Markdown code fence, which is no part of a configuration"
)

// syntaxErrorAt returns the error for a fault at a byte of a text. It gives the
// place and never what stands there, because the text may be sensitive.
func syntaxErrorAt(text string, offset int, problem string) error {
	before := text[:offset]
	line := 1 + strings.Count(before, "\n")
	column := 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
	char, _ := utf8.DecodeRuneInString(text[offset:])
	if lookalike := describeLookalike(char); lookalike != "" {
		return fmt.Errorf("line %d has %s, in column %d", line, lookalike, column)
	}
	if column == 1 && strings.HasPrefix(text[offset:], codeFence) {
		return fmt.Errorf("line %d has %s", line, aCodeFence)
	}
	if char == '\r' {
		problem = "a carriage return does not end a line by itself; save the file with LF or CRLF line ends"
	}
	return fmt.Errorf("line %d, column %d: %s", line, column, problem)
}

// describeLookalike names a character that comes with text from a web page or a word processor,
// and that a reader takes for syntax or cannot see. It returns "" for any other.
func describeLookalike(char rune) string {
	switch {
	case char < utf8.RuneSelf:
		return ""
	case strings.ContainsRune("\u00a0\u2007\u202f", char):
		return "a no-break space, which does not count as a space"
	case unicode.IsSpace(char):
		return "a typographic space, which does not count as a space"
	case unicode.Is(unicode.Cf, char):
		return "an invisible character, such as a zero-width space"
	case unicode.Is(unicode.Quotation_Mark, char):
		return "a curly quote, which does not count as a quote"
	case unicode.Is(unicode.Dash, char):
		return "a typographic dash, which does not count as a hyphen"
	}
	return ""
}

// firstLookalike describes the first such character of a text, or returns "".
func firstLookalike(text string) string {
	for _, char := range text {
		if lookalike := describeLookalike(char); lookalike != "" {
			return lookalike
		}
	}
	return ""
}
