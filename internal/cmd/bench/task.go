package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func (b *bench) runTask() {
	const work, maxRatio = "Run a task beside a deployment of 35 machines", 1.15
	if !b.wants(work) {
		return
	}
	// The emulator's commands are short, so a long boot stands for a machine that needs some seconds.
	b.withTestbed(emulator.Options{BootTime: 4 * time.Second}, func(s testbed) {
		deployed := deployment(groupSizes{web: 21, worker: 5, mailer: 9}, "nginx")
		s.apply(deployed)
		s.configure(deployed + "resource \"fly_task\" \"t\" {\n  app = fly_deployment.d.app\n  name = \"t\"\n  command = [\"bin/backfill\"]\n}\n")
		m := s.applyOneResource()
		runs := slices.DeleteFunc(s.fly.Commands(app), func(c emulator.Command) bool { return !c.IsTask })
		if len(runs) != 1 {
			s.ok(errors.New("the task did not run once"))
			return
		}
		history := s.fly.History(app)
		created := history[slices.IndexFunc(history, func(e emulator.MachineEvent) bool { return e.MachineID == runs[0].MachineID })].Time
		floor := runs[0].Ended.Sub(created)
		b.report(work, m, floor, fmt.Sprintf("At most %.2f times the floor", maxRatio), runs[0].Succeeded && ratio(m.wall, floor) <= maxRatio)
	})
}
