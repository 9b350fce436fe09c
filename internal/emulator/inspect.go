package emulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// App is a copy of an app.
type App struct {
	Name string
	// Org is the organization's slug; "personal" for the personal one.
	Org string
	// Network is "default" for the default network.
	Network string
	// Status is pending, deployed or suspended.
	Status string
	// Release is GraphQL's currentRelease. [Server.Releases] has the whole records.
	Release Release
}

// Release is a deploy that flyctl recorded.
type Release struct {
	ID      string
	Version int
}

// Machine is a copy of a machine. During an update that will be reverted it has the former
// version, which is the one that runs, although the API shows the new one.
type Machine struct {
	ID, Name, Region, State string
	InstanceID              string
	PrivateIP               string
	Cordoned                bool
	// Healthy is set if the machine is started, stays up and passes any checks it has.
	Healthy bool
	// CanServe is set if the machine is healthy, uncordoned and on a reachable host. It is also set if the machine
	// is stopped or suspended, the proxy could wake it now (see [Server.Autostart]), and it would boot healthy.
	CanServe bool
	// Data is that of the [Volume] that it mounts, if any.
	Data string
	// Config is the config as the API echoes it. Image, Env, Metadata and
	// VolumeID are taken from it.
	Config        json.RawMessage
	Image         string
	Env, Metadata map[string]string
	VolumeID      string
	ImageDigest   string
	// Secrets are the values that it last booted with.
	Secrets map[string]string
	// SecretsOnWake are the values that it would have if it were stopped and then started.
	SecretsOnWake map[string]string
	// MinSecretsVersion is what its last create or update sent; 0 if nothing.
	MinSecretsVersion uint64
	// Boots counts the times that it reached "started".
	Boots int
}

// Volume is a copy of a volume.
type Volume struct {
	ID, Name, Region, Zone, State string
	SizeGB                        int
	Encrypted                     bool
	SnapshotRetention             int
	AutoBackupEnabled             bool
	AttachedMachineID             string
	// Origin is the ID of the snapshot or volume that it was made from, if any.
	Origin string
	// Data names the data that it holds. It is "" until an empty volume is first mounted, and then a value
	// of its own. Forks, restores from a snapshot and Fly's moves carry it over.
	Data string
}

// Certificate is a copy of a hostname's certificates.
type Certificate struct {
	Hostname string
	// ValidationTarget is where the _acme-challenge record must point.
	ValidationTarget string
	// ACME is set if a certificate was requested from Fly.
	ACME bool
	// Issued is set once a certificate of either kind is active.
	Issued bool
	// Fullchain and PrivateKey are the user's own certificate, if there is one.
	Fullchain, PrivateKey string
}

func (a *app) export() App {
	current, _ := a.releases.Current()
	return App{a.name, a.org.slug(), a.network, a.status(), Release{current.ID, current.Version}}
}

func (s *Server) exportMachine(m *machine) Machine {
	return Machine{
		ID:                m.id,
		Name:              m.name,
		Region:            m.region,
		State:             m.state,
		InstanceID:        m.instanceID(),
		PrivateIP:         m.privateIP,
		Cordoned:          m.cordoned,
		Healthy:           m.healthy,
		CanServe:          s.canServe(m),
		Data:              m.data(),
		Config:            bytes.Clone(m.config.echo),
		Image:             m.config.Image,
		Env:               maps.Clone(m.config.Env),
		Metadata:          maps.Clone(m.config.Metadata),
		VolumeID:          m.config.mountedVolume(),
		ImageDigest:       m.image.Digest,
		Secrets:           copyMap(m.bootSecrets),
		SecretsOnWake:     either(m.skipSecrets, s.secretsOnWake(m), secretSet{}).values(),
		MinSecretsVersion: valueOr(m.minSecretsVersion, 0),
		Boots:             m.boots,
	}
}

func (v *volume) export() Volume {
	copied := Volume{
		ID: v.id, Name: v.name, Region: v.region, Zone: v.zone, State: v.state, SizeGB: v.sizeGB,
		Encrypted: v.encrypted, SnapshotRetention: v.retention, AutoBackupEnabled: v.autoBackup, Origin: v.origin, Data: v.data,
	}
	if v.attachedTo != nil {
		copied.AttachedMachineID = v.attachedTo.id
	}
	return copied
}

func (c *certificate) export() Certificate {
	custom := valueOr(c.custom, customCertificate{})
	return Certificate{c.hostname, c.validationTarget, c.acmeRequested, c.active(), custom.fullchain, custom.privateKey}
}

