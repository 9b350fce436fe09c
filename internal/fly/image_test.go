package fly

import (
	"strings"
	"testing"
)

func TestImageSatisfies(t *testing.T) {
	a, b := "@sha256:"+strings.Repeat("a", 64), "@sha256:"+strings.Repeat("b", 64)
	for _, c := range []struct {
		live, wanted string
		want         bool
	}{
		{"nginx:latest", "nginx", true},
		{"docker.io/library/nginx:latest", "nginx", true},
		{"docker-hub-mirror.fly.io/library/nginx:1" + a, "nginx:1", true},
		{"localhost:5000/app:1" + a, "localhost:5000/app:1", true},
		{"nginx" + a, "nginx", true},
		{"nginx:1" + a, "nginx" + a, true},
		{"Not An Image", "Not An Image", true},
		{"nginx:1", "nginx:2", false},
		{"nginx" + a, "nginx:1", false},
		{"nginx:1" + a, "nginx:1" + b, false},
		{"nginx:1", "nginx:1" + a, false},
		{"ghcr.io/library/nginx", "nginx", false},
		{"nginx@sha256:short", "nginx", false},
		{"", "nginx", false},
	} {
		equal(t, c.live+" for "+c.wanted, ImageSatisfies(c.live, c.wanted), c.want)
	}
}

func TestPinImage(t *testing.T) {
	equal(t, "tag", PinImage("nginx:1", "sha256:a"), "nginx:1@sha256:a")
	equal(t, "pinned", PinImage("nginx@sha256:b", "sha256:a"), "nginx@sha256:b")
	equal(t, "no digest", PinImage("nginx", ""), "nginx")
	equal(t, "no image", PinImage("", "sha256:a"), "")
}
