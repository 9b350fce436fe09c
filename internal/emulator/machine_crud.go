package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"
)

// machineRequest is the body of a create or an update.
type machineRequest struct {
	Config                  json.RawMessage `json:"config"`
	Name                    string          `json:"name"`
	Region                  string          `json:"region"`
	SkipLaunch              bool            `json:"skip_launch"`
	SkipServiceRegistration bool            `json:"skip_service_registration"`
	SkipSecrets             bool            `json:"skip_secrets"`
	LeaseTTL                int             `json:"lease_ttl"`
	CurrentVersion          string          `json:"current_version"`
	MinSecretsVersion       *uint64         `json:"min_secrets_version"`
}

// A machineSpec is everything that defines one version of a machine.
type machineSpec struct {
	machineRequest
	config  *storedConfig
	images  images
	secrets secretSet
}

func (r *machineSpec) image() imageRef { return r.images.of(r.config.imageNames()[0]) }

// onMachine resolves the machine in the path, which may be destroyed.
func (s *Server) onMachine(next handler) handler {
	return s.inApp(func(c *call) (reply, error) {
		c.machine = c.app.machinesByID[c.params.id]
		if c.machine == nil || c.machine.hidden && !c.direct {
			return reply{}, notFound("machine")
		}
		if c.machine.hiddenRequests > 0 && !c.direct {
			c.machine.hiddenRequests--
			return reply{}, notFound("machine")
		}
		return next(c)
	})
}

// HideMachine answers the next requests for a machine with 404, as Fly may for a new one. Lists still show it.
func (s *Server) HideMachine(app, id string, requests int) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.hiddenRequests = requests
		return nil
	})
}

// onHost wraps calls that fail unless the machine is live and its host is reachable.
func (s *Server) onHost(next handler) handler {
	return s.onMachine(func(c *call) (reply, error) {
		if !c.machine.live() {
			return reply{}, notFound("machine")
		}
		if c.machine.host.unreachable {
			return reply{}, hostTimeout()
		}
		return next(c)
	})
}

// readMachineSpec decodes and checks a create or update, and resolves its images.
func (s *Server) readMachineSpec(c *call, previous images) (*machineSpec, error) {
	request, err := decodeBody[machineRequest](c)
	if err != nil {
		return nil, err
	}
	r := &machineSpec{machineRequest: request}
	if r.config, err = s.acceptConfig(request.Config); err != nil {
		return nil, err
	}
	if err := r.config.Guest.refuseGPU(); err != nil {
		return nil, err
	}
	if r.secrets, err = s.secretsAt(c.app, valueOr(request.MinSecretsVersion, 0)); err != nil {
		return nil, err
	}
	r.images, err = s.resolveImages(&r.config.machineConfig, previous)
	return r, err
}

// install makes a spec the machine's current version.
func (s *Server) install(m *machine, r *machineSpec) {
	m.config, m.images, m.image = r.config, r.images, r.image()
	m.skipSecrets, m.minSecretsVersion, m.secrets = r.SkipSecrets, r.MinSecretsVersion, r.secrets
	m.config.syncMount(m.volume)
	s.newVersion(m)
}

func (s *Server) newVersion(m *machine) {
	s.revertUpdate(m)
	m.config.render()
	m.versions = prepend(m.versions, machineVersion{newULID(s.now), m.config.echo})
	m.updatedAt = s.now
}

func (s *Server) createMachine(c *call) (reply, error) {
	r, err := s.readMachineSpec(c, nil)
	if err != nil {
		return reply{}, err
	}
	if err := cmp.Or(s.checkMachineName(c.app, r.Name), s.checkMachineLimit(c.app.org)); err != nil {
		return reply{}, err
	}
	v, err := c.app.mountableVolume(r.config.mountedVolume())
	if err != nil {
		return reply{}, err
	}
	region, err := s.placeMachine(r.Region, v)
	if err != nil {
		return reply{}, err
	}
	m := &machine{name: r.Name, region: region, cordoned: r.SkipServiceRegistration, createdCordoned: r.SkipServiceRegistration}
	s.addMachine(c.app, m, v, r)
	if s.quirks.NewMachineHidden && !c.direct {
		m.hidden = true
		s.after(s.lag(0.5), func() { m.hidden = false })
	}
	nonce := s.takeRequestedLease(m, r)
	s.launch(m, r.SkipLaunch)
	return s.machineWriteReply(m, nonce), nil
}

func (s *Server) checkMachineName(a *app, name string) error {
	holder := a.machinesByName[name]
	if holder == nil || s.quirks.NameFreedAtDelete && holder.state == stateDestroying {
		return nil
	}
	return newAPIError(either(s.quirks.DuplicateNameIs422, http.StatusConflict, http.StatusUnprocessableEntity),
		"already_exists: unique machine name violation, machine ID %s already exists with name %q", holder.id, name)
}

