package emulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// seedInto adds something to an app, under the lock.
func seedInto[T any](s *Server, appName string, add func(*app) (T, error)) (added T, err error) {
	s.lock()
	defer s.unlock()
	a := s.apps[appName]
	if a == nil || a.deleted {
		return added, fmt.Errorf("the emulator has no app %q", appName)
	}
	return add(a)
}

// SeedApp adds an app that is visible at once. Org defaults to "personal" and is
// made if need be; Status is ignored.
func (s *Server) SeedApp(seed App) (App, error) {
	s.lock()
	defer s.unlock()
	a, err := s.addApp(seed.Name, s.ensureOrganization(cmp.Or(seed.Org, personalSlug)), seed.Network)
	if err != nil {
		return App{}, err
	}
	if seed.Release != (Release{}) {
		a.releases.Seed(seed.Release.ID, seed.Release.Version, s.now)
	}
	return a.export(), nil
}

// SeedMachine adds a machine that is immediately in a stable state, with its checks passing.
//
// It reads ID, Name, Region (any code, retired ones too), State (started, the
// default, or stopped, suspended or failed), InstanceID, PrivateIP, Cordoned,
// ImageDigest and Config, and makes up those that are empty. Without Config it
// builds one from Image, Env and Metadata. The config is checked and echoed as
// in a create, and a volume that it mounts must have been seeded first.
func (s *Server) SeedMachine(appName string, seed Machine) (Machine, error) {
	return seedInto(s, appName, func(a *app) (Machine, error) {
		state := cmp.Or(seed.State, stateStarted)
		if !slices.Contains([]string{stateStarted, stateStopped, stateSuspended, stateFailed}, state) {
			return Machine{}, fmt.Errorf("cannot seed a machine in the state %q", state)
		}
		if a.machinesByID[seed.ID] != nil {
			return Machine{}, fmt.Errorf("app %q already has a machine %q", appName, seed.ID)
		}
		r, err := s.seededSpec(a, seed)
		if err != nil {
			return Machine{}, err
		}
		v, err := a.mountableVolume(r.config.mountedVolume())
		if err = cmp.Or(err, s.checkMachineName(a, seed.Name)); err != nil {
			return Machine{}, err
		}
		m := &machine{id: seed.ID, name: seed.Name, privateIP: seed.PrivateIP, cordoned: seed.Cordoned}
		m.region = cmp.Or(seed.Region, valueOr(v, volume{}).region, nearestRegion)
		s.addMachine(a, m, v, r)
		m.versions[0].ID = cmp.Or(seed.InstanceID, m.instanceID())
		s.enterState(m, stateCreated, "launch", "user")
		switch {
		case state != stateStarted:
			s.enterState(m, state, "update", "flyd")
		case s.behaviourOf(m) == runsNormally:
			s.powerOn(m)
			s.passChecks(m)
		default:
			s.boot(m)
		}
		return s.exportMachine(m), nil
	})
}

func (s *Server) seededSpec(a *app, seed Machine) (r *machineSpec, err error) {
	if seed.Config == nil {
		seed.Config = encode(machineConfig{Image: seed.Image, Env: seed.Env, Metadata: seed.Metadata})
	}
	r = &machineSpec{secrets: a.secrets}
	if r.config, err = s.acceptConfig(seed.Config); err != nil {
		return nil, err
	}
	chosen := images{}
	if ref, err := parseImage(r.config.imageNames()[0]); err == nil && seed.ImageDigest != "" {
		chosen[ref] = imageRef{ref.Registry, ref.Repository, ref.Tag, seed.ImageDigest}
	}
	r.images, err = s.resolveImages(&r.config.machineConfig, chosen)
	return r, err
}

// SeedVolume adds a volume that is ready at once. Its name and region are not
// checked, so they can be ones that Fly no longer allows. An empty ID, Region or
// Zone and a zero SizeGB or SnapshotRetention get defaults; Encrypted and
// AutoBackupEnabled are taken as given; State and AttachedMachineID are ignored.
// The volume is not empty: without Data, it holds data of its own.
func (s *Server) SeedVolume(appName string, seed Volume) (Volume, error) {
	return seedInto(s, appName, func(a *app) (Volume, error) {
		if a.volume(seed.ID) != nil {
			return Volume{}, fmt.Errorf("app %q already has a volume %q", appName, seed.ID)
		}
		v := &volume{
			id: seed.ID, name: seed.Name, zone: seed.Zone, origin: seed.Origin, state: volumeCreated, fstype: "ext4",
			region:     cmp.Or(seed.Region, nearestRegion),
			sizeGB:     cmp.Or(seed.SizeGB, defaultVolumeGB),
			retention:  cmp.Or(seed.SnapshotRetention, defaultRetention),
			data:       cmp.Or(seed.Data, newData()),
			encrypted:  seed.Encrypted,
			autoBackup: seed.AutoBackupEnabled,
		}
		s.addVolume(a, v)
		return v.export(), nil
	})
}

// SeedIP adds an address. Only Type is required.
func (s *Server) SeedIP(appName string, seed IP) (IP, error) {
	return seedInto(s, appName, func(a *app) (IP, error) {
		if !slices.Contains([]string{ipV4, ipV6, ipShared, ipPrivate, ipEgressV4, ipEgressV6}, seed.Type) {
			return IP{}, fmt.Errorf("cannot seed an address of the type %q", seed.Type)
		}
		if _, err := netip.ParseAddr(seed.Address); err != nil && seed.Address != "" {
			return IP{}, err
		}
		scoped, err := s.scopeIP(a, seed)
		if err != nil {
			return IP{}, err
		}
		return *s.addIP(a, scoped), nil
	})
}

// SeedCertificate adds a hostname. Only Hostname is required. Without Fullchain it has an ACME
// certificate, whatever the ACME field says. ValidationTarget is returned as given, whereas
// the targets that the emulator generates end in a dot.
func (s *Server) SeedCertificate(appName string, seed Certificate) (Certificate, error) {
	return seedInto(s, appName, func(a *app) (Certificate, error) {
		hostname, err := normalizeHostname(seed.Hostname)
		var custom *customCertificate
		if err == nil && seed.Fullchain != "" {
			custom, err = s.parseCustomCertificate(certificateRequest{hostname, seed.Fullchain, seed.PrivateKey})
		}
		if err != nil {
			return Certificate{}, err
		}
		cert := s.hostnameEntry(a, hostname)
		cert.custom, cert.acmeRequested, cert.configured = custom, seed.ACME || custom == nil, seed.Issued
		cert.validationTarget = cmp.Or(seed.ValidationTarget, cert.validationTarget)
		if seed.Issued && cert.acmeRequested {
			cert.issuedAt = s.now
		}
		return cert.export(), nil
	})
}
