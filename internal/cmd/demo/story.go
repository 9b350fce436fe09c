package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
)

const (
	firstImage = "ghcr.io/example/shop:1"
	goodImage  = "ghcr.io/example/shop:2"
	badImage   = "ghcr.io/example/shop:3"
)

// story is the demo's steps.
type story struct {
	witness
	workspace *workbench.Workspace
}

func (s story) tell(ctx context.Context) error {
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Deploy fly.toml", s.deploy},
		{"Ship a new image", s.shipGoodImage},
		{"Ship an image that fails its checks. This apply must fail, and roll back", s.shipBadImage},
		{"Destroy the app", s.destroy},
	} {
		fmt.Fprintf(s.out, "\n== %d. %s ==\n", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (s story) cli(ctx context.Context, args ...string) error {
	fmt.Fprintf(s.out, "\n$ %s %s\n", filepath.Base(s.workspace.CLI), strings.Join(args, " "))
	_, err := s.workspace.Run(ctx, args...)
	return err
}

func (s story) apply(ctx context.Context, image string) error {
	return s.cli(ctx, "apply", "-auto-approve", "-var=image="+image)
}

func (s story) deploy(ctx context.Context) error {
	fmt.Fprintf(s.out, "\n$ cat fly.toml\n%s\n$ cat main.tf\n%s", flyToml, mainTF)
	if err := s.cli(ctx, "init"); err != nil {
		return err
	}
	if err := s.apply(ctx, firstImage); err != nil {
		return err
	}
	return errors.Join(s.confirmAllRun(firstImage), s.confirmReleaseCommand(firstImage))
}

func (s story) shipGoodImage(ctx context.Context) error {
	since := len(s.fly.History(app))
	if err := s.apply(ctx, goodImage); err != nil {
		return err
	}
	return errors.Join(s.confirmAllRun(goodImage), s.confirmReleaseCommand(goodImage), s.confirmWebServed(since))
}

func (s story) shipBadImage(ctx context.Context) error {
	s.fly.BreakImage(badImage, "emulator/unhealthy")
	since := len(s.fly.History(app))
	if err := s.apply(ctx, badImage); err == nil {
		return errors.New("the apply of the bad image succeeded")
	}
	if err := errors.Join(s.confirmAllRun(goodImage), s.confirmWasTried(badImage), s.confirmWebServed(since)); err != nil {
		return err
	}
	fmt.Fprintln(s.out, "\nWith the good image back in the configuration, there is nothing to do:")
	return s.cli(ctx, "plan", "-detailed-exitcode", "-var=image="+goodImage)
}

func (s story) destroy(ctx context.Context) error {
	if err := s.cli(ctx, "destroy", "-auto-approve", "-var=image="+goodImage); err != nil {
		return err
	}
	if left := s.fly.Leftovers(); len(left) > 0 {
		return fmt.Errorf("the destroy left behind: %s", strings.Join(left, ", "))
	}
	fmt.Fprintln(s.out, "\nNothing is left in the emulator.")
	return nil
}
