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
	client.RememberSecrets("redis://default:only%2Fin-a-url@cache", "with space&sign", "env-and-more", "amqp://guest", `{"key": "inner-key"}`, "pä/ss&word")
	masker := client.NewMasker([]string{"from-the-env"}, []string{"API_KEY"})
	for message, want := range map[string]string{ //nolint:gosec // G101: the secrets are made up.
		"\x1b[31mred\x1b[0m\x1b]0;title\x07 \x00text\r\u202e\xff":            "red text",
		"wrong password only/in-a-url or only%2Fin-a-url":                    "wrong password [redacted] or [redacted]",
		"GET /?q=with+space%26sign":                                          "GET /?q=[redacted]",
		"overlap from-the-env-and-more":                                      "overlap [redacted]",
		"amqp://guest:unknown@queue":                                         "[redacted]:[redacted]@queue",
		"mysql://me:a/b+c@db and http://a.test:80/b@c":                       "mysql://me:[redacted]@db and http://a.test:80/b@c",
		"panic:\n\tmain.go:1\n":                                              "panic:|  main.go:1",
		"a-user-token hunter2-\x1b[1mhunter2 from-the-env":                   "[redacted] [redacted] [redacted]",
		`second line, "first line\nsecond line" and file content`:            `[redacted], "[redacted]" and [redacted]`,
		"dial postgres://me:p@ss@db:5432/x and https://a.test/b@c":           "dial postgres://me:[redacted]@db:5432/x and https://a.test/b@c",
		"token fm2_abcdefgh+/= key tsec_abcdefghij":                          "token [redacted] key [redacted]",
		"API_KEY=a b\n{\"API_KEY\": \"c\"}\n  API_KEY: 'd',":                 "API_KEY=[redacted]|{\"API_KEY\": \"[redacted]|  API_KEY: '[redacted]",
		`inner-key p%C3%A4%2Fss%26word p\u00e4/ss&word aHVudGVyMi1odW50ZXIy`: strings.TrimSpace(strings.Repeat("[redacted] ", 4)),
		"API_KEY: a/b c\nAPI_KEY: abc\nmap[API_KEY:abc B:1]":                 "API_KEY: [redacted]|API_KEY: [redacted]|map[API_KEY:[redacted]",
		`{"msg":"{\"API_KEY\":\"abc\"}"}`:                                    `{"msg":"{\"API_KEY\":[redacted]`,
		"API_KEY: is not set, and nor is MY_API_KEY=":                        "API_KEY: is not set, and nor is MY_API_KEY=",
		strings.Repeat("x", 595) + "hunter2-hunter2":                         strings.Repeat("x", 595) + "[reda...",
	} {
		if got := strings.Join(masker.Lines(message), "|"); got != want {
			t.Errorf("%q gives %q, want %q", message, got, want)
		}
	}
}
