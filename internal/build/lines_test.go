package build

import (
	"slices"
	"testing"
)

func TestAStepsNameLeadsToItsLine(t *testing.T) {
	const dockerfile = `FROM scratch AS tools
run make
RUN make test
COPY ["my file", "${HOME:-/root}/"]
RUN echo "$GREETING" \
    > /greeting
RUN <<EOT
set -e
EOT
FROM scratch
RUN make test
`
	for name, want := range map[string][]string{
		"[tools 1/5] RUN make":                           {"2"},
		"[tools 2/5] RUN make test":                      {"3", "11"},
		"[tools 3/5] COPY [my file, /root/]":             {"4"},
		`[tools  4/10] RUN echo "hello"     > /greeting`: {"5"},
		"[tools 5/5] RUN <<EOT (set -e)":                 {"7"},
		"[internal] load build context":                  nil,
	} {
		if got := linesOfStep([]byte(dockerfile), name); !slices.Equal(got, want) {
			t.Errorf("%s: got the lines %v, want %v", name, got, want)
		}
	}
}
