package registry

import (
	"errors"
	"net/url"
	"testing"
)

func TestWhichHostsGetARegistrysLogin(t *testing.T) {
	t.Parallel()
	client := New(Options{Logins: []Login{
		{"registry.example.com", "me", "one"}, {"git.example.com", "me", "one"}, {"other.example.com", "me", "two"},
	}})
	for _, c := range []struct {
		registry, address string
		want              bool
	}{
		{"ghcr.io", "https://ghcr.io/token", true},
		{"index.docker.io", "https://auth.docker.io/token", true},
		{"registry.gitlab.com", "https://gitlab.com/jwt/auth", true},
		{"registry.gitlab.com", "http://gitlab.com/jwt/auth", false},
		{"registry.example.com", "https://git.example.com/jwt/auth", true},
		{"registry.example.com", "https://other.example.com/token", false},
		{"registry.example.com", "https://auth.example.com/token", false},
		{"registry.example.com", "https://example.com/token", false},
		{"mine.azurecr.io", "https://yours.azurecr.io/token", false},
		{"127.0.0.1:5000", "http://127.0.0.1:5001/token", false},
		{"ghcr.io", "https://ghcr.io.example.com/token", false},
	} {
		if address, _ := url.Parse(c.address); client.sharesLogin(address, c.registry) != c.want {
			t.Errorf("%s gets the login of %s: want %t", c.address, c.registry, c.want)
		}
	}
}

func TestHostOf(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"GHCR.io/example": "ghcr.io", "docker.io": "index.docker.io", "https://index.docker.io/v1/": "index.docker.io", "localhost:5000": "localhost:5000",
		"": "", "me:secret@ghcr.io": "",
	} {
		if got, err := HostOf(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q and %v, want %q", address, got, err, want)
		}
	}
}

func TestAnErrorHoldsNoCredential(t *testing.T) {
	client := New(Options{Logins: []Login{{Username: "me", Password: "hunter2-hunter2"}}})
	for text, want := range map[string]string{
		"bad login Basic bWU6aHVudGVyMi1odW50ZXIy, or hunter2-hunter2": "bad login Basic [redacted], or [redacted]",
		"bad header Bearer eyJhbGciOi.JSUzI1NiJ9 here":                 "bad header Bearer [redacted] here",
		"no token in bearer response:\n{\"accessToken\":\"abc\"}":      "no token in bearer response: [redacted]",
	} {
		if got := client.classify(t.Context(), errors.New(text)).Error(); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
