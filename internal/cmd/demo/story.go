package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// These name the three builds in what the demo prints.
const (
	firstImage = "the first image"
	goodImage  = "the second image"
	badImage   = "the bad image"
)

// badLine makes the emulator's machines fail their checks.
const badLine = "LABEL " + emulator.BehaviourLabel + "=emulator/unhealthy\n"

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
		{"Build the Dockerfile, and deploy fly.toml", s.deploy},
		{"Edit a file, and ship it", s.shipGoodImage},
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

// apply also notes the image that the builder has pushed, under a name.
func (s story) apply(ctx context.Context, image string) error {
	err := s.cli(ctx, "apply", "-auto-approve")
	if solves := s.fly.Builder().Solves(); len(solves) > len(s.digests) {
		s.digests[image] = solves[len(solves)-1].Digest
	}
	return err
}

func (s story) edit(name, content string) error {
	fmt.Fprintf(s.out, "\n$ cat > %s\n%s", name, content)
	return s.workspace.Write(name, content)
}

func (s story) deploy(ctx context.Context) error {
	fmt.Fprintf(s.out, "\n$ cat Dockerfile\n%s\n$ cat fly.toml\n%s\n$ cat main.tf\n%s", dockerfile, flyToml, mainTF)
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
	if err := s.edit("index.html", "Now with free shipping\n"); err != nil {
		return err
	}
	if err := s.apply(ctx, goodImage); err != nil {
		return err
	}
	return errors.Join(s.confirmAllRun(goodImage), s.confirmReleaseCommand(goodImage), s.confirmWebServed(since))
}

func (s story) shipBadImage(ctx context.Context) error {
	if err := s.edit("Dockerfile", dockerfile+badLine); err != nil {
		return err
	}
	since := len(s.fly.History(app))
	if err := s.apply(ctx, badImage); err == nil {
		return errors.New("the apply of the bad image succeeded")
	}
	if err := errors.Join(s.confirmAllRun(goodImage), s.confirmWasTried(badImage), s.confirmWebServed(since)); err != nil {
		return err
	}
	fmt.Fprintln(s.out, "\nWith the good Dockerfile back, the apply builds the former image again, and restarts nothing:")
	if err := s.edit("Dockerfile", dockerfile); err != nil {
		return err
	}
	since = len(s.fly.History(app))
	if err := s.cli(ctx, "apply", "-auto-approve"); err != nil {
		return err
	}
	return s.confirmNothingBooted(since)
}

func (s story) destroy(ctx context.Context) error {
	if err := s.cli(ctx, "destroy", "-auto-approve"); err != nil {
		return err
	}
	if left := s.fly.Leftovers(); len(left) > 0 {
		return fmt.Errorf("the destroy left behind: %s", strings.Join(left, ", "))
	}
	fmt.Fprintln(s.out, "\nNothing is left in the emulator.")
	return nil
}
