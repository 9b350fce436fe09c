package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const defaultSnapshotRetention = 5

// appWriter adds the resources of one app.
type appWriter struct {
	*module
	app
	// self is the app's own resource, and stem is what the names of its files begin with.
	self address
	stem string
	// byID holds the resources of its volumes and lone machines.
	byID map[string]address
}

func (m *module) addApp(a app) {
	switch {
	case fly.IsBuilderApp(a.Name):
		m.leaveOut("The app %s is a builder, which flyctl makes and deletes by itself.", a.Name)
		return
	case fly.IsPostgresApp(a.machines):
		m.leaveOut("The app %s is unmanaged Postgres. Its machines must be changed with fly postgres, which knows their roles.", a.Name)
		return
	}
	w := appWriter{module: m, app: a, self: m.newAddress("fly_app", a.Name), stem: m.fileName(a.Name), byID: map[string]address{}}
	m.inFile(w.stem, func() {
		self := m.add(w.self, a.Name)
		self.set("name", text(a.Name))
		self.setIf(!fly.SameNetwork(a.Network, ""), "network", text(a.Network))
		w.addDeployment()
		w.addVolumes()
		w.addMachines()
		w.addAddresses()
		w.addCertificates()
		w.addPolicies()
	})
	w.nameSecrets()
}

func (w appWriter) filesFolder() string { return w.stem + ".files" }

// addInApp begins a resource in the app. keys follow the app's name in its import ID.
func (w appWriter) addInApp(at address, keys ...string) resource {
	added := w.add(at, append([]string{w.Name}, keys...)...)
	added.set("app", w.self.attribute("name"))
	return added
}

func (w appWriter) addVolumes() {
	ofDeployment := map[string]bool{}
	for _, configs := range deploy.MembersAmong(w.machines).Configs() {
		ofDeployment[configs[0].Mount().Name] = true
	}
	for _, volume := range w.volumes {
		w.byID[volume.ID] = w.newAddress("fly_volume", w.Name, volume.Name)
		r := w.addInApp(w.byID[volume.ID], volume.ID)
		r.set("name", text(volume.Name))
		r.set("region", text(volume.Region))
		r.set("size", number(volume.SizeGB))
		r.setIf(!volume.Encrypted, "encrypted", boolean(false))
		// The deployment's file decides the backups of its volumes, and two owners would undo each other.
		if !ofDeployment[volume.Name] {
			hasOwnRetention := volume.SnapshotRetention != 0 && volume.SnapshotRetention != defaultSnapshotRetention
			r.setIf(hasOwnRetention, "snapshot_retention", number(volume.SnapshotRetention))
			r.setIf(!volume.AutoBackupEnabled, "auto_backup_enabled", boolean(false))
		}
		r.set("deletion_protection", boolean(true))
	}
}

func (w appWriter) addAddresses() {
	for _, ip := range w.ips {
		if ip.Egress {
			continue
		}
		r := w.addInApp(w.newAddress("fly_ip", w.Name, string(ip.Type())), ip.Address)
		r.set("type", text(string(ip.Type())))
		isPublic := ip.Type() == fly.IPv4 || ip.Type() == fly.IPv6
		r.setIf(isPublic && ip.Region() != fly.GlobalRegion, "region", text(ip.Region()))
		network, _ := ip.Network()
		r.setIf(ip.Type() == fly.IPPrivateV6 && !fly.SameNetwork(network, ""), "network", text(network))
	}
	pairs, single := fly.PairEgress(w.ips)
	for _, pair := range pairs {
		w.addInApp(w.newAddress("fly_egress_ip", w.Name, pair.Region), pair.V4, pair.V6).set("region", text(pair.Region))
	}
	for _, ip := range single {
		w.leaveOut("The egress address %s of the app %s has no partner, and a fly_egress_ip is a pair.", ip.Address, w.Name)
	}
}

func (w appWriter) addCertificates() {
	slices.SortFunc(w.certificates, func(a, b fly.ListedCertificate) int { return cmp.Compare(a.Hostname, b.Hostname) })
	for _, certificate := range w.certificates {
		r := w.addInApp(w.newAddress("fly_cert", certificate.Hostname), certificate.Hostname)
		r.set("hostname", text(certificate.Hostname))
		if certificate.HasCustom {
			w.leaveOut("Your own certificate for %s, whose key Fly does not give back. It stays in service. To renew it, set fullchain in %s.",
				certificate.Hostname, r.address)
		}
	}
}

func (w appWriter) nameSecrets() {
	var names []string
	for _, secret := range w.secrets {
		names = append(names, secret.Name)
	}
	slices.Sort(names)
	if len(names) > 0 {
		w.leaveOut("The secrets of the app %s, which stay as they are until a fly_secrets sets them: %s.", w.Name, strings.Join(names, ", "))
	}
}