// copyMap returns a copy that is never nil.
func copyMap(original map[string]string) map[string]string {
	copied := make(map[string]string, len(original))
	maps.Copy(copied, original)
	return copied
}

func copyOf[T any](original *T) T { return *original }

// inspect reads from an app, and gives the zero value if there is no such app.
func inspect[T any](s *Server, appName string, read func(*app) T) (result T) {
	s.lock()
	defer s.unlock()
	if a := s.apps[appName]; a != nil && !a.deleted {
		return read(a)
	}
	return result
}

// Apps returns the apps of all organizations. Like the other lists it is in
// order of creation, and leaves out what has been deleted.
func (s *Server) Apps() []App {
	s.lock()
	defer s.unlock()
	return convert(s.liveApps(), (*app).export)
}

// Machines returns an app's machines that are not yet destroyed.
func (s *Server) Machines(appName string) []Machine {
	return inspect(s, appName, func(a *app) []Machine { return convert(a.liveMachines(), s.exportMachine) })
}

// AllMachines returns every machine that an app has had, pruned ones included.
// With [Options.DisableLog] it has only those that the API still shows.
func (s *Server) AllMachines(appName string) []Machine {
	return inspect(s, appName, func(a *app) []Machine {
		all := slices.Concat(a.machines, a.pruned)
		sortByCreation(all)
		return convert(all, s.exportMachine)
	})
}

// Volumes returns an app's volumes that are not deleted.
func (s *Server) Volumes(appName string) []Volume {
	return inspect(s, appName, func(a *app) []Volume { return convert(a.liveVolumes(), (*volume).export) })
}

// Snapshots returns the snapshots of an app's volumes, deleted volumes included.
func (s *Server) Snapshots(appName string) []Snapshot {
	return inspect(s, appName, func(a *app) (snapshots []Snapshot) {
		for _, v := range a.volumes {
			snapshots = append(snapshots, convert(v.snapshots, copyOf)...)
		}
		return snapshots
	})
}

// IPs returns an app's addresses.
func (s *Server) IPs(appName string) []IP {
	return inspect(s, appName, func(a *app) []IP { return convert(a.ips, copyOf) })
}

// Certificates returns an app's hostnames and their certificates.
func (s *Server) Certificates(appName string) []Certificate {
	return inspect(s, appName, func(a *app) []Certificate { return convert(a.certificates, (*certificate).export) })
}

// Secrets returns an app's secrets in plain text.
func (s *Server) Secrets(appName string) map[string]string {
	return inspect(s, appName, func(a *app) map[string]string { return a.secrets.values() })
}

// Leftovers describes every live object, one a line. It is empty when the
// emulator holds nothing.
func (s *Server) Leftovers() []string {
	s.lock()
	defer s.unlock()
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, a := range s.liveApps() {
		add("app %s", a.name)
		for _, m := range a.liveMachines() {
			add("machine %s/%s (%s, %s)", a.name, m.id, m.name, m.state)
			if s.leased(m) {
				add("lease on %s/%s held by %s", a.name, m.id, m.lease.Owner)
			}
		}
		for _, v := range a.liveVolumes() {
			add("volume %s/%s (%s)", a.name, v.id, v.name)
		}
		for _, ip := range a.ips {
			add("ip %s/%s (%s)", a.name, ip.Address, ip.Type)
		}
		for _, cert := range a.certificates {
			add("certificate %s/%s", a.name, cert.hostname)
		}
		for _, policy := range a.policies {
			add("network policy %s/%s (%s)", a.name, policy.ID, policy.Name)
		}
		for _, each := range a.secrets.allToJSON(false) {
			add("secret %s/%s", a.name, each.Name)
		}
	}
	for _, cluster := range s.postgres.Live() {
		add("cluster %s (%s)", cluster.ID, cluster.Name)
	}
	for _, addOn := range s.addOns.Live() {
		add("%s %s (%s)", addOn.Type, addOn.ID, addOn.Name)
	}
	for _, build := range s.builder.Builds() {
		if build.IsBilled() {
			add("builder %s (for %s)", build.ID, build.App)
		}
	}
	for _, token := range s.liveTokens() {
		add("token %s (%s)", token.ID, token.Name)
	}
	for _, p := range s.peers {
		add("peer %s/%s", p.Org, p.Name)
	}
	return lines
}
