// Package addons is the emulator's Upstash Redis and Tigris. It keeps records, and stores no data.
// The caller checks tokens, and holds one lock over every call and every step that After schedules.
package addons

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
)

// The types of add-on, each of which is also the name of its provider.
const (
	Redis  = "upstash_redis"
	Tigris = "tigris"
)

// Plan is a plan of Redis. Buckets have none.
type Plan struct{ ID, Name, DisplayName string }

// Plans are the plans of Redis.
var Plans = []Plan{
	{"plan_payg", "flyio_pay_as_you_go", "Pay-as-you-go"},
	{"plan_250mb", "flyio_fixed_250mb", "Fixed 250MB"},
	{"plan_1gb", "flyio_fixed_1gb", "Fixed 1GB"},
	{"plan_5gb", "flyio_fixed_5gb", "Fixed 5GB"},
	{"plan_10gb", "flyio_fixed_10gb", "Fixed 10GB"},
	{"plan_50gb", "flyio_fixed_50gb", "Fixed 50GB"},
}

// Settings is what an update can change.
type Settings struct {
	PlanID      string
	ReadRegions []string
	Options     map[string]json.RawMessage
}

// AddOn is a Redis database or a bucket.
type AddOn struct {
	// Org is the organization's real slug.
	ID, Type, Org, Name, PrimaryRegion, Status string
	Settings
	// Secret is a Redis database's password, or a bucket's secret key.
	Secret string
	// ProdPack is whether Upstash bills a Redis database for that option. The copy of it in Options may be stale.
	ProdPack bool
	// Serial is its place in order of creation.
	Serial int

	// deleted is set while it is still listed.
	deleted bool
}

func (a *AddOn) clone() AddOn {
	copied := *a
	copied.ReadRegions, copied.Options = slices.Clone(a.ReadRegions), map[string]json.RawMessage{}
	maps.Copy(copied.Options, a.Options)
	return copied
}

// Service holds the add-ons of every organization.
type Service struct {
	// StartPending makes a new add-on read "creating" for a time, and TermsEnforced refuses a bucket until the terms are accepted.
	StartPending, TermsEnforced bool
	// NeedlessAgreementRefused and BucketNeedsAccelerate are the emulator's switches of those names.
	NeedlessAgreementRefused, BucketNeedsAccelerate bool
	// NameSuffix is what the providers add to each name.
	NameSuffix string
	// After runs a step once a multiple of the boot time has passed.
	After       func(bootTimes float64, step func())
	CheckRegion func(code string) error

	addOns   []*AddOn
	serial   int
	accepted [][2]string
}

// Live returns copies of the add-ons that are not deleted, in order of creation.
func (s *Service) Live() (live []AddOn) {
	for _, addOn := range s.addOns {
		if !addOn.deleted {
			live = append(live, addOn.clone())
		}
	}
	return live
}

// List returns an organization's add-ons of a type, or of all types. It has those that were deleted a moment ago.
func (s *Service) List(org, kind string) []*AddOn {
	return slices.DeleteFunc(slices.Clone(s.addOns), func(a *AddOn) bool { return a.Org != org || kind != "" && a.Type != kind })
}

// Find returns the add-on with an ID, or else the first of any type with a name. It returns nil if there is none.
func (s *Service) Find(id, name string) *AddOn {
	for _, addOn := range s.addOns {
		if !addOn.deleted && (addOn.ID == id || id == "" && addOn.Name == name) {
			return addOn
		}
	}
	return nil
}

// Seed adds an add-on without any check. It makes up an ID and a secret, where they are missing.
func (s *Service) Seed(seed AddOn) *AddOn {
	added := seed.clone()
	s.serial++
	added.ID, added.Serial = cmp.Or(added.ID, rand.Text()), s.serial
	if added.Type == Redis {
		added.Secret, added.PlanID = cmp.Or(added.Secret, strings.ToLower(rand.Text())), cmp.Or(added.PlanID, Plans[0].ID)
	} else {
		added.Secret = cmp.Or(added.Secret, "tsec_"+rand.Text())
	}
	s.addOns = append(s.addOns, &added)
	return &added
}

// AcceptTerms records an organization's agreement with a provider.
func (s *Service) AcceptTerms(org, kind string) error {
	if s.NeedlessAgreementRefused && !s.lacksAgreement(org, kind) {
		return errors.New("the provider needs no further agreement")
	}
	s.accepted = append(s.accepted, [2]string{org, kind})
	return nil
}

