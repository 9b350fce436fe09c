// Package addon takes Redis databases and buckets through their lives. It knows them only by ID, because a name is unique only within one kind.
package addon

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	CreateAddOn(ctx context.Context, request fly.AddOnRequest) (fly.AddOn, error)
	GetAddOn(ctx context.Context, id string) (fly.AddOn, error)
	ListAddOns(ctx context.Context, org string, kind fly.AddOnType) ([]fly.AddOn, error)
	ListAddOnPlans(ctx context.Context, kind fly.AddOnType) ([]fly.AddOnPlan, error)
	UpdateAddOn(ctx context.Context, id string, settings fly.AddOnSettings) error
	DeleteAddOn(ctx context.Context, id string) error
	AcceptAddOnTerms(ctx context.Context, orgID string, kind fly.AddOnType) error
}

// ErrHidden marks an add-on that Fly does not show, and that is not known to be gone.
var ErrHidden = errors.New("the token cannot see it")

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	// creating lets one create of a kind run at a time.
	creating lifecycle.PerKey[lifecycle.Lock]
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager { return &Manager{api: api, policy: policy} }

// Ref names an add-on.
type Ref struct {
	ID   string
	Type fly.AddOnType
	// Org is the real slug of its organization, whose list can prove that it is gone. It is empty if that is not known.
	Org string
}

// Create creates exactly one add-on.
func (m *Manager) Create(ctx context.Context, org fly.Organization, request fly.AddOnRequest, acceptTerms bool) (created retry.Created[fly.AddOn], err error) {
	release, err := m.creating.Get(string(request.Type)).Acquire(ctx)
	if err != nil {
		return created, err
	}
	defer release()
	request.OrgID = org.ID
	var termsErr error
	created, err = retry.CreateByListDiff(ctx, m.policy, retry.ListDiff[fly.AddOn]{
		List: func(ctx context.Context) ([]fly.AddOn, error) {
			return m.api.ListAddOns(ctx, org.RawSlug, request.Type)
		},
		Identify: func(addOn fly.AddOn) retry.Candidate {
			return retry.Candidate{What: "the add-on " + addOn.Name + " (" + addOn.ID + ")", ImportID: addOn.ID}
		},
		Matches: func(addOn fly.AddOn) bool { return mayStandFor(addOn.Name, request.Name) },
		// A longer name may be somebody else's. A bucket is of no use without its keys, which were in the reply.
		MayAdopt: func(addOn fly.AddOn) bool { return addOn.Name == request.Name && request.Type != fly.Tigris },
		Check: func(before []fly.AddOn) error {
			if err := m.requireFreeName(ctx, org, request, before); err != nil {
				return err
			}
			// The create is tried whatever the answer: the terms may be agreed already, or not be needed.
			if acceptTerms {
				termsErr = m.api.AcceptAddOnTerms(ctx, org.ID, request.Type)
			}
			return nil
		},
		Send: func() (fly.AddOn, error) { return m.api.CreateAddOn(ctx, request) },
	})
	if termsErr != nil && fly.IsTermsNotAgreed(err) {
		err = fmt.Errorf("%w. The agreement to the terms had failed: %s", err, termsErr.Error())
	}
	return created, err
}

// mayStandFor reports whether a name is the requested one, or that with a word added, as a partner may add one.
func mayStandFor(name, requested string) bool {
	rest, hasPrefix := strings.CutPrefix(name, requested)
	return hasPrefix && (rest == "" || strings.ContainsAny(rest[:1], "-_."))
}

func (m *Manager) requireFreeName(ctx context.Context, org fly.Organization, request fly.AddOnRequest, listed []fly.AddOn) error {
	for _, other := range listed {
		if !mayStandFor(other.Name, request.Name) {
			continue
		}
		// One that was deleted a moment ago keeps its name while it is listed, and Get waits for that to end.
		_, err := m.Get(ctx, Ref{ID: other.ID, Type: request.Type, Org: org.RawSlug})
		if other.Name == request.Name && !errors.Is(err, fly.ErrGone) {
			return &fly.ExistsError{What: "an add-on named " + request.Name, ImportID: other.ID}
		}
	}
	return nil
}

// Find reads the add-on that has a name.
func (m *Manager) Find(ctx context.Context, org string, kind fly.AddOnType, name string) (fly.AddOn, error) {
	listed, err := m.api.ListAddOns(ctx, org, kind)
	if err != nil {
		return fly.AddOn{}, err
	}
	var others []string
	for _, each := range listed {
		if each.Name != name {
			others = append(others, each.Name)
			continue
		}
		// One that was deleted a moment ago may still be listed.
		if addOn, err := m.Get(ctx, Ref{ID: each.ID, Type: kind, Org: org}); !errors.Is(err, fly.ErrGone) {
			return addOn, err
		}
	}
	if len(others) == 0 {
		return fly.AddOn{}, fmt.Errorf("%w in the organization %s, which has none", fly.ErrGone, org)
	}
	return fly.AddOn{}, fmt.Errorf("%w in the organization %s, which has %s", fly.ErrGone, org, strings.Join(others, ", "))
}

