package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const webServer = `
  env      = { MODE = "bench" }
  services = [{ internal_port = 80, ports = [{ port = 443, handlers = ["tls", "http"] }] }]
`

func machines(count int, image string) string {
	return fmt.Sprintf("resource \"fly_machine\" \"m\" {\n  count = %d\n  app = %q\n  region = \"ams\"\n  image = %q\n  wait_for = \"started\"%s}\n", count, app, image, webServer)
}

func group(count, maxUnavailable int, image string) string {
	return fmt.Sprintf("resource \"fly_machine_group\" \"g\" {\n  app = %q\n  name = \"web\"\n  regions = { ams = %d }\n  max_unavailable = %d\n  image = %q\n"+
		"  checks = { up = { type = \"tcp\", port = 80 } }%s}\n", app, count, maxUnavailable, image, webServer)
}

func volumes(count int) string {
	return fmt.Sprintf("resource \"fly_volume\" \"v\" {\n  count = %d\n  app = %q\n  name = \"data\"\n  region = \"ams\"\n  size = 1\n  require_unique_zone = false\n}\n", count, app)
}

// planFloor returns how long the CLI takes to plan 200 resources that need no provider process.
func (b *bench) planFloor() (floor time.Duration) {
	b.withTestbed(emulator.Options{}, func(s testbed) {
		// The provider is left out, so that the CLI does not start it.
		s.ok(s.workspace.Write("main.tf", "resource \"terraform_data\" \"d\" {\n  count = 200\n  input = count.index\n}\n"))
		s.run("init")
		s.run("apply", "-auto-approve")
		floor = s.emptyPlan(5).wall
	})
	return floor
}

func (b *bench) createUnderLimits() {
	const work = "Create 30 machines under Fly's rate limits"
	if !b.wants(work) {
		return
	}
	// A burst of 3 creates, and then one a second.
	const count, floor = 30, 27 * time.Second
	b.withTestbed(emulator.Options{RateLimits: true}, func(s testbed) {
		m := s.apply(machines(count, "nginx"))
		b.report(work, m, floor, "All created, in at most 1.15 times the floor, with at most 15 replies with status 429",
			len(s.fly.Machines(app)) == count && ratio(m.wall, floor) <= 1.15 && m.limited() <= 15)
	})
}

func (b *bench) createAndPlanMany() {
	const (
		createRow = "Create 200 machines"
		smallRow  = "Plan 200 machines"
		largeRow  = "Plan 2,000 machines"
		oneRow    = "Plan 1 machine in an app that has 2,000"
	)
	if !b.wants(createRow, smallRow, largeRow, oneRow) {
		return
	}
	floor := b.planFloor()
	b.withTestbed(emulator.Options{}, func(s testbed) {
		created := s.apply(machines(200, "nginx"))
		lookups := created.count(func(request emulator.Request) bool { return !strings.Contains(request.Route, "/machines") })
		b.report(createRow, created, 0, "At most 3 requests a machine, and 4 for the plan's lookups", len(created.requests)-lookups <= 3*200 && lookups <= 4)

		b.withTestbed(emulator.Options{}, func(crowded testbed) {
			crowded.apply(machines(200, "nginx"))
			crowded.resize(2000)
			// The two sizes take turns, since a shared host's speed drifts, and their times are compared.
			var smalls []measurement
			large := median(5, func() measurement {
				if smalls = append(smalls, s.emptyPlan(3)); !b.wants(largeRow) {
					return measurement{}
				}
				return crowded.emptyPlan(1)
			})
			small := medianOf(smalls)
			b.report(smallRow, small, floor, "At most 5 requests and 10 times the floor", len(small.requests) <= 5 && ratio(small.wall, floor) <= 10)
			times, memory := ratio(large.wall, small.wall), ratio(large.peakMB, small.peakMB)
			target := fmt.Sprintf("At most 12 times the time and memory of 200 machines (measured: %.1f and %.1f times)", times, memory)
			b.report(largeRow, large, 0, target, times <= 12 && memory <= 12)

			crowded.resize(1)
			one := crowded.emptyPlan(3)
			lists := one.count(func(request emulator.Request) bool { return request.Route == "GET /v1/apps/{app}/machines" })
			b.report(oneRow, one, 0, "No list call", lists == 0)
		})
	})
}

