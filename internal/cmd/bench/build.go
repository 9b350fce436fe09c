package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	maxBuildRatio = 1.15
	maxContextMB  = 150
)

// twoStages packs its sources in one stage, and ships them with the pack.
const twoStages = `FROM scratch AS pack
COPY busybox /bin/busybox
COPY src /src
RUN ["/bin/busybox", "tar", "cf", "/src.tar", "/src"]

FROM scratch
COPY --from=pack /src.tar /
COPY src /app
`

// writeSources fills the folder src of a context with random files, 100 to a folder.
func writeSources(context string, count, bytesEach int) error {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, bytesEach)
	for i := range count {
		_, _ = random.Read(content) // It cannot fail.
		if err := workbench.WriteFiles(context, map[string]string{fmt.Sprintf("src/%d/%d", i/100, i): string(content)}); err != nil {
			return err
		}
	}
	return nil
}

func buildOf(context string, revision int) string {
	return fmt.Sprintf("resource \"fly_image_build\" \"b\" {\n  app = %q\n  context = %q\n  args = { UNUSED = %d }\n}\n", app, context, revision)
}

// command runs a program that must succeed, and measures its time.
func (b *bench) command(env []string, name string, args ...string) measurement {
	command := exec.CommandContext(b.ctx, name, args...)
	command.Env = append(os.Environ(), env...)
	started := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		b.ok(fmt.Errorf("%s: %w", name, measurement{output: string(output), err: err}.failure()))
	}
	return measurement{wall: time.Since(started)}
}

// buildRace has the provider and buildctl do the same builds on one daemon.
type buildRace struct {
	*bench
	daemon, context string
}

func (b *bench) buildImages() {
	const coldRow, cachedRow = "Build two stages from 2,000 files and 40 MB, cold", "Build the same, all cached"
	if !b.wants(coldRow, cachedRow) {
		return
	}
	r := buildRace{b, os.Getenv(workbench.BuildKitVariable), filepath.Join(b.dir, "shop")}
	if r.daemon == "" {
		b.ok(errors.New("the part build needs a BuildKit daemon; run it under .ci/with-buildkit"))
		return
	}
	b.ok(writeSources(r.context, 2000, 20_000))
	b.ok(errors.Join(workbench.CopyBusybox(r.context), workbench.WriteFiles(r.context, map[string]string{"Dockerfile": twoStages})))
	for _, row := range []string{coldRow, cachedRow} {
		isCached := row == cachedRow
		floor := median(5, func() measurement { return r.measure(isCached, r.withBuildctl) }).wall
		m := median(5, func() measurement { return r.measure(isCached, r.withProvider) })
		b.report(row, m, floor, fmt.Sprintf("At most %.2f times the floor", maxBuildRatio), ratio(m.wall, floor) <= maxBuildRatio)
	}
}

// measure starts with an empty cache and an empty registry. A cached build is the second.
func (r buildRace) measure(isCached bool, build func(s testbed, revision int) measurement) (m measurement) {
	r.command(nil, "buildctl", "--addr", r.daemon, "prune", "--all")
	r.withTestbed(emulator.Options{}, func(s testbed) {
		m = build(s, 1)
		if isCached {
			m = build(s, 2)
		}
		if len(s.fly.PushedImages(app)) == 0 {
			s.ok(errors.New("the image did not arrive"))
		}
	})
	return m
}

func (r buildRace) withBuildctl(s testbed, revision int) measurement {
	host := strings.TrimPrefix(s.fly.URL(), "http://")
	s.ok(s.workspace.Write("config.json", fmt.Sprintf(`{"auths": {%q: {"username": "x", "password": "token"}}}`, host)))
	output := fmt.Sprintf("type=image,name=%s/%s:%d,push=true,registry.insecure=true,"+
		"oci-mediatypes=true,compression=gzip,compression-level=7,force-compression=true", host, app, revision)
	return r.command([]string{"DOCKER_CONFIG=" + s.workspace.Dir}, "buildctl", "--addr", r.daemon, "build", "--frontend", "dockerfile.v0",
		"--local", "context="+r.context, "--local", "dockerfile="+r.context, "--opt", "platform=linux/amd64", "--output", output, "--progress", "plain")
}

func (r buildRace) withProvider(s testbed, revision int) measurement {
	s.configure(fmt.Sprintf("provider \"fly\" { buildkit_address = %q }\n", r.daemon) + buildOf(r.context, revision))
	return s.applyOneResource()
}

// applyOneResource applies a plan with one change, and takes the time for which the CLI shows that as being applied.
func (s testbed) applyOneResource() measurement {
	s.run("plan", "-out=saved")
	forgetOwnPeak()
	m := s.run("apply", "-json", "saved")
	times := map[string]time.Time{}
	for line := range strings.Lines(m.output) {
		var event struct {
			Type string
			Time time.Time `json:"@timestamp"`
		}
		s.ok(json.Unmarshal([]byte(line), &event))
		times[event.Type] = event.Time
	}
	if times["apply_start"].IsZero() || times["apply_complete"].IsZero() {
		s.ok(errors.New("the apply changed nothing"))
	}
	m.wall = times["apply_complete"].Sub(times["apply_start"])
	return m
}

func (b *bench) planLargeContext() {
	const row = "Plan an unchanged build of 50,000 files and 1 GB"
	if !b.wants(row) {
		return
	}
	context := filepath.Join(b.dir, "large")
	defer os.RemoveAll(context)
	b.ok(writeSources(context, 50_000, 20_000))
	b.ok(workbench.WriteFiles(context, map[string]string{"Dockerfile": "FROM scratch\nCOPY src /\n", ".dockerignore": "**/node_modules\n*.log\n"}))
	b.withTestbed(emulator.Options{}, func(s testbed) {
		s.apply(`resource "terraform_data" "d" {}`)
		floor := s.emptyPlan(5).wall
		floor += median(3, func() measurement { return b.command(nil, "sh", "-ec", `tar -cf - -C "$0" . | sha256sum`, context) }).wall
		s.apply(buildOf(context, 1))
		forgetOwnPeak()
		m := s.emptyPlan(5)
		b.report(row, m, floor, fmt.Sprintf("At most the floor, and %d MB", maxContextMB), m.wall <= floor && isWithin(m.peakMB, maxContextMB))
	})
}
