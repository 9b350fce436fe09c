// Package release writes and reads the record of a deploy, which flyctl's commands read.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// listLimit is how many of the newest releases are searched after a lost reply.
const listLimit = 25

// API is the part of the client that this package uses.
type API interface {
	ListReleases(ctx context.Context, app string, limit int) ([]fly.Release, error)
	CreateRelease(ctx context.Context, request fly.ReleaseRequest) (fly.Release, error)
	SetReleaseStatus(ctx context.Context, id string, status fly.ReleaseStatus) error
	ListReleasesByGraphQL(ctx context.Context, app string, limit int) ([]fly.Release, error)
	CreateReleaseByGraphQL(ctx context.Context, request fly.ReleaseRequest) (fly.Release, error)
	SetReleaseStatusByGraphQL(ctx context.Context, id string, status fly.ReleaseStatus) error
}

// Record identifies a release that Begin created.
type Record struct {
	ID      string
	Version int64
	// ByGraphQL is set if the REST API refused to create it.
	ByGraphQL bool
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Begin creates a release at most once, and marks it as running. It is not known which tokens
// may use which API, so it turns to GraphQL if REST refuses.
func (m *Manager) Begin(ctx context.Context, request fly.ReleaseRequest) (Record, error) {
	ctx, cancel := context.WithTimeout(ctx, m.policy.Windows.ReleaseRecord)
	defer cancel()
	created, err := m.create(ctx, request, m.api.ListReleases, m.api.CreateRelease)
	byGraphQL := isRefusal(err) && ctx.Err() == nil
	if byGraphQL {
		refusal := err
		created, err = m.create(ctx, request, m.api.ListReleasesByGraphQL, m.api.CreateReleaseByGraphQL)
		err = afterRefusal(refusal, err)
	}
	if err != nil {
		return Record{}, fmt.Errorf("creating a release of the app %s: %w", request.App, err)
	}
	record := Record{ID: created.ID, Version: created.Version, ByGraphQL: byGraphQL}
	// The record is usable without this status, and Finish replaces it anyway.
	_ = m.setStatus(ctx, record, fly.ReleaseRunning)
	return record, nil
}

// Finish sets a release's final status. It still works for a moment after ctx has ended.
// It does nothing for the zero Record, which a failed Begin returns.
func (m *Manager) Finish(ctx context.Context, record Record, status fly.ReleaseStatus) error {
	if record.ID == "" {
		return nil
	}
	ctx, endGrace := retry.WithGrace(ctx, retry.CleanupGrace)
	defer endGrace()
	ctx, cancel := context.WithTimeout(ctx, m.policy.Windows.ReleaseRecord)
	defer cancel()
	if err := m.setStatus(ctx, record, status); err != nil {
		return fmt.Errorf("marking release v%d as %s: %w", record.Version, status, err)
	}
	return nil
}

// List returns an app's newest releases, newest first.
func (m *Manager) List(ctx context.Context, app string, limit int) ([]fly.Release, error) {
	releases, err := m.api.ListReleases(ctx, app, limit)
	if isRefusal(err) {
		refusal := err
		releases, err = m.api.ListReleasesByGraphQL(ctx, app, limit)
		err = afterRefusal(refusal, err)
	}
	slices.SortFunc(releases, func(a, b fly.Release) int { return cmp.Compare(b.Version, a.Version) })
	return releases, err
}

type (
	listFunc   func(ctx context.Context, app string, limit int) ([]fly.Release, error)
	createFunc func(ctx context.Context, request fly.ReleaseRequest) (fly.Release, error)
)

// create creates a release through one API. A release has no name, so only a comparison of
// the lists before and after shows what a create made whose reply was lost.
func (m *Manager) create(ctx context.Context, request fly.ReleaseRequest, list listFunc, send createFunc) (created fly.Release, err error) {
	err = m.policy.For(ctx, m.whileAppIsNew, func() error {
		before, err := list(ctx, request.App, listLimit)
		if err != nil {
			return err
		}
		created, _, err = retry.AtMostOnce(ctx, m.policy, retry.Write[fly.Release]{
			Lag:  m.policy.Lag.List,
			Send: func() (fly.Release, error) { return send(ctx, request) },
			Find: func(ctx context.Context) (fly.Release, bool, error) {
				after, err := list(ctx, request.App, listLimit)
				if err != nil {
					return fly.Release{}, false, err
				}
				return findCreated(before, after, request.Image)
			},
		})
		return err
	})
	return created, err
}

// findCreated returns the one new release of the image that nobody has given a status yet. A new
// release that meets only one of these conditions may or may not be ours, so it is an error:
// it must not be adopted, and the create must not be sent again.
func findCreated(before, after []fly.Release, image string) (fly.Release, bool, error) {
	marked := []fly.ReleaseStatus{fly.ReleaseRunning, fly.ReleaseComplete, fly.ReleaseFailed, fly.ReleaseInterrupted}
	var added []fly.Release
	for _, release := range after {
		known := slices.ContainsFunc(before, func(old fly.Release) bool { return old.ID == release.ID })
		if !known && (release.Image == image || !slices.Contains(marked, release.Status)) {
			added = append(added, release)
		}
	}
	switch {
	case len(added) == 0:
		return fly.Release{}, false, nil
	case len(added) == 1 && added[0].Image == image && !slices.Contains(marked, added[0].Status):
		return added[0], true, nil
	}
	return fly.Release{}, false, fmt.Errorf("release v%d is new, but it may be another deploy's", added[0].Version)
}

func (m *Manager) setStatus(ctx context.Context, record Record, status fly.ReleaseStatus) error {
	if record.ByGraphQL {
		return m.api.SetReleaseStatusByGraphQL(ctx, record.ID, status)
	}
	err := m.api.SetReleaseStatus(ctx, record.ID, status)
	if isRefusal(err) {
		return afterRefusal(err, m.api.SetReleaseStatusByGraphQL(ctx, record.ID, status))
	}
	return err
}

// whileAppIsNew is the retry window for an app that an API has not heard of yet. GraphQL may say so without a code.
func (m *Manager) whileAppIsNew(err error) time.Duration {
	if isRefusal(err) && (fly.IsNotFound(err) || fly.IsAppUnknownToGraphQL(err)) {
		return m.policy.Lag.AppRoutes
	}
	return 0
}

// isRefusal reports whether Fly answered that it will not do what was asked, so that it has certainly not done it.
func isRefusal(err error) bool {
	_, answered := errors.AsType[*fly.APIError](err)
	return answered && !fly.IsTransient(err) && !fly.MayHaveHappened(err) && !errors.Is(err, retry.ErrOutcomeUnknown)
}

// afterRefusal joins the error from GraphQL, if there is one, to the refusal from REST.
func afterRefusal(refusal, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; then through GraphQL: %w", refusal, err)
}
