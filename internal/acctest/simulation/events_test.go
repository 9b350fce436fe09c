package simulation

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// timing says when an event can happen.
type timing int

const (
	anyTime timing = iota
	// betweenRuns includes the time between a plan and its apply.
	betweenRuns
	duringRuns
)

// eventKind is something that can happen outside Terraform.
type eventKind struct {
	name   string
	weight int
	// isCommon puts it into every sequence that it suits.
	isCommon bool
	timing   timing
	// isHarmless is set if a run that meets it must succeed all the same.
	isHarmless bool
	suits      func(shape) bool
	// happen does nothing if the event is not possible just now.
	happen func(w *world, choice int)
}

func hasStandby(s shape) bool { return s.HasWorker && s.Store != worker && !s.NoHA }

// neverSuspends keeps crashes from fleets that suspend. A suspension logs no exit, so the provider takes an earlier crash for the machine's end.
func neverSuspends(s shape) bool { return s.Autostop != "suspend" }

var eventKinds = []*eventKind{
	{name: "all fall asleep", weight: 6, isCommon: true, isHarmless: true, suits: shape.sleeps, happen: func(w *world, _ int) {
		for _, m := range w.fly.Machines(app) {
			_ = w.fly.Autostop(app, m.ID)
		}
	}},
	{name: "one falls asleep", weight: 2, isCommon: true, isHarmless: true, suits: shape.sleeps, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		_ = w.fly.Autostop(app, m.ID)
	})},
	{name: "a request", weight: 3, isCommon: true, isHarmless: true, suits: shape.sleeps, happen: (*world).request},
	{name: "crash", weight: 2, suits: neverSuspends, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		_ = w.fly.ExitMachine(app, m.ID, 1)
	})},
	{name: "the image breaks", weight: 2, suits: neverSuspends, happen: onMachine((*world).breakImage)},
	{name: "the tag moves", weight: 2, timing: betweenRuns, suits: anyShape, happen: (*world).moveTag},
	{name: "a command is killed", weight: 1, timing: duringRuns, suits: isFleet, happen: (*world).killCommand},

	{name: "a host fills", weight: 2, suits: anyShape, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		w.noteTrouble(m, w.fly.SetHostFull(app, m.ID, true))
	})},
	{name: "a host is disabled", weight: 1, suits: anyShape, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		w.noteTrouble(m, w.fly.SetHostDisabled(app, m.ID, true))
	})},
	{name: "a host is lost", weight: 3, suits: anyShape, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		w.noteTrouble(m, w.fly.SetHostUnreachable(app, m.ID, true))
	})},
	{name: "Fly moves a machine", weight: 2, suits: anyShape, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		w.migrate(m, "")
	})},
	{name: "Fly moves a machine abroad", weight: 1, timing: betweenRuns, suits: isFleet, happen: onMachine(func(w *world, m emulator.Machine, _ int) {
		w.migrate(m, "fra")
	})},
	{name: "a standby takes over", weight: 5, timing: betweenRuns, suits: hasStandby, happen: (*world).takeOver},
	{name: "the API is down", weight: 1, timing: duringRuns, suits: anyShape, happen: func(w *world, _ int) {
		w.outageEnds.Store(new(time.Now().Add(outageLength)))
	}},
	// The machines of a rollout are separate resources, which only Terraform's lock on state keeps to one run.
	{name: "a second run", weight: 2, timing: duringRuns, suits: isFleet, happen: (*world).runBeside},

	{name: "fly machine stop", weight: 3, suits: anyShape, happen: byHand(func(w *world, m emulator.Machine, _ int) {
		w.fly.Do(http.MethodPost, machinePath(m.ID)+"/stop", nil)
	})},
	{name: "fly machine destroy", weight: 3, timing: betweenRuns, suits: isFleet, happen: byHand(func(w *world, m emulator.Machine, _ int) {
		w.fly.Do(http.MethodDelete, machinePath(m.ID)+"?force=true", nil)
	})},
	{name: "fly machine update --env", weight: 2, suits: ownsFile, happen: byHand(func(w *world, m emulator.Machine, _ int) {
		m.Env["V"] = "by hand"
		w.updateByHand(m, "env", encode(m.Env))
	})},
	{name: "fly machine update --image", weight: 2, timing: betweenRuns, suits: ownsImage, happen: byHand(func(w *world, m emulator.Machine, choice int) {
		w.updateByHand(m, "image", encode(other("", choice, "app:1", "app:2", "app:3")))
	})},
	{name: "fly machine update --vm-memory", weight: 3, timing: betweenRuns, suits: isFleet, happen: byHand(func(w *world, m emulator.Machine, _ int) {
		w.updateByHand(m, "guest", []byte(`{"cpu_kind":"shared","cpus":1,"memory_mb":2048}`))
	})},
	{name: "fly deploy", weight: 3, timing: betweenRuns, suits: isDeployment, happen: (*world).flyDeploy},
	{name: "fly scale count", weight: 2, timing: betweenRuns, suits: isDeployment, happen: (*world).flyScale},
	{name: "fly secrets set", weight: 1, timing: betweenRuns, suits: isDeployment, happen: func(w *world, choice int) {
		w.runFlyctl(func() error {
			time.Sleep(tick)
			w.model.secretsSetAt = time.Now()
			return flyctl.SetSecrets(w.fly, app, map[string]string{"OTHER": fmt.Sprint(choice)})
		})
	}},

	{name: "a snapshot is restored", weight: 3, isCommon: true, timing: betweenRuns, suits: hasStore, happen: onVolume((*world).restore)},
	{name: "fly volumes extend", weight: 2, timing: betweenRuns, suits: hasStore, happen: onVolume(func(w *world, v emulator.Volume, _ int) {
		w.fly.Do(http.MethodPut, volumePath(v.ID)+"/extend", encode(map[string]int{"size_gb": v.SizeGB + 3}))
	})},
	{name: "fly volumes destroy", weight: 1, timing: betweenRuns, suits: hasStore, happen: onVolume(func(w *world, v emulator.Volume, _ int) {
		w.fly.Do(http.MethodDelete, volumePath(v.ID), nil)
	})},
	{name: "a volume's host is lost", weight: 1, timing: betweenRuns, suits: hasStore, happen: onVolume(func(w *world, v emulator.Volume, _ int) {
		must(w.fly.SetVolumeHostUnreachable(app, v.ID, true))
		w.troubles.change(func(t *troubles) { t.hasBadHost, t.hasBadVolumeHost = true, true })
	})},
	{name: "the next volume's host is full", weight: 1, timing: betweenRuns, suits: hasStore, happen: func(w *world, _ int) {
		w.fly.FillHostsOfNextVolumes(1)
		w.troubles.change(func(t *troubles) { t.hasBadHost = true })
	}},
}

