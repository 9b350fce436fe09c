package fly

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"
)

func TestTokenForms(t *testing.T) {
	for text, want := range map[string][2]string{
		"fo1_u":                                {"Bearer fo1_u", "Bearer fo1_u"},
		"Bearer plain":                         {"Bearer plain", "Bearer plain"},
		"fm2_a+/=":                             {"FlyV1 fm2_a+/=", "FlyV1 fm2_a+/="},
		"FlyV1 fm2_a,fm2_b":                    {"FlyV1 fm2_a,fm2_b", "FlyV1 fm2_a,fm2_b"},
		" bearer\tFLYV1  fm1r_a , fm1a_b,\r\n": {"FlyV1 fm1r_a,fm1a_b", "FlyV1 fm1r_a,fm1a_b"},
		"fo1_u,fm2_a":                          {"FlyV1 fm2_a", "FlyV1 fm2_a,fo1_u"},
	} {
		token := must(ParseToken(text))(t)
		equal(t, text, [2]string{token.restHeader(), token.graphQLHeader()}, want)
	}
}

func TestTokenRefusals(t *testing.T) {
	for text, reason := range map[string]string{
		"": "empty", " , ": "empty", "FlyV1": "empty", `"FlyV1 fm2_HUSH"`: "quotation mark",
		"fm2_HUSH\nmore": "line break", "fm2_HUSH more": "space", "fm2_HUSH…": "character",
	} {
		if got := fmt.Sprint(errorOf(ParseToken(text))); !strings.Contains(got, reason) || strings.Contains(got, "HUSH") {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func FuzzToken(f *testing.F) {
	for _, seed := range []string{"", "fo1_u", "Bearer FlyV1 fm2_a, fm2_b,fo1_u\n", "FlyV1", "'fm2_a'", "a\r\nHost: b", ",Bearer"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		for _, header := range []string{token.restHeader(), token.graphQLHeader()} {
			if !httpguts.ValidHeaderFieldValue(header) || len(strings.Fields(header)) != 2 {
				t.Errorf("%q is not a scheme and a credential", header)
			}
		}
		for _, part := range token.parts() {
			if !strings.Contains(text, part) {
				t.Errorf("%q is not in the input", part)
			}
		}
	})
}
