package emulator

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strconv"
)

// A call is a request that is being handled, with the objects that its path names.
type call struct {
	*Request
	handle handler
	params pathParams
	// direct marks a call from Server.Do, which bypasses tokens, leases and propagation
	// delays.
	direct  bool
	grant   Grant
	app     *app
	machine *machine
	volume  *volume
	cert    *certificate
}

// A handler runs under the server's lock.
type handler func(*call) (reply, error)

type route struct {
	pattern string
	handle  handler
}

func (s *Server) routeTable() []route {
	const (
		app     = "/v1/apps/{app}"
		machine = app + "/machines/{id}"
		volume  = app + "/volumes/{id}"
		cert    = app + "/certificates/{hostname}"
	)
	return []route{
		{"POST /v1/apps", s.createApp},
		{"GET /v1/apps", s.listApps},
		{"GET " + app, s.onApp(s.getApp)},
		{"DELETE " + app, s.onApp(s.deleteApp)},
		{"POST " + app + "/deploy_token", s.inApp(s.createDeployToken)},

		{"POST " + app + "/machines", s.inApp(s.createMachine)},
		{"GET " + app + "/machines", s.inApp(s.listMachines)},
		{"GET " + machine, s.onMachine(s.getMachine)},
		{"POST " + machine, s.underLease(s.updateMachine)},
		{"DELETE " + machine, s.onMachine(s.deleteMachine)},
		{"GET " + machine + "/wait", s.onMachine(s.waitForMachine)},
		{"POST " + machine + "/start", s.underLease(s.startMachine)},
		{"POST " + machine + "/stop", s.underLease(s.stopMachine)},
		{"POST " + machine + "/suspend", s.underLease(s.suspendMachine)},
		{"POST " + machine + "/restart", s.underLease(s.restartMachine)},
		{"POST " + machine + "/cordon", s.underLease(s.setCordon(true))},
		{"POST " + machine + "/uncordon", s.underLease(s.setCordon(false))},
		{"POST " + machine + "/signal", s.onHost(s.signalMachine)},
		{"POST " + machine + "/exec", s.onHost(s.execInMachine)},
		{"GET " + machine + "/events", s.onMachine(s.listEvents)},
		{"GET " + machine + "/versions", s.onMachine(s.listVersions)},
		{"GET " + machine + "/metadata", s.onMachine(s.getMetadata)},
		{"POST " + machine + "/metadata/{key}", s.onHost(s.setMetadata)},
		{"DELETE " + machine + "/metadata/{key}", s.onHost(s.deleteMetadata)},
		{"POST " + machine + "/lease", s.onHost(s.acquireLease)},
		{"GET " + machine + "/lease", s.onMachine(s.getLease)},
		{"DELETE " + machine + "/lease", s.onMachine(s.releaseLease)},

		{"POST " + app + "/volumes", s.inApp(s.createVolume)},
		{"GET " + app + "/volumes", s.inApp(s.listVolumes)},
		{"GET " + volume, s.onVolume(s.getVolume)},
		{"PUT " + volume, s.onLiveVolume(s.updateVolume)},
		{"DELETE " + volume, s.onVolume(s.deleteVolume)},
		{"PUT " + volume + "/extend", s.onLiveVolume(s.extendVolume)},
		{"GET " + volume + "/snapshots", s.onVolume(s.listSnapshots)},
		{"POST " + volume + "/snapshots", s.onLiveVolume(s.createSnapshot)},

		{"GET " + app + "/ip_assignments", s.inApp(s.listIPs)},
		{"POST " + app + "/ip_assignments", s.inApp(s.assignIP)},
		{"DELETE " + app + "/ip_assignments/{ip}", s.inApp(s.releaseIP)},

		{"GET " + app + "/secrets", s.inApp(s.listSecrets)},
		{"POST " + app + "/secrets", s.inApp(s.updateSecrets)},
		{"GET " + app + "/secrets/{name}", s.inApp(s.getSecret)},
		{"POST " + app + "/secrets/{name}", s.inApp(s.setSecret)},
		{"DELETE " + app + "/secrets/{name}", s.inApp(s.deleteSecret)},

		{"GET " + app + "/certificates", s.inApp(s.listCertificates)},
		{"POST " + app + "/certificates/acme", s.inApp(s.requestACMECertificate)},
		{"POST " + app + "/certificates/custom", s.inApp(s.importCustomCertificate)},
		{"GET " + cert, s.onCertificate(s.getCertificate)},
		{"DELETE " + cert, s.onCertificate(s.deleteCertificate)},
		{"POST " + cert + "/check", s.onCertificate(s.checkCertificate)},
		{"DELETE " + cert + "/acme", s.onCertificate(s.deleteACMECertificate)},
		{"DELETE " + cert + "/custom", s.onCertificate(s.deleteCustomCertificate)},

		{"GET " + app + "/network_policies", s.inApp(s.listPolicies)},
		{"POST " + app + "/network_policies", s.inApp(s.writePolicy)},
		{"DELETE " + app + "/network_policies/{id}", s.inApp(s.deletePolicy)},

		{"GET /v1/orgs/{org}/machines", s.listOrgMachines},
		{"GET /v1/orgs/{org}/volumes", s.listOrgVolumes},
		{"GET /v1/platform/regions", s.listRegions},
		{"POST /v1/platform/placements", s.simulatePlacement},
		{"GET /v1/tokens/current", s.describeToken},

		{"GET /api/v1/apps/{app}/logs", s.onApp(s.listLogs)},
		{"POST /api/v1/builds/depot_builder", s.startBuild},
		{"POST /api/v1/releases", s.onReleases(s.createRelease)},
		{"PATCH /api/v1/releases/{id}", s.onReleases(s.updateRelease)},
		{"GET /api/v1/apps/{app}/releases", s.onReleases(s.onApp(s.listReleases))},
		{"GET /api/v1/apps/{app}/releases/current", s.onReleases(s.onApp(s.getCurrentRelease))},
	}
}

