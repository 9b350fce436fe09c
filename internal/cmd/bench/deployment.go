package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const deployMaxUnavailable = 4

// flyToml gives every group the same check, so that one machine's update takes as long in each.
var flyToml = fmt.Sprintf(`primary_region = "ams"
[env]
MODE = "bench"
[processes]
web = "bin/web"
worker = "bin/worker"
mailer = "bin/mailer"
[deploy]
release_command = "bin/migrate"
max_unavailable = %d
[http_service]
processes = ["web"]
internal_port = 80
[checks.up]
processes = ["web", "worker", "mailer"]
type = "tcp"
port = 80
[[mounts]]
processes = ["worker"]
source = "data"
destination = "/data"
`, deployMaxUnavailable)

// groupSizes holds the number of machines in each process group of flyToml.
type groupSizes struct{ web, worker, mailer int }

func deployment(sizes groupSizes, image string) string {
	return fmt.Sprintf("resource \"fly_deployment\" \"d\" {\n  app = %q\n  config = %q\n  image = %q\n  ha = false\n"+
		"  scale = { web = { ams = %d }, worker = { ams = %d }, mailer = { ams = %d } }\n}\n", app, flyToml, image, sizes.web, sizes.worker, sizes.mailer)
}

func (b *bench) planAndDeployApp() {
	b.planDeployment()
	b.deployGroups()
}

func (b *bench) planDeployment() {
	const work = "Plan a deployment of 200 machines in three groups"
	if !b.wants(work) {
		return
	}
	floor := b.planFloor()
	b.withTestbed(emulator.Options{}, func(s testbed) {
		s.apply(deployment(groupSizes{web: 150, worker: 10, mailer: 40}, "nginx"))
		m := s.emptyPlan(5)
		b.report(work, m, floor, "At most 3 requests and 3 times the floor",
			len(s.fly.Machines(app)) == 200 && len(m.requests) <= 3 && ratio(m.wall, floor) <= 3)
	})
}

func (b *bench) deployGroups() {
	const work = "Deploy a release command and groups of 21, 9 and 5, each 4 at a time"
	if !b.wants(work) {
		return
	}
	sizes, options := groupSizes{web: 21, worker: 5, mailer: 9}, emulator.Options{BootTime: time.Second}
	releaseCommand, oneMachine := b.deployParts(options)
	// One machine of each group goes alone, and the others follow in rounds.
	rounds := 1 + (max(sizes.web, sizes.worker, sizes.mailer)-1+deployMaxUnavailable-1)/deployMaxUnavailable
	slowestGroup := time.Duration(rounds) * oneMachine
	b.withTestbed(options, func(s testbed) {
		s.apply(deployment(sizes, "nginx:1"))
		m, floor := s.apply(deployment(sizes, "nginx:2")), releaseCommand+slowestGroup
		done := !slices.ContainsFunc(s.fly.Machines(app), func(machine emulator.Machine) bool { return machine.ImageDigest != s.fly.ImageDigest("nginx:2") })
		b.report(work, m, floor,
			fmt.Sprintf("At most 1.15 times the floor (release command: %.2f s, slowest group: %.2f s)", releaseCommand.Seconds(), slowestGroup.Seconds()),
			done && ratio(m.wall, floor) <= 1.15)
	})
}

// deployParts deploys an app of one machine, and returns how long its release command and that machine's update take.
func (b *bench) deployParts(options emulator.Options) (releaseCommand, oneMachine time.Duration) {
	b.withTestbed(options, func(s testbed) {
		s.apply(deployment(groupSizes{web: 1}, "nginx:1"))
		m := s.apply(deployment(groupSizes{web: 1}, "nginx:2"))
		for _, machine := range s.fly.AllMachines(app) {
			switch {
			case machine.ImageDigest != s.fly.ImageDigest("nginx:2"):
			case machine.Metadata[fly.ProcessGroupKey] == fly.ReleaseCommandGroup:
				releaseCommand = m.untilFirstUpdate().timeOn(machine, func(request emulator.Request) bool {
					return request.Route == "POST /v1/apps/{app}/machines"
				})
			default:
				oneMachine = m.timeOn(machine, func(request emulator.Request) bool { return strings.HasSuffix(request.Path, machine.ID) })
			}
		}
		if releaseCommand == 0 || oneMachine == 0 {
			s.ok(errors.New("the deploy of one machine did not both run a release command and update the machine"))
		}
	})
	return releaseCommand, oneMachine
}

// timeOn returns the time from the first request that matches until the reply to the last read of a machine.
// It is zero if there is no such pair. Reads mark the end, because leases and cleanup are no part of the work.
func (m measurement) timeOn(machine emulator.Machine, isFirst func(emulator.Request) bool) time.Duration {
	first := slices.IndexFunc(m.requests, isFirst)
	if first < 0 {
		return 0
	}
	for _, request := range slices.Backward(m.requests[first:]) {
		if request.Method == http.MethodGet && strings.Contains(request.Path, machine.ID) {
			return request.Time.Sub(m.requests[first].Time) + roundTrip
		}
	}
	return 0
}

// untilFirstUpdate leaves out the reads of a release machine that come with its removal, once a member has the release.
func (m measurement) untilFirstUpdate() measurement {
	isUpdate := func(request emulator.Request) bool { return request.Route == "POST /v1/apps/{app}/machines/{id}" }
	if i := slices.IndexFunc(m.requests, isUpdate); i >= 0 {
		m.requests = m.requests[:i]
	}
	return m
}