// FindPlan returns the plan that a text names.
func (m *Manager) FindPlan(ctx context.Context, kind fly.AddOnType, text string) (fly.AddOnPlan, error) {
	plans, err := m.api.ListAddOnPlans(ctx, kind)
	var names []string
	for _, plan := range plans {
		if names = append(names, fmt.Sprintf("%q", plan.DisplayName)); plan.IsNamed(text) {
			return plan, nil
		}
	}
	if err == nil {
		err = &UnknownPlanError{fmt.Sprintf("there is no plan %q; the plans are %s", text, strings.Join(names, ", "))}
	}
	return fly.AddOnPlan{}, err
}

// UnknownPlanError reports a plan that Fly does not list.
type UnknownPlanError struct{ text string }

func (e *UnknownPlanError) Error() string { return e.text }

// Get reads an add-on. It returns fly.ErrGone only on proof, since Fly cannot find another organization's either.
func (m *Manager) Get(ctx context.Context, ref Ref) (fly.AddOn, error) {
	addOn, err := m.api.GetAddOn(ctx, ref.ID)
	switch {
	case err == nil && addOn.Type != ref.Type:
		return fly.AddOn{}, fmt.Errorf("%s is an add-on of the kind %s, not %s", ref.ID, addOn.Type, ref.Type)
	case !fly.IsNotFound(err):
		return addOn, err
	case ref.Org == "":
		return addOn, fmt.Errorf("%w: %w", ErrHidden, err)
	}
	// A list may go on showing one that was deleted a moment ago.
	errListed := fmt.Errorf("%w: %w", ErrHidden, err)
	listErr := m.policy.For(ctx, retry.While(errListed, m.policy.Windows.HiddenObject), func() error {
		listed, err := m.api.ListAddOns(ctx, ref.Org, ref.Type)
		if slices.ContainsFunc(listed, func(each fly.AddOn) bool { return each.ID == ref.ID }) {
			return errListed
		}
		return err
	})
	switch {
	case listErr == nil:
		return addOn, fly.ErrGone
	case fly.IsTransient(listErr):
		return addOn, listErr
	}
	return addOn, errListed
}

// AwaitReady waits until the partner has set an add-on up.
func (m *Manager) AwaitReady(ctx context.Context, ref Ref) (addOn fly.AddOn, err error) {
	err = m.policy.Until(ctx, "the add-on "+ref.ID+" to be ready", func() (bool, string, error) {
		now, err := m.Get(ctx, ref)
		if err != nil {
			return false, "", err
		}
		if addOn = now; addOn.Status == "error" || addOn.Status == "failed" {
			return false, "", fmt.Errorf("it ended with the status %s", addOn.Status)
		}
		return !slices.Contains([]string{"creating", "provisioning", "pending"}, addOn.Status), "status " + addOn.Status, nil
	})
	return addOn, err
}

// Update reads an add-on, lets edit change its settings, and writes them back whole.
// It writes nothing if the edit only repeats what Fly reports.
func (m *Manager) Update(ctx context.Context, ref Ref, edit func(*fly.AddOnSettings) error) error {
	live, err := m.Get(ctx, ref)
	if err != nil {
		return err
	}
	settings := settingsOf(live)
	if err := edit(&settings); err != nil {
		return err
	}
	slices.Sort(settings.ReadRegions)
	was := settingsOf(live)
	if settings.PlanID == was.PlanID && slices.Equal(settings.ReadRegions, was.ReadRegions) && reflect.DeepEqual(settings.Options, was.Options) {
		return nil
	}
	return m.api.UpdateAddOn(ctx, ref.ID, settings)
}

func settingsOf(live fly.AddOn) fly.AddOnSettings {
	settings := fly.AddOnSettings{PlanID: live.Plan.ID, ReadRegions: slices.Sorted(slices.Values(live.ReadRegions)), Options: live.Options.Clone()}
	// Fly's copy of this paid option can be stale, and sending it back would switch the option at Upstash.
	delete(settings.Options, "prod_pack")
	return settings
}

// Delete deletes an add-on with its data. If its organization is known, Delete waits until it has left the list.
func (m *Manager) Delete(ctx context.Context, ref Ref) error {
	err := m.api.DeleteAddOn(ctx, ref.ID)
	if err != nil && !fly.IsNotFound(err) {
		return err
	}
	// Get waits for the list. After a delete that Fly has confirmed, it does not matter how that ends.
	_, readErr := m.Get(ctx, ref)
	if err == nil || readErr == nil {
		return err
	}
	return fly.IgnoreGone(readErr)
}
