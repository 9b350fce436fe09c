package fly

import (
	"errors"
	"slices"
	"strings"
)

// Token is a parsed Fly API token. Printing one shows nothing of it.
type Token struct {
	macaroons  []string
	userTokens []string
}

// ParseToken accepts a token in any form that flyctl prints: with or without a scheme, as a
// comma-separated list, and with stray white space. Its errors never quote the input.
func ParseToken(text string) (Token, error) {
	var token Token
	for part := range strings.SplitSeq(stripSchemes(text), ",") {
		part = strings.TrimSpace(part)
		switch {
		case part == "":
		case strings.ContainsAny(part, `"'`):
			return Token{}, errors.New("the token holds a quotation mark; remove the quotes that were copied with it")
		case strings.ContainsFunc(part, func(r rune) bool { return r <= ' ' || r > '~' }):
			return Token{}, errors.New("the token holds a space, a line break or a character that no token has; copy it again as one line")
		case isMacaroon(part):
			token.macaroons = append(token.macaroons, part)
		default:
			token.userTokens = append(token.userTokens, part)
		}
	}
	if len(token.parts()) == 0 {
		return Token{}, errors.New(`the token is empty, or only a scheme such as "FlyV1"; in a shell, quote the whole value, which holds a space`)
	}
	return token, nil
}

func stripSchemes(text string) string {
	for {
		text = strings.TrimSpace(text)
		first := text
		if end := strings.IndexAny(text, " \t\r\n"); end >= 0 {
			first = text[:end]
		}
		if !strings.EqualFold(first, "Bearer") && !strings.EqualFold(first, "FlyV1") {
			return text
		}
		text = text[len(first):]
	}
}

func isMacaroon(part string) bool {
	return strings.HasPrefix(part, "fm2_") || strings.HasPrefix(part, "fm1r_") || strings.HasPrefix(part, "fm1a_")
}

func (t Token) parts() []string { return slices.Concat(t.macaroons, t.userTokens) }

// HasUserToken reports whether it holds a user's own token. One from `fly tokens create` does not.
func (t Token) HasUserToken() bool { return len(t.userTokens) > 0 }

// restHeader returns the Authorization header for the Machines API, which
// expects no user tokens when there are macaroons.
func (t Token) restHeader() string {
	if len(t.macaroons) > 0 {
		return "FlyV1 " + strings.Join(t.macaroons, ",")
	}
	return "Bearer " + strings.Join(t.userTokens, ",")
}

// RegistryPassword returns the token in the form that Fly's registry takes.
func (t Token) RegistryPassword() string { return stripSchemes(t.restHeader()) }

func (t Token) graphQLHeader() string {
	if len(t.macaroons) > 0 {
		return "FlyV1 " + strings.Join(t.parts(), ",")
	}
	return t.restHeader()
}

// bearerHeader returns the Authorization header for the web API, which expects Bearer even for macaroons.
func (t Token) bearerHeader() string { return "Bearer " + strings.Join(t.parts(), ",") }

// String hides the token from %s and %v.
func (Token) String() string { return redacted }

// GoString hides the token from %#v.
func (Token) GoString() string { return redacted }