// addMachine fills in a machine's remaining fields and adds it to its app.
func (s *Server) addMachine(a *app, m *machine, v *volume, r *machineSpec) {
	m.ordinal, m.app, m.createdAt, m.host = ordinal(s.nextSerial()), a, s.now, &host{}
	m.id = cmp.Or(m.id, randomText(hexDigits, 14))
	m.name = cmp.Or(m.name, "quiet-"+randomText(lowercase, 6)+"-"+randomText(digits, 4))
	m.privateIP = cmp.Or(m.privateIP, s.newPrivateIP(a))
	if v != nil {
		m.volume, m.host, v.attachedTo, v.blank = v, v.host, m, false
		v.data = cmp.Or(v.data, newData())
	}
	s.install(m, r)
	a.machines = append(a.machines, m)
	a.machinesByID[m.id], a.machinesByName[m.name] = m, m
}

func (s *Server) newPrivateIP(a *app) string {
	n := s.nextSerial()
	return s.network(a.org, a.network).address(0xa7b, 1, low16(n>>16), low16(n), 2).String()
}

// takeRequestedLease takes the lease that a create or update asks for, if any, and returns its nonce.
func (s *Server) takeRequestedLease(m *machine, r *machineSpec) string {
	if r.LeaseTTL <= 0 {
		return ""
	}
	return s.extendLease(m, userEmail, time.Duration(r.LeaseTTL)*time.Second).Nonce
}

// machineWriteReply answers a create or update.
func (s *Server) machineWriteReply(m *machine, nonce string) reply {
	body := s.machineToJSON(m)
	body.Nonce = nonce
	return jsonReply(http.StatusOK, body)
}

func (s *Server) getMachine(c *call) (reply, error) {
	if !c.direct {
		if former, lags := c.machine.takeLaggingRead(); lags {
			return former, nil
		}
	}
	return jsonReply(http.StatusOK, s.machineToJSON(c.machine)), nil
}

func (s *Server) listMachines(c *call) (reply, error) {
	if c.app.emptyLists > 0 && !c.direct {
		c.app.emptyLists--
		return jsonReply(http.StatusOK, []machineJSON{}), nil
	}
	page, next, err := pageOf(s, c, filter(c.app.machines, func(m *machine) bool { return m.matches(c) }), 0)
	if err != nil {
		return reply{}, err
	}
	return arrayReply(convert(page, s.machineToJSON), next), nil
}

func (s *Server) updateMachine(c *call) (reply, error) {
	m := c.machine
	if m.in(stateDestroying, stateLaunchFailed) {
		return reply{}, wrongState("update", m)
	}
	if m.shownIn(stateReplacing, stateCreated) && !m.unlaunched() {
		return reply{}, newAPIError(http.StatusConflict, "aborted: machine update failed due to concurrent update")
	}
	r, err := s.readMachineSpec(c, either(s.quirks.ReresolveTag, m.images, nil))
	if err != nil {
		return reply{}, err
	}
	if err := s.checkUpdate(m, r); err != nil {
		return reply{}, err
	}
	nonce := s.takeRequestedLease(m, r)
	if s.imageBehaviour(r.config, r.images) == unpullable && !s.quirks.UnpullableUpdateFails {
		s.startFailingUpdate(m, r)
		return s.machineWriteReply(m, nonce), nil
	}
	running := m.in(stateStarted, stateStarting, stateRestarting, stateFailed)
	s.install(m, r)
	m.cordoned = m.cordoned || r.SkipServiceRegistration
	s.replace(m, !r.SkipLaunch && (running || s.quirks.UpdateStartsStopped))
	return s.machineWriteReply(m, nonce), nil
}

func (s *Server) checkUpdate(m *machine, r *machineSpec) error {
	switch {
	case r.CurrentVersion != "" && r.CurrentVersion != m.instanceID():
		return newAPIError(s.conflictStatus(), "aborted: machine version %s is not the current version", r.CurrentVersion)
	case r.Region != "" && r.Region != m.region:
		return invalid("machine region cannot be changed from %s to %s", m.region, r.Region)
	case r.config.hostDedication() != m.config.hostDedication():
		return invalid("host_dedication_id of a machine cannot be changed")
	}
	return cmp.Or(s.checkSameVolume(m, r.config.mountedVolume()), m.host.checkCapacity())
}

func (s *Server) conflictStatus() int {
	return either(s.quirks.ConflictsAre412, http.StatusConflict, http.StatusPreconditionFailed)
}

func (s *Server) deleteMachine(c *call) (reply, error) {
	m := c.machine
	if m.in(stateDestroying, stateDestroyed) {
		return reply{}, notFound("machine")
	}
	force := c.boolParam("force") || c.boolParam("kill") && s.acceptsUndocumentedNames(c)
	if !m.host.unreachable {
		if err := s.checkNonce(c); err != nil {
			return reply{}, err
		}
	} else if !force {
		return reply{}, hostTimeout()
	}
	if !force && !m.shownIn(stateStopped, stateSuspended, stateFailed) {
		return reply{}, failedPrecondition("unable to destroy machine, not currently stopped, suspended or failed")
	}
	s.destroy(m, "user")
	return okReply(), nil
}
