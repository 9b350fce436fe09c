package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// CreateApp creates an app that does not exist yet. Call AwaitApp before using it.
func (d *Deployer) CreateApp(ctx context.Context, name, org, network string) error {
	if err := d.requireFreeAppName(ctx, name); err != nil {
		return err
	}
	_, _, err := onceOnly[struct{}]{
		window: d.timing.Settle,
		send:   func() (struct{}, error) { return struct{}{}, d.client.CreateApp(ctx, name, org, network) },
		find: func(ctx context.Context) (_ struct{}, found bool, err error) {
			app, err := d.client.GetApp(ctx, name)
			if fly.IsNotFound(err) || fly.IsDenied(err) {
				return struct{}{}, false, nil
			}
			if err == nil {
				found, err = d.client.SameOrg(ctx, org, app.Organization.Slug)
			}
			return struct{}{}, found, err
		},
	}.run(ctx, d)
	return d.explainAppRefusal(ctx, name, org, err)
}

func appExists(name string) error { return &ExistsError{What: "the app " + name, ImportID: name} }

func (d *Deployer) requireFreeAppName(ctx context.Context, name string) error {
	_, err := d.client.GetApp(ctx, name)
	switch {
	case err == nil:
		return appExists(name)
	case fly.IsNotFound(err), fly.IsDenied(err) && !fly.IsUnauthenticated(err):
		// A 403 may be about the name or about the token. Fly's answer to the create tells which.
		return nil
	}
	return err
}

func (d *Deployer) explainAppRefusal(ctx context.Context, name, org string, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrInDoubt) || fly.IsTransient(err):
		return err
	case fly.IsNameTaken(err):
		// Another run may have made it a moment ago.
		if _, lookErr := d.awaitApp(ctx, name, d.timing.Settle); lookErr == nil {
			return appExists(name)
		}
		return fmt.Errorf("the name is taken by an app that the token cannot see; app names are shared by all of Fly.io, so choose another: %w", err)
	}
	if _, orgErr := d.client.TryOrganization(ctx, org); errors.Is(orgErr, fly.ErrUnknownOrg) {
		return fmt.Errorf("%w. Fly said: %s", orgErr, err.Error())
	}
	return err
}

// AwaitApp waits out the moment in which Fly answers 404 or 401 for a new app.
func (d *Deployer) AwaitApp(ctx context.Context, name string) (fly.App, error) {
	return d.awaitApp(ctx, name, 2*d.timing.Patience)
}

func (d *Deployer) awaitApp(ctx context.Context, name string, patience time.Duration) (app fly.App, err error) {
	err = d.insist(ctx, func(err error) time.Duration {
		if fly.IsNotFound(err) || fly.IsUnauthenticated(err) || fly.IsTransient(err) {
			return patience
		}
		return 0
	}, func() error {
		app, err = d.client.GetApp(ctx, name)
		return err
	})
	return app, err
}

// DeleteApp deletes an app and waits until its name is free. Without force it
// refuses while the app holds volumes, which Fly would delete with their snapshots.
func (d *Deployer) DeleteApp(ctx context.Context, name string, force bool) error {
	if !force {
		if err := d.requireNoVolumes(ctx, name); err != nil {
			return fly.IgnoreGone(err)
		}
	}
	if err := d.client.DeleteApp(ctx, name); err != nil {
		return fly.IgnoreGone(d.client.Confirm(ctx, name, err))
	}
	return d.poll(ctx, "the app to disappear", d.timing.Poll, func() (bool, string, error) {
		app, err := d.client.GetApp(ctx, name)
		if fly.IsNotFound(err) {
			return true, "", nil
		}
		return false, "status " + app.Status, err
	})
}

func (d *Deployer) requireNoVolumes(ctx context.Context, app string) error {
	volumes, err := d.client.ListVolumes(ctx, app)
	if err != nil {
		return d.client.ConfirmList(ctx, app, err)
	}
	var live []string
	for _, listed := range volumes {
		if listed.IsGone() {
			continue
		}
		// A list can lag behind a delete.
		_, err := d.GetVolume(ctx, app, listed.ID)
		if err == nil {
			live = append(live, fmt.Sprintf("%s (%s, %s)", listed.ID, listed.Name, listed.Region))
		} else if !errors.Is(err, fly.ErrGone) {
			return err
		}
	}
	if len(live) == 0 {
		return nil
	}
	return fmt.Errorf("it still holds the volumes %s, which Fly would delete with all their snapshots. "+
		"Delete them first, or set force_destroy = true on the app and apply that before destroying", strings.Join(live, ", "))
}