func machinePath(id string) string { return "/v1/apps/" + app + "/machines/" + id }
func volumePath(id string) string  { return "/v1/apps/" + app + "/volumes/" + id }

func onMachine(happen func(w *world, m emulator.Machine, choice int)) func(*world, int) {
	return func(w *world, choice int) {
		if machines := w.fly.Machines(app); len(machines) > 0 {
			happen(w, machines[choice%len(machines)], choice/len(machines))
		}
	}
}

func onVolume(happen func(w *world, v emulator.Volume, choice int)) func(*world, int) {
	return func(w *world, choice int) {
		if volumes := w.fly.Volumes(app); len(volumes) > 0 {
			happen(w, volumes[choice%len(volumes)], choice/len(volumes))
		}
	}
}

// byHand is onMachine for what a person does, which a lease prevents.
func byHand(happen func(w *world, m emulator.Machine, choice int)) func(*world, int) {
	return onMachine(func(w *world, m emulator.Machine, choice int) {
		isLeased := slices.ContainsFunc(w.fly.Leases(), func(lease emulator.Lease) bool { return lease.MachineID == m.ID })
		if !isLeased && !isCommand(m.Env) {
			happen(w, m, choice)
		}
	})
}

func (w *world) updateByHand(m emulator.Machine, key string, value json.RawMessage) {
	var config map[string]json.RawMessage
	must(json.Unmarshal(m.Config, &config))
	config[key] = value
	w.fly.Do(http.MethodPost, machinePath(m.ID), encode(map[string]json.RawMessage{
		"config": encode(config), "skip_launch": encode(m.State != "started"),
	}))
}

// request wakes one of the machines that the proxy can wake.
func (w *world) request(choice int) {
	machines := w.fly.Machines(app)
	for i := range machines {
		if w.fly.Autostart(app, machines[(choice+i)%len(machines)].ID) == nil {
			return
		}
	}
}

