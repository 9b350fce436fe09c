// Command bench runs the release build through a real CLI against the emulator. It prints each
// measurement with its target and its floor, which is the shortest time that the work could take.
// It exits with 1 if a target is missed.
//
// To add a row, write a method of bench that returns early unless bench.wants the row, does the work in
// bench.withTestbed and calls bench.report. Then list the method in parts.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

// part is a named set of rows.
type part struct {
	name string
	run  func(*bench)
}

var parts = []part{
	{"limits", (*bench).createUnderLimits},
	{"scale", (*bench).createAndPlanMany},
	{"change", (*bench).updateAndDestroyMany},
	{"group", (*bench).planGroup},
	{"rolling", (*bench).rollGroup},
	{"deployment", (*bench).planAndDeployApp},
	{"task", (*bench).runTask},
	{"volumes", (*bench).planVolumes},
	{"push", (*bench).pushLargeLayer},
	{"build", (*bench).buildImages},
	{"context", (*bench).planLargeContext},
	{"input", (*bench).planLargeInputs},
	{"memory", (*bench).updateManyGroups},
	{"growth", (*bench).growDeployments},
	{"export", (*bench).exportOrganizations},
}

func main() {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	only := flag.String("only", "", "run the parts whose names match this regular expression: "+strings.Join(names, ", "))
	rows := flag.String("rows", "", "run the rows whose first column matches this regular expression, in any letter case")
	layerMB := flag.Int("layer-mb", 2048, "the size of the layer in the part push")
	flag.Parse()
	if err := run(*only, *rows, *layerMB); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only, rows string, layerMB int) error {
	chosenParts, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	results, err := newTable(os.Stdout, rows)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "fly-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	built, err := workbench.Build(ctx, dir, true)
	if err != nil {
		return err
	}
	version, err := built.Workspace(dir, nil).Run(ctx, "version")
	if err != nil {
		return err
	}
	version, _, _ = strings.Cut(version, "\n")
	fmt.Printf("%s, %s/%s, %d cores, %s round trips\n\n", version, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), roundTrip)

	b := &bench{table: results, ctx: ctx, built: built, dir: dir, layerMB: layerMB}
	for _, part := range parts {
		if chosenParts.MatchString(part.name) && b.err == nil {
			part.run(b)
		}
	}
	return b.outcome()
}
