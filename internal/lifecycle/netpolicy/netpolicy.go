// Package netpolicy creates, changes and deletes an app's network policies.
package netpolicy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

var (
	errListed    = errors.New("it is listed")
	errNotListed = errors.New("the policy was accepted, but the app's list does not show it")
)

// API is the part of the client that this package uses.
type API interface {
	ListNetworkPolicies(ctx context.Context, app string) ([]fly.NetworkPolicy, error)
	CreateNetworkPolicy(ctx context.Context, app string, policy fly.NetworkPolicy) (id string, err error)
	UpdateNetworkPolicy(ctx context.Context, app string, policy fly.NetworkPolicy) error
	DeleteNetworkPolicy(ctx context.Context, app, id string) error
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// creating lets one create of a name run at a time in an app.
	creating lifecycle.PerKey[lifecycle.Lock]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Create creates exactly one policy, and returns its ID. It refuses a name that the app has, because
// Fly may take a second policy of that name, or put it in the place of the first.
func (m *Manager) Create(ctx context.Context, app string, wanted fly.NetworkPolicy) (created retry.Created[string], err error) {
	release, err := m.creating.Get(app, wanted.Name).Acquire(ctx)
	if err != nil {
		return created, err
	}
	defer release()
	var before []fly.NetworkPolicy
	err = m.policy.For(ctx, m.policy.WhileAppIsNew, func() (err error) {
		before, err = m.named(ctx, app, wanted.Name)
		return err
	})
	if err != nil {
		return created, err
	}
	if len(before) > 0 {
		return created, existsError(app, before[0])
	}

	var lostReply error
	id, appeared, err := retry.AtMostOnce(ctx, m.policy, retry.Write[string]{
		Lag: m.policy.Lag.List,
		Send: func() (string, error) {
			id, err := m.api.CreateNetworkPolicy(ctx, app, wanted)
			if fly.MayHaveHappened(err) {
				lostReply = err
			}
			return id, err
		},
		Find: func(ctx context.Context) (string, bool, error) {
			named, err := m.named(ctx, app, wanted.Name)
			return "", len(named) > 0, err
		},
	})
	if err != nil || id != "" && lostReply == nil {
		return retry.Created[string]{Object: id}, err
	}

	matching, err := m.awaitListed(ctx, app, wanted)
	switch {
	case id != "":
		created.Object = id
		if len(matching) > 1 {
			created.Warning = fmt.Sprintf("The create was sent more than once, and the app now has %d such policies. State has %s.",
				len(matching), id)
		}
	case err != nil:
		return created, err
	case len(matching) > 1:
		return created, unprovedError(app, matching, lostReply)
	default:
		created.Object = matching[0].ID
		if appeared {
			created.Warning = "Fly's reply to the create was lost. Only " + created.Object + " is new and matches the request, so that is used."
		}
	}
	return created, nil
}

// awaitListed returns the policies that have the wanted name and effect. One that has only the name is somebody else's.
func (m *Manager) awaitListed(ctx context.Context, app string, wanted fly.NetworkPolicy) (matching []fly.NetworkPolicy, err error) {
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	var named []fly.NetworkPolicy
	err = m.policy.For(ctx, retry.While(errNotListed, m.policy.Lag.List), func() (err error) {
		named, err = m.named(ctx, app, wanted.Name)
		matching = slices.DeleteFunc(slices.Clone(named), func(each fly.NetworkPolicy) bool { return !each.HasEffectOf(wanted) })
		if err == nil && len(matching) == 0 {
			return errNotListed
		}
		return err
	})
	switch {
	case err == nil:
		return matching, nil
	case len(named) > 0:
		return nil, existsError(app, named[0])
	}
	return nil, fmt.Errorf("%w; the next apply shows how to import it, if it exists", err)
}

func (m *Manager) named(ctx context.Context, app, name string) ([]fly.NetworkPolicy, error) {
	policies, err := m.api.ListNetworkPolicies(ctx, app)
	return slices.DeleteFunc(policies, func(each fly.NetworkPolicy) bool { return each.Name != name }), err
}

func existsError(app string, policy fly.NetworkPolicy) error {
	return &fly.ExistsError{What: "a network policy named " + policy.Name, ImportID: app + "," + policy.ID}
}

func unprovedError(app string, policies []fly.NetworkPolicy, cause error) error {
	if cause == nil {
		cause = errors.New("the reply named no ID")
	}
	unproved := &retry.UnprovedError{Cause: cause}
	for _, policy := range policies {
		unproved.Candidates = append(unproved.Candidates, retry.Candidate{What: "the policy " + policy.ID, ImportID: app + "," + policy.ID})
	}
	return unproved
}

// Get reads a policy, or returns fly.ErrGone. Fly has no call that reads a single one.
func (m *Manager) Get(ctx context.Context, app, id string) (found fly.NetworkPolicy, err error) {
	err = m.policy.Twice(ctx, func() error {
		policies, err := m.api.ListNetworkPolicies(ctx, app)
		i := slices.IndexFunc(policies, func(each fly.NetworkPolicy) bool { return each.ID == id })
		if i < 0 {
			return err
		}
		found = policies[i]
		return errListed
	})
	switch {
	case errors.Is(err, errListed):
		return found, nil
	case err == nil:
		return found, fly.ErrGone
	}
	return found, m.api.ConfirmAppGone(ctx, app, err)
}

// Update changes a policy. It reads it first, because Fly may take an unknown ID for a create.
func (m *Manager) Update(ctx context.Context, app string, wanted fly.NetworkPolicy) error {
	live, err := m.Get(ctx, app, wanted.ID)
	if err != nil || live.HasEffectOf(wanted) {
		return err
	}
	return m.api.UpdateNetworkPolicy(ctx, app, wanted)
}

// Delete deletes a policy. Fly does not document its answer for one that is gone, so after a refusal the list decides.
func (m *Manager) Delete(ctx context.Context, app, id string) error {
	err := m.api.DeleteNetworkPolicy(ctx, app, id)
	if err != nil && !fly.IsTransient(err) {
		if _, readErr := m.Get(ctx, app, id); errors.Is(readErr, fly.ErrGone) {
			return nil
		}
	}
	return err
}