// breakImage makes a machine's image crash from its next boot on, and may crash that machine or all.
func (w *world) breakImage(m emulator.Machine, choice int) {
	image := "app@" + m.ImageDigest
	w.fly.BreakImage(image, "emulator/crash")
	w.troubles.change(func(t *troubles) { t.brokenImages = append(t.brokenImages, image) })
	for _, each := range w.fly.Machines(app) {
		if choice%3 == 0 || choice%3 == 1 && each.ID == m.ID {
			_ = w.fly.ExitMachine(app, each.ID, 1)
		}
	}
}

func (w *world) moveTag(int) {
	if image := w.draft.Image; !isBad(image) {
		w.imageNames[w.fly.PushImage(image)] = image
	}
}

func (w *world) killCommand(int) {
	const sigkill = 9
	for _, m := range w.fly.Machines(app) {
		if isCommand(m.Env) {
			_ = w.fly.KillMachine(app, m.ID, sigkill)
		}
	}
}

func (w *world) noteTrouble(m emulator.Machine, err error) {
	must(err)
	w.troubles.change(func(t *troubles) {
		t.hasBadHost = true
		t.hasBadVolumeHost = t.hasBadVolumeHost || m.VolumeID != ""
	})
}

func (w *world) migrate(m emulator.Machine, region string) {
	if m.State == "started" || m.State == "stopped" {
		must(w.fly.MigrateMachine(app, m.ID, region))
	}
}

// takeOver loses the host of a machine that a standby watches. The machine may then be deleted, or its host come back.
func (w *world) takeOver(choice int) {
	for _, m := range w.fly.Machines(app) {
		watched := decodeConfig(m.Config).Standbys
		if len(watched) == 0 || w.fly.TakeOver(app, m.ID) != nil || choice%3 == 0 {
			continue
		}
		if w.fly.SetHostUnreachable(app, watched[0], true) != nil {
			continue
		}
		if choice%3 == 1 {
			w.fly.Do(http.MethodDelete, machinePath(watched[0])+"?force=true", nil)
		} else {
			w.noteTrouble(m, nil)
		}
	}
}

// restore makes a second volume of the same name. Its data is older, and so is not the same.
func (w *world) restore(v emulator.Volume, choice int) {
	region := []string{v.Region, v.Region, v.Region, "iad"}[choice%4]
	_, err := w.fly.SeedVolume(app, emulator.Volume{Name: v.Name, Region: region, SizeGB: v.SizeGB, Encrypted: true, AutoBackupEnabled: true})
	must(err)
}

// runFlyctl runs a whole command of flyctl, which may fail, as it may for a user.
func (w *world) runFlyctl(command func() error) {
	if w.model.applied == nil {
		return
	}
	// flyctl waits for the leases of a run that was killed.
	for len(w.fly.Leases()) > 0 {
		time.Sleep(time.Second)
	}
	w.logf("flyctl ends: %v", command())
}

func (w *world) flyScale(choice int) {
	// If flyctl counts or copies the machines of an unfinished deploy, nobody can say what is meant.
	if w.model.isUnfinished() {
		return
	}
	w.runFlyctl(func() error {
		groups := w.model.applied.groups()
		return flyctl.ScaleCount(w.fly, app, groups[choice%len(groups)].Name, "ams", 1+choice/2%3)
	})
}

// flyDeploy deploys the file that was last applied, with another image and perhaps another env.
func (w *world) flyDeploy(choice int) {
	w.runFlyctl(func() error {
		c := *w.model.applied
		c.Strategy = rolling
		c.Env = []string{c.Env, "from CI"}[choice%2]
		loaded, err := appconfig.Load(appconfig.Source{Text: w.Shape.flyToml(c), App: app})
		must(err)
		file := flyctl.Config{
			Definition: encode(loaded.Definition), DefaultGroup: loaded.DefaultGroup, PrimaryRegion: loaded.PrimaryRegion,
			Groups: map[string]json.RawMessage{},
		}
		for _, g := range loaded.Groups {
			file.Groups[g.Name] = encode(g.Config)
		}
		isBlueGreen := choice/2%3 == 0 && w.Shape.Store == "" && !w.model.isUnfinished()
		image := other("", choice/6, "app:2", "app:5")
		w.model.shippedImages = append(w.model.shippedImages, image)
		return flyctl.Deploy(w.fly, app, file, flyctl.Options{Image: image, BlueGreen: isBlueGreen, NoHA: w.Shape.NoHA})
	})
}