// newCall routes a request. The call has no handler if no route matches.
func (s *Server) newCall(r *Request, target *url.URL) *call {
	r.Path, r.Query = target.Path, target.Query()
	c := &call{Request: r}
	if c.IsGraphQL() {
		s.routeGraphQL(c)
		return c
	}
	if (c.IsWebAPI() || c.IsDepot()) && c.ViaTunnel {
		return c // The tunnel serves only the Machines API.
	}
	if c.IsDepot() {
		s.routeDepot(c)
		return c
	}
	if c.IsRegistry() {
		s.routeRegistry(c)
		return c
	}
	if found := s.router.match(c.Method, target.EscapedPath(), &c.params); found != nil {
		c.Route, c.handle = found.pattern, found.handle
	}
	return c
}

// decodeBody reads a JSON body; an empty one gives the zero value.
func decodeBody[T any](c *call) (T, error) {
	var body T
	if len(bytes.TrimSpace(c.Body)) == 0 {
		return body, nil
	}
	if err := json.Unmarshal(c.Body, &body); err != nil {
		return body, invalid("%v", err)
	}
	return body, nil
}

func (c *call) boolParam(name string) bool {
	set, _ := strconv.ParseBool(c.Query.Get(name))
	return set
}

// intParam reads a query parameter that must be a whole number, if present.
func (c *call) intParam(name string, absent int) (int, error) {
	if c.Query.Get(name) == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(c.Query.Get(name))
	if err != nil || n < 0 {
		return 0, invalid("%s must be a whole number, not %q", name, c.Query.Get(name))
	}
	return n, nil
}

// acceptsUndocumentedNames reports whether this call may use the parameter names that Fly's Go
// client sends but the documentation lacks.
func (s *Server) acceptsUndocumentedNames(c *call) bool {
	return c.direct || !s.quirks.DocumentedSpellingsOnly
}