func (b *bench) updateAndDestroyMany() {
	const (
		updateRow  = "Update 200 machines"
		destroyRow = "Destroy 200 machines"
	)
	if !b.wants(updateRow, destroyRow) {
		return
	}
	const count, perMachine = 200, 6
	b.withTestbed(emulator.Options{}, func(s testbed) {
		s.apply(machines(count, "nginx:1"))
		report := func(work string, m measurement, done bool) {
			b.report(work, m, 0, fmt.Sprintf("At most %d requests a machine, not counting the refresh (measured: %.2f)", perMachine, float64(len(m.requests))/count),
				done && len(m.requests) <= perMachine*count)
		}
		s.configure(machines(count, "nginx:2"))
		updated := s.applySaved()
		report(updateRow, updated, !slices.ContainsFunc(s.fly.Machines(app), func(machine emulator.Machine) bool { return machine.Image != "nginx:2" }))
		destroyed := s.applySaved("-destroy")
		report(destroyRow, destroyed, len(s.fly.Machines(app)) == 0)
	})
}

func (b *bench) planGroup() {
	const work = "Plan a group of 200"
	if !b.wants(work) {
		return
	}
	floor := b.planFloor()
	b.withTestbed(emulator.Options{}, func(s testbed) {
		s.apply(group(200, 1, "nginx"))
		m := s.emptyPlan(5)
		b.report(work, m, floor, "At most 3 requests and 3 times the floor", len(m.requests) <= 3 && ratio(m.wall, floor) <= 3)
	})
}

func (b *bench) planVolumes() {
	const (
		planRow    = "Plan 200 volumes of one name"
		refreshRow = "Refresh 200 volumes of one name"
	)
	if !b.wants(planRow, refreshRow) {
		return
	}
	b.withTestbed(emulator.Options{}, func(s testbed) {
		refresh := func(count int) (m measurement, stateBytes int64) {
			s.apply(volumes(count))
			m = s.run("apply", "-refresh-only", "-auto-approve")
			if state, err := os.Stat(filepath.Join(s.workspace.Dir, "terraform.tfstate")); s.ok(err) {
				stateBytes = state.Size()
			}
			return m, stateBytes
		}
		_, small := refresh(100)
		refreshed, large := refresh(200)
		plan := s.emptyPlan(3)
		b.report(planRow, plan, 0, "At most 5 requests", len(plan.requests) <= 5)
		b.report(refreshRow, refreshed, 0,
			fmt.Sprintf("At most 2.1 times the state of 100 volumes (measured: %d kB and %d kB, %.2f times)", large/1000, small/1000, ratio(large, small)), ratio(large, small) <= 2.1)
	})
}

func (b *bench) rollGroup() {
	const work = "Rolling update of a group of 20, 4 at a time"
	if !b.wants(work) {
		return
	}
	const count, maxUnavailable = 20, 4
	options := emulator.Options{BootTime: time.Second}
	var oneMachine time.Duration
	b.withTestbed(options, func(s testbed) {
		s.apply(group(1, 1, "nginx:1"))
		// A deploy lists and leases the whole group once, so those requests are no part of a machine's update.
		requests := slices.DeleteFunc(s.apply(group(1, 1, "nginx:2")).requests, func(request emulator.Request) bool {
			return !strings.Contains(request.Route, "/machines/{id}") || strings.HasSuffix(request.Route, "/lease")
		})
		if len(requests) > 0 {
			oneMachine = requests[len(requests)-1].Time.Sub(requests[0].Time) + roundTrip
		}
	})
	b.withTestbed(options, func(s testbed) {
		s.apply(group(count, maxUnavailable, "nginx:1"))
		m, floor := s.apply(group(count, maxUnavailable, "nginx:2")), count/maxUnavailable*oneMachine
		b.report(work, m, floor, "At most 1.15 times the floor", ratio(m.wall, floor) <= 1.15)
	})
}
