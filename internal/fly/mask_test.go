package fly

import (
	"strings"
	"testing"
)

func TestMasker(t *testing.T) {
	t.Parallel()
	token, err := ParseToken("a-user-token")
	if err != nil {
		t.Fatal(err)
	}
	client := New(Options{Token: token})
	client.RememberSecrets("hunter2-hunter2", "first line\nsecond line", "ZmlsZSBjb250ZW50")
	client.RememberSecrets("redis://default:only%2Fin-a-url@cache", "with space&sign", "env-and-more", `{"key": "inner-key"}`, "pä/ss&word")
	masker := client.NewMasker([]string{"from-the-env"})
	for message, want := range map[string]string{ //nolint:gosec // G101: the secrets are made up.
		"\x1b[31mred\x1b[0m\x1b]0;title\x07 \x00text\r\u202e\xff":            "red text",
		"wrong password only/in-a-url or only%2Fin-a-url":                    "wrong password [redacted] or [redacted]",
		"GET /?q=with+space%26sign":                                          "GET /?q=[redacted]",
		"overlap from-the-env-and-more":                                      "overlap [redacted]",
		"panic:\n\tmain.go:1\n":                                              "panic:|  main.go:1",
		"a-user-token hunter2-\x1b[1mhunter2 from-the-env":                   "[redacted] [redacted] [redacted]",
		`second line, "first line\nsecond line" and file content`:            `[redacted], "[redacted]" and [redacted]`,
		`inner-key p%C3%A4%2Fss%26word p\u00e4/ss&word aHVudGVyMi1odW50ZXIy`: strings.TrimSpace(strings.Repeat("[redacted] ", 4)),
		strings.Repeat("x", 595) + "hunter2-hunter2":                         strings.Repeat("x", 595) + "[reda...",
	} {
		if got := strings.Join(masker.Lines(message), "|"); got != want {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}