// lacksAgreement is never true for Redis, for which flyctl sends no agreement.
func (s *Service) lacksAgreement(org, kind string) bool {
	return kind != Redis && !slices.Contains(s.accepted, [2]string{org, kind})
}

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

func isBucketName(name string) bool {
	return bucketName.MatchString(name) && net.ParseIP(name) == nil && !strings.Contains(name, "..") && !strings.HasPrefix(name, "xn--") && !strings.HasSuffix(name, "-s3alias")
}

// Create creates an add-on. A name is unique among those of its type, in all organizations.
func (s *Service) Create(wanted AddOn) (*AddOn, error) {
	wanted.Name += s.NameSuffix
	isTaken := slices.ContainsFunc(s.addOns, func(other *AddOn) bool { return other.Type == wanted.Type && other.Name == wanted.Name })
	switch {
	case s.TermsEnforced && s.lacksAgreement(wanted.Org, wanted.Type):
		return nil, errors.New("the organization has not agreed to the provider's terms of service")
	case wanted.Type == Tigris && !isBucketName(wanted.Name):
		return nil, errors.New("the specified bucket is not valid")
	case isTaken && wanted.Type == Tigris:
		return nil, errors.New("the bucket name is unavailable for creation")
	case isTaken:
		return nil, errors.New("name has already been taken")
	}
	if err := s.check(wanted); err != nil {
		return nil, err
	}
	addOn := s.Seed(wanted)
	if s.StartPending {
		addOn.Status = "creating"
		s.After(2, func() { addOn.Status = strings.Replace(addOn.Status, "creating", "ready", 1) })
	}
	return addOn, nil
}

func (s *Service) check(addOn AddOn) (err error) {
	switch {
	case addOn.Type == Tigris && s.BucketNeedsAccelerate && addOn.Options["accelerate"] == nil:
		return errors.New("the option accelerate is required")
	case addOn.Type != Redis:
		return nil
	case !slices.ContainsFunc(Plans, func(plan Plan) bool { return plan.ID == addOn.PlanID }):
		return errors.New("plan must exist")
	case slices.Contains(addOn.ReadRegions, addOn.PrimaryRegion):
		return errors.New("the read regions must not include the primary region")
	}
	for _, region := range append([]string{addOn.PrimaryRegion}, addOn.ReadRegions...) {
		err = cmp.Or(err, s.CheckRegion(region))
	}
	return err
}

// Update changes the settings that are given. A bucket's options are replaced whole, and those of Redis one by one.
func (s *Service) Update(addOn *AddOn, settings Settings) error {
	changed := addOn.clone()
	changed.PlanID = cmp.Or(settings.PlanID, changed.PlanID)
	if settings.ReadRegions != nil {
		changed.ReadRegions = settings.ReadRegions
	}
	if addOn.Type == Tigris && settings.Options != nil {
		clear(changed.Options)
	}
	maps.Copy(changed.Options, settings.Options)
	if sent, isSent := settings.Options["prod_pack"]; isSent {
		changed.ProdPack = string(sent) == "true"
	}
	err := s.check(changed)
	if err == nil {
		*addOn = changed
	}
	return err
}

// Delete deletes an add-on, which stays listed and keeps its name for a moment.
func (s *Service) Delete(addOn *AddOn) {
	addOn.deleted = true
	s.After(1, func() { s.addOns = slices.DeleteFunc(s.addOns, func(other *AddOn) bool { return other == addOn }) })
}

// URL returns a Redis database's URL, or "" for a bucket.
func (a *AddOn) URL() string {
	if a.Type != Redis {
		return ""
	}
	return "redis://default:" + a.Secret + "@fly-" + a.Name + ".upstash.io:6379"
}

// Environment returns a bucket's keys and settings, or nil for a Redis database.
func (a *AddOn) Environment() map[string]string {
	if a.Type != Tigris {
		return nil
	}
	return map[string]string{
		"AWS_ACCESS_KEY_ID": "tid_" + strings.ToLower(a.Secret[len(a.Secret)/2:]), "AWS_SECRET_ACCESS_KEY": a.Secret,
		"AWS_ENDPOINT_URL_S3": "https://fly.storage.tigris.dev", "AWS_REGION": "auto", "BUCKET_NAME": a.Name,
	}
}
