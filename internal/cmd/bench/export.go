package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func (b *bench) exportOrganizations() {
	const (
		smallRow, largeRow = "Export 50 apps with 500 machines", "Export 500 apps with 5,000 machines"
		apps               = 50
		maxRoundTrips      = 60
		maxRequestsPerApp  = 6
	)
	if !b.wants(smallRow, largeRow) {
		return
	}
	program := b.buildExport()
	small := b.export(program, apps)
	roundTrips, perApp := ratio(small.wall, roundTrip), float64(len(small.requests))/apps
	target := fmt.Sprintf("At most %d round trips' time and %d requests an app (measured: %.0f and %.2f)",
		maxRoundTrips, maxRequestsPerApp, roundTrips, perApp)
	b.report(smallRow, small, 0, target, roundTrips <= maxRoundTrips && perApp <= maxRequestsPerApp)
	if !b.wants(largeRow) {
		return
	}
	large := b.export(program, 10*apps)
	times, memory := ratio(large.wall, small.wall), ratio(large.peakMB, small.peakMB)
	target = fmt.Sprintf("At most %d times the time and memory of 50 apps (measured: %.1f and %.1f times)", maxGrowth, times, memory)
	b.report(largeRow, large, 0, target, times <= maxGrowth && isWithin(large.peakMB, maxGrowth*small.peakMB))
}

func (b *bench) buildExport() (program string) {
	program = filepath.Join(b.dir, "fly-export.exe")
	root, err := workbench.Root()
	if !b.ok(err) {
		return program
	}
	build := exec.CommandContext(b.ctx, "go", "build", "-o", program, "./internal/cmd/fly-export")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		b.ok(fmt.Errorf("building fly-export: %w\n%s", err, output))
	}
	return program
}

func (b *bench) export(program string, apps int) (m measurement) {
	b.withTestbed(emulator.Options{RateLimits: true}, func(s testbed) {
		s.seedApps(apps)
		s.workspace.CLI = program
		forgetOwnPeak()
		m = s.run("-out", "exported")
		if written, _ := filepath.Glob(filepath.Join(s.workspace.Dir, "exported", "*.fly.toml")); len(written) != apps {
			s.ok(fmt.Errorf("%d of %d deployments were exported", len(written), apps))
		}
	})
	return m
}

// seedApps makes apps that each have a release, ten machines, a volume, an address and a certificate.
func (s testbed) seedApps(count int) {
	config := flyctl.Config{
		Definition: json.RawMessage(`{"primary_region": "ams", "env": {"MODE": "live"}}`), DefaultGroup: "app", PrimaryRegion: "ams",
		Groups: map[string]json.RawMessage{"app": json.RawMessage(`{
			"env": {"MODE": "live", "PRIMARY_REGION": "ams", "FLY_PROCESS_GROUP": "app"},
			"metadata": {"fly_platform_version": "v2", "fly_process_group": "app"}
		}`)},
	}
	for i := range count {
		name := app
		if i > 0 {
			name = fmt.Sprint(app, "-", i)
			_, err := s.fly.SeedApp(emulator.App{Name: name})
			s.ok(err)
		}
		if !s.ok(flyctl.Deploy(s.fly, name, config, flyctl.Options{Image: "nginx", NoHA: true})) {
			return
		}
		first := s.fly.Machines(name)[0]
		for range 9 {
			_, err := s.fly.SeedMachine(name, emulator.Machine{Region: first.Region, Config: first.Config})
			s.ok(err)
		}
		_, err := s.fly.SeedVolume(name, emulator.Volume{Name: "data"})
		s.ok(err)
		_, err = s.fly.SeedIP(name, emulator.IP{Type: "v6"})
		s.ok(err)
		_, err = s.fly.SeedCertificate(name, emulator.Certificate{Hostname: name + ".example.com"})
		s.ok(err)
	}
}
