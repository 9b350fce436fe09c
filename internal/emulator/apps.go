package emulator

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/logs"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/releases"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/repository"
)

type app struct {
	ordinal
	id          string
	name        string
	org         *organization
	network     string
	createdAt   time.Time
	releases    releases.Log
	propagation propagation
	// createKey is the idempotency key of its create, if that had one.
	createKey string
	// deleted is set during the short time in which a deleted app still returns 200 and its
	// name is still taken.
	deleted bool
	// hideIPs makes the next list of addresses empty.
	hideIPs bool
	// emptyLists counts the lists of machines that have yet to be wrongly empty.
	emptyLists int
	// hiddenFromRegistry counts the requests that the registry has yet to answer as if there were no such app.
	hiddenFromRegistry int

	machines       []*machine
	machinesByID   map[string]*machine
	machinesByName map[string]*machine
	// pruned are the destroyed machines that the API no longer returns.
	pruned       []*machine
	volumes      []*volume
	ips          []*IP
	certificates []*certificate
	policies     []NetworkPolicy
	// secrets is the latest version. propagatedSecrets is the version that every host has.
	secrets, propagatedSecrets secretSet
	timeline                   servingLog
	history                    []MachineEvent
	commands                   []*Command
	// images is nil until the first request for it.
	images *repository.Repository
	logs   logs.Store
}

type appJSON struct {
	ID                string      `json:"id"`
	Name              string      `json:"name"`
	InternalNumericID int         `json:"internal_numeric_id,omitempty"`
	Network           string      `json:"network,omitempty"`
	Status            string      `json:"status,omitempty"`
	MachineCount      int         `json:"machine_count"`
	VolumeCount       int         `json:"volume_count"`
	Organization      *appOrgJSON `json:"organization,omitempty"`
	CNAMETarget       string      `json:"cname_target,omitempty"`
}

type appOrgJSON struct {
	Name              string `json:"name"`
	Slug              string `json:"slug"`
	InternalNumericID int    `json:"internal_numeric_id"`
}

func (a *app) hostname() string { return a.name + ".fly.dev" }

func (a *app) liveMachines() []*machine { return filter(a.machines, (*machine).live) }

func (a *app) liveVolumes() []*volume { return filter(a.volumes, (*volume).live) }

func (a *app) status() string {
	switch {
	case len(a.machines) == 0:
		return "pending"
	case slices.ContainsFunc(a.machines, func(m *machine) bool { return m.state == stateStarted }):
		return "deployed"
	default:
		return "suspended"
	}
}

// summary is the app's entry in a list, which has no organization or status.
func (a *app) summary() appJSON {
	return appJSON{ID: a.id, Name: a.name, Network: a.network, MachineCount: len(a.liveMachines()), VolumeCount: len(a.liveVolumes())}
}

// liveApps returns the apps that are not deleted, oldest first.
func (s *Server) liveApps() []*app {
	apps := filter(slices.Collect(maps.Values(s.apps)), func(a *app) bool { return !a.deleted })
	sortByCreation(apps)
	return apps
}

func (s *Server) appsOf(org *organization) []*app {
	return filter(s.liveApps(), func(a *app) bool { return a.org == org })
}

// onApp resolves the app in the path.
func (s *Server) onApp(next handler) handler {
	return func(c *call) (reply, error) {
		c.app = s.apps[c.params.app]
		if c.app == nil {
			return reply{}, notFound("app")
		}
		if err := c.app.propagation.check(c); err != nil {
			return reply{}, err
		}
		if !s.canAccessApp(c.grant, c.app) {
			return reply{}, forbidden()
		}
		return next(c)
	}
}

// inApp resolves the app for a call on something inside it, such as a machine or a volume.
func (s *Server) inApp(next handler) handler {
	next = s.onApp(next)
	return func(c *call) (reply, error) {
		switch a := s.apps[c.params.app]; {
		case a != nil && !a.deleted:
			return next(c)
		case !s.quirks.GoneAppRefusesChildren || c.direct:
			return reply{}, notFound("app")
		case isMachineRoute(c.Route):
			return reply{}, forbidden()
		default:
			return reply{}, unauthenticated()
		}
	}
}

