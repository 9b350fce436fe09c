package fly

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestEndpointSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"api.machines.dev":                 "https://api.machines.dev/v1",
		"https://api.machines.dev/":        "https://api.machines.dev/v1",
		"https://api.machines.dev/v1":      "https://api.machines.dev/v1",
		"\tHTTPS://api.machines.dev/v1/\n": "https://api.machines.dev/v1",
		"127.0.0.1:4280":                   "http://127.0.0.1:4280/v1",
		"_api.internal:4280":               "http://_api.internal:4280/v1",
		"localhost:4280":                   "http://localhost:4280/v1",
		"[fdaa::3]:4280":                   "http://[fdaa::3]:4280/v1",
		"10.0.0.1":                         "http://10.0.0.1/v1",
		"proxy.flycast/fly":                "http://proxy.flycast/fly/v1",
		"https://127.0.0.1":                "https://127.0.0.1/v1",
		"a.internal.example.com":           "https://a.internal.example.com/v1",
	} {
		equal(t, text, must(ParseEndpoint(text))(t).String(), want)
	}
	for text, want := range map[string]string{
		"api.fly.io":          PublicGraphQLEndpoint,
		PublicGraphQLEndpoint: PublicGraphQLEndpoint,
		"127.0.0.1:1/other/":  "http://127.0.0.1:1/other",
	} {
		equal(t, text, must(ParseGraphQLEndpoint(text))(t).String(), want)
	}
}

func TestEndpointRefusals(t *testing.T) {
	for text, reason := range map[string]string{
		"http://api.machines.dev":       "unencrypted",
		"http://192.0.2.1":              "unencrypted",
		"http://a.internal.example.com": "unencrypted",
		"ftp://example.com":             "scheme",
		"https://user:HUSH@example.com": "user name",
		"example.com?token=HUSH":        "query",
		"example.com#HUSH":              "fragment",
		"":                              "not an address",
		"https://":                      "not an address",
		"example.com:0":                 "not an address",
		"example.com:65536":             "not an address",
		"FlyV1 fm2_HUSH":                "is a token",
		"fm2_HUSH,fm2_HUSH":             "is a token",
		"fo1_HUSH":                      "is a token",
	} {
		for _, parse := range []func(string) (*url.URL, error){ParseEndpoint, ParseGraphQLEndpoint} {
			if got := fmt.Sprint(errorOf(parse(text))); !strings.Contains(got, reason) || strings.Contains(got, "HUSH") {
				t.Errorf("%q: got %s", text, got)
			}
		}
	}
}

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{"", "api.machines.dev", "http://api.machines.dev", "_api.internal:4280/v1/", "[::1%25lo]:1", "a/b%2Fc", "http://a.internal@b", "a#", "[::%25\xaf]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		endpoint, err := ParseEndpoint(text)
		if err != nil {
			return
		}
		// Requests are built from the URL's string form, so that form must have the host that was checked.
		target := must(url.Parse(endpoint.String() + "/apps"))(t)
		safe := target.Scheme == "https" || target.Scheme == "http" && IsPrivateHost(target.Hostname())
		if !safe || target.Host != endpoint.Host || !strings.HasSuffix(target.Path, "/v1/apps") {
			t.Errorf("%q leads to %s", text, target)
		}
	})
}
