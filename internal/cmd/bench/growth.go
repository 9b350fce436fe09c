package main

import (
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	maxUpdateMB = 200
	// maxGrowth is how many times the time and memory may grow, for ten times the size.
	maxGrowth = 12
)

// appSize describes a deployment whose groups are all alike.
type appSize struct{ groups, machinesPerGroup, envKeys int }

func (a appSize) flyToml() string {
	return "primary_region = 'ams'\n" +
		"[env]\n" + numbered("KEY_%d = 'value'", a.envKeys) +
		processes(a.groups) +
		numbered("[checks.up%[1]d]\nprocesses = ['g%[1]d']\ntype = 'tcp'\nport = 80", a.groups)
}

func (a appSize) deployment(image string) string {
	return fmt.Sprintf(`resource "fly_deployment" "d" {
  app    = %q
  config = file("fly.toml")
  image  = %q
  ha     = false
  scale  = { for i in range(%d) : "g${i}" => { ams = %d } }
}
`, app, image, a.groups, a.machinesPerGroup)
}

// newImage is what it costs to give a deployment a new image. The apply includes a refresh and a plan.
type newImage struct{ plan, apply measurement }

func (b *bench) deployNewImage(size appSize) (cost newImage) {
	b.withTestbed(emulator.Options{}, func(s testbed) {
		s.ok(s.workspace.Write("fly.toml", size.flyToml()))
		s.apply(size.deployment("nginx:1"))
		s.configure(size.deployment("nginx:2"))
		s.watchesProvider = true
		cost.plan = median(3, func() measurement { return s.run("plan") })
		cost.apply = s.run("apply", "-auto-approve")
		s.ok(s.checkAllRun("nginx:2", size.groups*size.machinesPerGroup))
	})
	return cost
}

func (s testbed) checkAllRun(image string, want int) error {
	all, digest := s.fly.Machines(app), s.fly.ImageDigest(image)
	updated := 0
	for _, machine := range all {
		if machine.Healthy && machine.ImageDigest == digest {
			updated++
		}
	}
	if updated != want || len(all) != want {
		return fmt.Errorf("%d of %d machines run %s after the apply, and there should be %d", updated, len(all), image, want)
	}
	return nil
}

func (b *bench) updateManyGroups() {
	const work = "Update a deployment of 500 machines in 50 groups"
	if !b.wants(work) {
		return
	}
	m := b.deployNewImage(appSize{groups: 50, machinesPerGroup: 10, envKeys: 1}).apply
	target := fmt.Sprintf("At most %d MB in the provider (measured: %d MB)", maxUpdateMB, m.providerMB)
	b.report(work, m, 0, target, isWithin(m.providerMB, maxUpdateMB))
}

// growDeployments uses large sizes, because at small ones the start of the CLI would hide any growth.
func (b *bench) growDeployments() {
	for _, c := range []struct {
		smallName, largeName string
		small, large         appSize
	}{
		{"50 groups", "500 groups", appSize{50, 1, 1}, appSize{500, 1, 1}},
		{"1,900 env keys", "19,000 env keys", appSize{1, 3, 1900}, appSize{1, 3, 19_000}},
		{"100 machines", "1,000 machines", appSize{1, 100, 1}, appSize{1, 1000, 1}},
	} {
		planRow := "Plan a new image for a deployment of " + c.largeName
		applyRow := "Update a deployment of " + c.largeName
		if !b.wants(planRow, applyRow) {
			continue
		}
		small, large := b.deployNewImage(c.small), b.deployNewImage(c.large)
		b.reportGrowth(planRow, c.smallName, small.plan, large.plan)
		b.reportGrowth(applyRow, c.smallName, small.apply, large.apply)
	}
}

func (b *bench) reportGrowth(work, smallName string, small, large measurement) {
	times, memory := ratio(large.wall, small.wall), ratio(large.providerMB, small.providerMB)
	target := fmt.Sprintf("At most %d times the time and the provider's memory of %s (measured: %.1f and %.1f times)",
		maxGrowth, smallName, times, memory)
	b.report(work, large, 0, target, times <= maxGrowth && isWithin(large.providerMB, maxGrowth*small.providerMB))
}
