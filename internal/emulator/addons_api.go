package emulator

import (
	"cmp"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

// AddOn is a copy of a Redis database or a bucket.
type AddOn = addons.AddOn

func (s *Server) newAddOns() *addons.Service {
	return &addons.Service{
		StartPending: s.quirks.AddOnsStartPending, TermsEnforced: s.quirks.AddOnTermsEnforced,
		NeedlessAgreementRefused: s.quirks.NeedlessAgreementRefused, BucketNeedsAccelerate: s.quirks.BucketNeedsAccelerate,
		After: func(bootTimes float64, step func()) { s.after(s.lag(bootTimes), step) },
		CheckRegion: func(code string) error {
			_, err := usableRegion(code)
			return err
		},
	}
}

func planObject(plan addons.Plan) gql.Value {
	return gql.Object{"id": gql.Is(plan.ID), "name": gql.Is(plan.Name), "displayName": gql.Is(plan.DisplayName)}
}

func (r resolvers) addOn(a *AddOn) gql.Object {
	var plan gql.Value
	for _, each := range addons.Plans {
		if each.ID == a.PlanID {
			plan = planObject(each)
		}
	}
	quirks := r.s.quirks
	return gql.Object{
		"id":            gql.Is(a.ID),
		"name":          gql.Is(a.Name),
		"status":        gql.Optional(a.Status),
		"primaryRegion": gql.Optional(a.PrimaryRegion),
		"readRegions":   gql.Is(append([]string{}, a.ReadRegions...)),
		"options":       either(a.Type == addons.Tigris && quirks.TigrisOmitsOptions, gql.Is(encode(a.Options)), gql.Holds(nil)),
		"publicUrl":     gql.Optional(either(r.call.grant.ReadOnly && quirks.ReadOnlyTokenSeesNoPasswords, a.URL(), "")),
		"environment":   gql.Holds(nil),
		"addOnPlan":     gql.Holds(plan),
		"addOnProvider": gql.Holds(gql.Object{"name": gql.Is(a.Type)}),
		"organization":  gql.Holds(r.organization(r.s.knownOrganization(a.Org))),
	}
}

// visibleAddOn returns the same error for an add-on that the token cannot see as for one that does not exist.
func (r resolvers) visibleAddOn(id, name string) (*AddOn, error) {
	addOn := r.s.addOns.Find(id, name)
	if addOn == nil || r.call.grant.App != "" || !r.s.canAccessOrganization(r.call.grant, r.s.knownOrganization(addOn.Org)) {
		return nil, r.missing("AddOn")
	} else if r.call.grant.ReadOnly && r.call.IsWrite() {
		return nil, r.refused("addon")
	}
	return addOn, nil
}

func (r resolvers) findAddOn(args struct{ ID string }) (gql.Value, error) {
	addOn, err := r.visibleAddOn(args.ID, "")
	if err != nil {
		return nil, err
	}
	return r.addOn(addOn), nil
}

type listedAddOn struct{ *AddOn }

func (a listedAddOn) position() int { return a.Serial }

func (r resolvers) listAddOns(org *organization) gql.Resolver {
	return gql.With(func(args struct {
		pageArgs
		Type string
	}) (gql.Value, error) {
		if r.call.grant.App != "" {
			return nil, r.refused("organization")
		}
		listed := convert(r.s.addOns.List(org.rawSlug, args.Type), func(a *AddOn) listedAddOn { return listedAddOn{a} })
		return connection(r, listed, args.pageArgs, func(a listedAddOn) gql.Object { return r.addOn(a.AddOn) })
	})
}

func (resolvers) listAddOnPlans(args struct{ Type string }) (gql.Value, error) {
	return gql.Object{"nodes": gql.Holds(gql.List(convert(either(args.Type == addons.Tigris, addons.Plans, nil), planObject)))}, nil
}

func (r resolvers) createAddOn(args struct {
	Input struct {
		addons.Settings
		Type, OrganizationID, Name, PrimaryRegion string
	}
}) (gql.Value, error) {
	input := args.Input
	org, err := r.writableOrganization(input.OrganizationID, "createaddon")
	if err != nil || r.call.grant.App != "" {
		return nil, cmp.Or(err, r.refused("createaddon"))
	}
	addOn, err := r.s.addOns.Create(AddOn{Type: input.Type, Org: org.rawSlug, Name: input.Name, PrimaryRegion: input.PrimaryRegion, Settings: input.Settings})
	if err != nil {
		return nil, r.fail("UNPROCESSABLE", "Validation failed: %v", err)
	}
	created := r.addOn(addOn)
	created["environment"] = gql.Is(encode(addOn.Environment()))
	return gql.Object{"addOn": gql.Holds(created)}, nil
}

func (r resolvers) updateAddOn(args struct {
	Input struct {
		addons.Settings
		AddOnID string
	}
}) (gql.Value, error) {
	addOn, err := r.visibleAddOn(args.Input.AddOnID, "")
	if err != nil {
		return nil, err
	}
	if err := r.s.addOns.Update(addOn, args.Input.Settings); err != nil {
		return nil, r.fail("UNPROCESSABLE", "Validation failed: %v", err)
	}
	return gql.Object{"addOn": gql.Holds(r.addOn(addOn))}, nil
}

func (r resolvers) deleteAddOn(args struct {
	Input struct{ AddOnID, Name string }
}) (gql.Value, error) {
	addOn, err := r.visibleAddOn(args.Input.AddOnID, args.Input.Name)
	if err != nil {
		return nil, err
	}
	r.s.addOns.Delete(addOn)
	return gql.Object{"deletedAddOnName": gql.Is(addOn.Name)}, nil
}

// acceptAddOnTerms needs a user's token, which stands for an administrator's.
func (r resolvers) acceptAddOnTerms(args struct {
	Input struct{ AddOnProviderName, OrganizationID string }
}) (gql.Value, error) {
	const mutation = "createextensiontosagreement"
	org, err := r.writableOrganization(args.Input.OrganizationID, mutation)
	if err != nil || r.call.grant.scoped() {
		return nil, r.refused(mutation)
	}
	if err := r.s.addOns.AcceptTerms(org.rawSlug, args.Input.AddOnProviderName); err != nil {
		return nil, r.fail("UNPROCESSABLE", "Validation failed: %v", err)
	}
	return gql.Object{"clientMutationId": gql.Holds(nil)}, nil
}

// AddOns returns the Redis databases and buckets of all organizations.
func (s *Server) AddOns() []AddOn {
	s.lock()
	defer s.unlock()
	return s.addOns.Live()
}

// SeedAddOn adds an add-on without any check. Only Type and Name are required.
func (s *Server) SeedAddOn(seed AddOn) AddOn {
	s.lock()
	defer s.unlock()
	seed.Org = s.ensureOrganization(cmp.Or(seed.Org, personalSlug)).rawSlug
	return *s.addOns.Seed(seed)
}

// EditAddOn changes an add-on as its provider could. edit must not call the server.
func (s *Server) EditAddOn(id string, edit func(*AddOn)) error {
	s.lock()
	defer s.unlock()
	addOn := s.addOns.Find(id, "")
	if addOn == nil {
		return fmt.Errorf("the emulator has no add-on %q", id)
	}
	edit(addOn)
	return nil
}

// RenameNewAddOns makes the providers add a suffix to the name of each add-on that they create.
func (s *Server) RenameNewAddOns(suffix string) {
	s.lock()
	defer s.unlock()
	s.addOns.NameSuffix = suffix
}