// createApp accepts wait=true and ignores it: Fly's own clients send it and still meet 404s.
func (s *Server) createApp(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Name    string `json:"name"`
		AppName string `json:"app_name"`
		OrgSlug string `json:"org_slug"`
		Network string `json:"network"`
		Key     string `json:"idempotency_key"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	org, err := s.authorizeOrganization(c, body.OrgSlug)
	if err != nil {
		return reply{}, err
	}
	name := body.AppName
	if s.acceptsUndocumentedNames(c) {
		name = cmp.Or(body.Name, name)
	}
	if first := find(s.appsOf(org), func(a *app) bool { return body.Key != "" && a.createKey == body.Key }); first != nil {
		if first.name != name {
			return reply{}, newAPIError(http.StatusUnprocessableEntity, "the idempotency key was used for another app")
		}
		return first.createdReply(), nil
	}
	a, err := s.addApp(name, org, body.Network)
	if err != nil {
		return reply{}, err
	}
	a.createKey = body.Key
	created := a.createdReply()
	if !c.direct {
		s.propagate(a, created)
	}
	return created, nil
}

func (a *app) createdReply() reply {
	return jsonReply(http.StatusCreated, struct {
		ID        string `json:"id"`
		CreatedAt int64  `json:"created_at"`
	}{a.id, a.createdAt.UnixMilli()})
}

func (s *Server) addApp(name string, org *organization, network string) (*app, error) {
	if !madeOf(name, lowercase+digits+"-") || len(name) >= 63 {
		return nil, newAPIError(http.StatusUnprocessableEntity,
			"Validation failed: Name under 63 chars using numbers, lowercase letters and dashes")
	}
	if err := checkNetworkName(network); err != nil {
		return nil, err
	}
	if s.apps[name] != nil {
		return nil, &apiError{http.StatusUnprocessableEntity, "Validation failed: Name has already been taken", "name_taken"}
	}
	a := &app{
		ordinal:        ordinal(s.nextSerial()),
		id:             newID(""),
		name:           name,
		org:            org,
		network:        cmp.Or(network, defaultNetwork),
		createdAt:      s.now,
		machinesByID:   map[string]*machine{},
		machinesByName: map[string]*machine{},
		timeline:       servingLog{since: s.now},
	}
	a.releases.FailedBecomesCurrent = s.quirks.FailedReleaseBecomesCurrent
	s.apps[name] = a
	return a, nil
}

func (s *Server) getApp(c *call) (reply, error) {
	a := c.app
	body := a.summary()
	body.InternalNumericID = a.position()
	body.Status = a.status()
	body.Organization = &appOrgJSON{a.org.name(), s.restSlug(a.org), a.org.position()}
	body.CNAMETarget = a.hostname()
	if s.quirks.AppOmitsNetwork {
		body.Network = ""
	}
	return jsonReply(http.StatusOK, body), nil
}

func (s *Server) listApps(c *call) (reply, error) {
	org, err := s.authorizeOrganization(c, c.Query.Get("org_slug"))
	if err != nil {
		return reply{}, err
	}
	apps := s.appsOf(org)
	page, next, err := pageOf(s, c, apps, 0)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, struct {
		TotalApps  int       `json:"total_apps"`
		Apps       []appJSON `json:"apps"`
		NextCursor string    `json:"next_cursor,omitempty"`
	}{len(apps), convert(page, (*app).summary), next}), nil
}

func (s *Server) deleteApp(c *call) (reply, error) {
	a := c.app
	if a.deleted {
		return reply{}, notFound("app")
	}
	if s.quirks.AppDeleteNeedsForce && !c.direct && !c.boolParam("force") && a.status() == "deployed" {
		return reply{}, failedPrecondition("app has running machines, stop them or use force")
	}
	for _, m := range a.liveMachines() {
		m.interrupt()
		s.finishDestroy(m)
	}
	a.deleted = true
	a.machines, a.volumes = nil, nil
	s.registry.loseImagesOf(a.name)
	s.postgres.ForgetApp(a.name)
	s.forgetTokensOf(a)
	if c.direct {
		delete(s.apps, a.name)
	} else {
		s.after(s.lag(0.5), func() { delete(s.apps, a.name) })
	}
	return reply{status: http.StatusAccepted}, nil
}
