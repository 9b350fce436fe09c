package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	app      = "demo-shop"
	groupKey = "fly_process_group"
)

// scale is the number of machines that main.tf gives each group.
var scale = map[string]int{"web": 3, "worker": 1}

// witness says what the emulator saw. Each method returns an error if that is not what the demo claims.
type witness struct {
	fly *emulator.Server
	out io.Writer
	// digests holds that of each image, by its name in the story.
	digests map[string]string
}

func (w witness) confirmAllRun(image string) error {
	fmt.Fprintln(w.out, "\nThe emulator has these machines:")
	machines := w.fly.Machines(app)
	serving := map[string]int{}
	var wrong []string
	for _, machine := range machines {
		group := machine.Metadata[groupKey]
		health := "healthy"
		if !machine.Healthy {
			health = "not healthy"
		}
		fmt.Fprintf(w.out, "  %s  %-6s  %s  %s  %s, %s\n", machine.ID, group, machine.Region, w.imageOf(machine), machine.State, health)
		if machine.CanServe && machine.ImageDigest == w.digests[image] {
			serving[group]++
		} else {
			wrong = append(wrong, machine.ID)
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("these machines do not serve %s: %s", image, strings.Join(wrong, ", "))
	}
	if !maps.Equal(serving, scale) {
		return fmt.Errorf("the groups have %v machines, and should have %v", serving, scale)
	}
	return nil
}

// imageOf goes by the digest that a machine runs, whatever its config says.
func (w witness) imageOf(machine emulator.Machine) string {
	for image, digest := range w.digests {
		if digest == machine.ImageDigest {
			return image
		}
	}
	return machine.ImageDigest
}

func (w witness) confirmReleaseCommand(image string) error {
	runs := slices.DeleteFunc(w.fly.Commands(app), func(command emulator.Command) bool {
		return !command.IsRelease || command.ImageDigest != w.digests[image]
	})
	if len(runs) != 1 {
		return fmt.Errorf("the release command ran %d times in %s", len(runs), image)
	}
	if !runs[0].Succeeded {
		return fmt.Errorf("the release command failed in %s", image)
	}
	fmt.Fprintf(w.out, "The release command, %s, ran once in %s.\n", strings.Join(runs[0].Words, " "), image)
	return nil
}

// confirmWasTried tells a rollback from an apply that failed before it changed anything.
func (w witness) confirmWasTried(image string) error {
	booted := map[string]bool{}
	for _, event := range w.fly.History(app) {
		isMember := scale[event.Metadata[groupKey]] > 0
		if isMember && event.State == "started" && event.ImageDigest == w.digests[image] {
			booted[event.MachineID] = true
		}
	}
	if len(booted) == 0 {
		return fmt.Errorf("no machine booted %s, so nothing was rolled back", image)
	}
	fmt.Fprintf(w.out, "These had booted %s: %s.\n", image, strings.Join(slices.Sorted(maps.Keys(booted)), ", "))
	return nil
}

func (w witness) confirmNothingBooted(since int) error {
	if slices.ContainsFunc(w.fly.History(app)[since:], func(event emulator.MachineEvent) bool { return event.State != "started" }) {
		return errors.New("a machine was restarted or created")
	}
	return nil
}

// confirmWebServed checks every moment after the first since events of the app's history.
func (w witness) confirmWebServed(since int) error {
	serving := map[string]bool{}
	fewest := scale["web"]
	for i, event := range w.fly.History(app) {
		if event.CanServe && event.Metadata[groupKey] == "web" {
			serving[event.MachineID] = true
		} else {
			delete(serving, event.MachineID)
		}
		if i >= since {
			fewest = min(fewest, len(serving))
		}
	}
	if fewest == 0 {
		return errors.New("there was a moment when no web machine could serve")
	}
	fmt.Fprintf(w.out, "At least %d of the %d web machines served at every moment.\n", fewest, scale["web"])
	return nil
}
