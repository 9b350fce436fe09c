package fly

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/conformance"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Each list has three or more objects, so that a page size of 2 splits it across pages.
func TestCallsAgainstTheEmulator(t *testing.T) {
	for answers, options := range map[string]emulator.Options{
		"usual answers": {},
		"other answers": {Quirks: emulator.OtherAnswers(), PageSize: 2},
	} {
		options.Organizations, options.RestrictOrganizations = []string{"acme", "globex"}, true
		for name, exercise := range map[string]func(*testing.T, *Client, *emulator.Server){
			"apps": exerciseApps, "machines": exerciseMachines, "machine actions": exerciseMachineActions,
			"leases": exerciseLeases, "volumes": exerciseVolumes, "addresses": exerciseIPs, "secrets": exerciseSecrets,
			"certificates": exerciseCertificates, "organizations": exerciseOrganizations, "peers": exercisePeers,
			"regions": exerciseRegions,
		} {
			t.Run(answers+"/"+name, func(t *testing.T) {
				t.Parallel()
				client, server := emulated(t, options)
				exercise(t, client, server)
			})
		}
	}
}

func TestOperationsFitFlysSchema(t *testing.T) {
	checker := must(conformance.Load())(t)
	if checker == nil {
		t.Skip(conformance.SpecDirVariable + " is not set")
	}
	succeed(t, checker.CheckOperations(string(must(os.ReadFile("graphql/operations.graphql"))(t))))
}

func exerciseApps(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	for name, network := range map[string]string{"one": "", "two": DefaultNetwork, "three": "private"} {
		succeed(t, c.CreateApp(ctx, name, "acme", network, ""))
	}
	server.Settle()
	equal(t, "name taken", IsNameTaken(c.CreateApp(ctx, "one", "acme", "", "")), true)
	equal(t, "organization", must(c.GetApp(ctx, "one"))(t).Organization.Slug, "acme")
	var listed []string
	for _, app := range must(c.ListApps(ctx, "acme"))(t) {
		listed = append(listed, app.Name+" "+app.Network)
	}
	slices.Sort(listed)
	equalLists(t, "apps", listed, []string{"one default", "three private", "two default"})
	must(ParseToken(must(c.CreateDeployToken(ctx, "one", "1h"))(t)))(t)
	equal(t, "release", must(c.CurrentRelease(ctx, "app"))(t), "release-1")
	equal(t, "no release", must(c.CurrentRelease(ctx, "one"))(t), "")

	must(server.SeedMachine("one", emulator.Machine{Image: "nginx"}))(t)
	succeed(t, c.DeleteApp(ctx, "one"))
	server.Settle()
	equal(t, "deleted", IsNotFound(errorOf(c.GetApp(ctx, "one"))), true)
}

func exerciseMachines(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	request := MachineRequest{Name: "web", Region: "ams", Cordoned: true, Config: configOf(t, `{
		"image":"nginx","metadata":{"role":"web"},"future_field":{"kept":9007199254740993},
		"services":[{"protocol":"tcp","internal_port":80,"autostop":"stop","checks":[{"type":"tcp","interval":"5s","timeout":"1s"}]}]}`)}
	ref := MachineRef{App: "app", ID: must(c.CreateMachine(ctx, "app", request))(t).ID}
	server.Settle()
	equal(t, "name taken", IsNameTaken(errorOf(c.CreateMachine(ctx, "app", request))), true)
	machine, actual := must(c.GetMachine(ctx, "app", ref.ID))(t), server.Machines("app")[0]
	equalLists(t, "machine",
		[]string{machine.Name, machine.Region, string(machine.State), machine.InstanceID, machine.PrivateIP, machine.ImageRef.Digest},
		[]string{"web", "ams", "started", actual.InstanceID, actual.PrivateIP, actual.ImageDigest})
	equal(t, "cordoned and reachable", machine.Cordoned && machine.IsReachable(), true)
	equal(t, "passing", slices.ContainsFunc(machine.CheckResults(), Check.Passing), true)

	config := machine.PinnedConfig()
	config.JSON().Set("2", "env", "V")
	version := must(c.WriteSecrets(ctx, "app", map[string]string{"A": "a"}, nil))(t).Version
	update := MachineRequest{Config: config, CurrentVersion: machine.InstanceID, MinSecretsVersion: version}
	updated := must(c.UpdateMachine(ctx, ref, update))(t)
	succeed(t, c.WaitMachine(ctx, "app", ref.ID, updated.InstanceID, StateStarted))
	actual = server.Machines("app")[0]
	equal(t, "env", actual.Env["V"], "2")
	equal(t, "secrets version", int64(actual.MinSecretsVersion), version) //nolint:gosec // G115: the version is a small count of writes.
	equal(t, "unknown field kept", strings.Contains(string(actual.Config), "9007199254740993"), true)
	equal(t, "stale version", IsWrongState(errorOf(c.UpdateMachine(ctx, ref, update))), true)
	history := must(c.MachineHistory(ctx, "app", ref.ID))(t)
	equal(t, "history", fmt.Sprint(len(history), " ", history[0].Env()["V"]), "2 2")

	for range 3 {
		must(c.CreateMachine(ctx, "app", MachineRequest{SkipLaunch: true, Config: Config{"image": "nginx"}}))(t)
	}
	server.Settle()
	equal(t, "boots without launch", server.Machines("app")[1].Boots, 0)
	equal(t, "all", len(must(c.ListMachines(ctx, "app", MachineFilter{}))(t)), 4)
	equal(t, "filtered", len(must(c.ListMachines(ctx, "app", MachineFilter{Metadata: map[string]string{"role": "web"}}))(t)), 1)

	succeed(t, server.ExitMachine("app", ref.ID, 3))
	crashed := slices.ContainsFunc(must(c.GetMachine(ctx, "app", ref.ID))(t).Events, func(event Event) bool {
		return event.Exit() != nil && event.Exit().Code == 3
	})
	equal(t, "exit event", crashed, true)
	server.Settle()
	succeed(t, c.DeleteMachine(ctx, ref))
	server.Settle()
	equal(t, "left", len(server.Machines("app")), 3)
	server.ResetRequests()
	must(c.ListMachines(ctx, "app", MachineFilter{IncludeDeleted: true}))(t)
	equal(t, "include_deleted", server.Requests()[0].Query.Get("include_deleted"), "true")
}

func exerciseMachineActions(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	ref := MachineRef{App: "app", ID: must(server.SeedMachine("app", emulator.Machine{Image: "nginx"}))(t).ID}
	ref.Nonce = must(c.AcquireLease(ctx, ref, "test"))(t).Nonce
	then := func(err error) emulator.Machine {
		t.Helper()
		succeed(t, err)
		server.Settle()
		return server.Machines("app")[0]
	}
	equal(t, "stop", then(c.StopMachine(ctx, ref)).State, "stopped")
	// A host may refuse a start for a moment after a stop.
	err := c.StartMachine(ctx, ref)
	for IsWrongState(err) && Sleep(ctx, time.Millisecond) == nil {
		err = c.StartMachine(ctx, ref)
	}
	started := then(err)
	equal(t, "start", started.State, "started")
	equal(t, "restart", then(c.RestartMachine(ctx, ref)).Boots, started.Boots+1)
	equal(t, "cordon", then(c.CordonMachine(ctx, ref)).Cordoned, true)
	equal(t, "uncordon", then(c.UncordonMachine(ctx, ref)).Cordoned, false)
	equal(t, "set metadata", then(c.SetMetadata(ctx, ref, "a/b c", "v")).Metadata["a/b c"], "v")
	equal(t, "delete metadata", len(then(c.DeleteMetadata(ctx, ref, "a/b c")).Metadata), 0)
	equal(t, "exec under a lease", IsLeaseHeld(errorOf(c.Exec(ctx, ref, []string{"false"}, time.Second))), true)
	succeed(t, c.ReleaseLease(ctx, ref))
	equal(t, "exec", must(c.Exec(ctx, ref, []string{"false"}, time.Second))(t).ExitCode, 1)
	equal(t, "suspend", then(c.SuspendMachine(ctx, ref)).State, "suspended")
}

func exerciseLeases(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	stranger := MachineRef{App: "app", ID: must(server.SeedMachine("app", emulator.Machine{Image: "nginx"}))(t).ID}
	holder := stranger
	holder.Nonce = must(c.AcquireLease(ctx, stranger, "ours"))(t).Nonce
	equal(t, "nonce", holder.Nonce, server.Leases()[0].Nonce)
	equal(t, "refreshed", must(c.AcquireLease(ctx, holder, "ours"))(t).Nonce, holder.Nonce)
	equal(t, "description", must(c.GetLease(ctx, "app", holder.ID))(t).Description, "ours")
	equal(t, "held", IsLeaseHeld(errorOf(c.AcquireLease(ctx, stranger, "theirs"))), true)
	succeed(t, c.ReleaseLease(ctx, holder))
	equal(t, "released", IsNotFound(errorOf(c.GetLease(ctx, "app", holder.ID))), true)
}

func exerciseVolumes(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	id := must(c.CreateVolume(ctx, "app", VolumeRequest{
		Name: "data", Region: "ams", SizeGB: 1, Encrypted: new(false), RequireUniqueZone: new(false),
		VolumeBackups: VolumeBackups{SnapshotRetention: new(int64(9))}, Compute: &Guest{CPUKind: "shared", CPUs: 1, MemoryMB: 256},
	}))(t).ID
	equal(t, "looks like an ID", LooksLikeVolumeID(id), true)
	server.Settle()
	succeed(t, c.SetVolumeBackups(ctx, "app", id, VolumeBackups{AutoBackupEnabled: new(false)}))
	equal(t, "needs restart", must(c.ExtendVolume(ctx, "app", id, 2))(t), false)
	server.Settle()
	volume := must(c.GetVolume(ctx, "app", id))(t)
	equal(t, "volume", volume, Volume{
		ID: id, Name: "data", State: "created", SizeGB: 2, Region: "ams", Zone: server.Volumes("app")[0].Zone,
		SnapshotRetention: 9, HostStatus: "ok", CreatedAt: volume.CreatedAt,
	})

	equal(t, "never mounted", IsVolumeNeverMounted(c.CreateSnapshot(ctx, "app", id)), true)
	mount := Config{"image": "nginx", "mounts": []any{map[string]any{"volume": id, "path": "/data"}}}
	must(c.CreateMachine(ctx, "app", MachineRequest{Region: "ams", Config: mount}))(t)
	server.Settle()
	succeed(t, c.CreateSnapshot(ctx, "app", id))
	server.Settle()
	snapshot := must(c.ListSnapshots(ctx, "app", id))(t)[0]
	restored := must(c.CreateVolume(ctx, "app", VolumeRequest{Name: "restored", Region: "ams", SizeGB: 2, SnapshotID: snapshot.ID}))(t)
	must(c.CreateVolume(ctx, "app", VolumeRequest{Name: "forked", Region: "ams", SizeGB: 2, SourceVolumeID: id}))(t)
	server.Settle()
	equalLists(t, "origins", []string{server.Volumes("app")[1].Origin, server.Volumes("app")[2].Origin}, []string{snapshot.ID, id})

	equal(t, "in use", IsVolumeInUse(c.DeleteVolume(ctx, "app", id)), true)
	succeed(t, c.DeleteVolume(ctx, "app", restored.ID))
	server.Settle()
	var gone []bool
	for _, volume := range must(c.ListVolumes(ctx, "app"))(t) {
		gone = append(gone, volume.IsGone())
	}
	equalLists(t, "gone", gone, []bool{false, true, false})
}

func exerciseIPs(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	for _, request := range []IPRequest{
		{Type: IPv4, Region: "ams"}, {Type: IPv6, Region: GlobalRegion},
		{Type: IPSharedV4, Region: GlobalRegion}, {Type: IPPrivateV6, Region: GlobalRegion, Network: DefaultNetwork},
	} {
		ip := must(c.AllocateIP(ctx, "app", request))(t)
		equal(t, "type", ip.Type(), request.Type)
		equal(t, "region", ip.Region(), request.Region)
	}
	must(server.SeedIP("app", emulator.IP{Type: "egress_v4", Region: "ams"}))(t)
	equal(t, "listed", len(must(c.ListIPs(ctx, "app"))(t)), 4)
	v6 := server.IPs("app")[1]
	equal(t, "resolved", must(c.ResolveIPID(ctx, v6.ID))(t), v6.Address)
	succeed(t, c.ReleaseIP(ctx, "app", v6.Address))
	equal(t, "still there", slices.Contains(server.IPs("app"), v6), false)
}

func exerciseSecrets(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	must(c.WriteSecrets(ctx, "app", map[string]string{"A": "1", "B": "2", "C": "3"}, nil))(t)
	written := must(c.WriteSecrets(ctx, "app", map[string]string{"A": "4"}, []string{"B"}))(t)
	equal(t, "values", fmt.Sprint(server.Secrets("app")), "map[A:4 C:3]")
	listed := must(c.ListSecrets(ctx, "app", written.Version))(t).Secrets
	equal(t, "names", len(listed), 2)
	equal(t, "the write's reply", listed[0].Digest != "" && listed[0].UpdatedAt != "" && listed[0] == written.Secrets[0], true)
}

func exerciseCertificates(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	const wildcard = "*.Example.com."
	requested := must(c.RequestCertificate(ctx, "app", wildcard))(t)
	equal(t, "challenge", requested.DNSRequirements.ACMEChallenge.Target, server.Certificates("app")[0].ValidationTarget)
	equal(t, "issued at once", requested.IsIssued(), false)
	equal(t, "taken", IsNameTaken(errorOf(c.RequestCertificate(ctx, "app", wildcard))), true)
	server.MakeDNSValid("*.example.com")
	must(c.CheckCertificate(ctx, "app", wildcard))(t)
	equal(t, "issued", must(c.CheckCertificate(ctx, "app", wildcard))(t).IsIssued(), true)

	fullchain, key := selfSigned(t, "own.example.com")
	equal(t, "custom", must(c.UploadCertificate(ctx, "app", "own.example.com", fullchain, key))(t).HasCustom(), true)
	succeed(t, c.DeleteCustomCertificate(ctx, "app", "own.example.com"))
	equal(t, "custom after delete", must(c.GetCertificate(ctx, "app", "own.example.com"))(t).HasCustom(), false)

	must(c.RequestCertificate(ctx, "app", "www.example.com"))(t)
	equalLists(t, "hostnames", must(c.ListCertificateHostnames(ctx, "app"))(t), []string{"*.example.com", "own.example.com", "www.example.com"})
	succeed(t, c.DeleteCertificate(ctx, "app", wildcard))
	equal(t, "left", len(server.Certificates("app")), 2)
}

func selfSigned(t *testing.T, hostname string) (fullchain, privateKey string) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{hostname}, NotAfter: time.Now().Add(time.Hour)}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))(t)}))
}

func exerciseOrganizations(t *testing.T, c *Client, server *emulator.Server) {
	ctx := t.Context()
	equal(t, "listed", len(must(c.ListOrganizations(ctx))(t)), 3)
	equal(t, "ID", must(c.GetOrganization(ctx, "acme"))(t).ID, emulator.OrganizationID("acme"))
	equal(t, "raw slug", must(c.TryOrganization(ctx, PersonalOrg))(t).RawSlug, emulator.PersonalRawSlug)
	_, err := c.GetOrganization(ctx, "acne")
	equal(t, "unknown, naming the known", errors.Is(err, ErrUnknownOrg) && strings.Contains(err.Error(), "acme"), true)
	for pair, want := range map[[2]string]bool{
		{PersonalOrg, emulator.PersonalRawSlug}: true, {emulator.PersonalRawSlug, PersonalOrg}: true, {"acme", "acme"}: true,
		{PersonalOrg, "acme"}: false, {"acne", PersonalOrg}: false, {"acme", "globex"}: false,
	} {
		equal(t, fmt.Sprint("same ", pair), must(c.SameOrg(ctx, pair[0], pair[1]))(t), want)
	}
	equal(t, "default of a user", must(c.DefaultOrg(ctx))(t), PersonalOrg)

	server.AddToken("fm2_personal", emulator.Grant{Org: PersonalOrg})
	equal(t, "personal by a scoped token", must(withToken(t, server, "fm2_personal").GetOrganization(ctx, PersonalOrg))(t).Personal, true)
	server.AddToken("fm2_expired", emulator.Grant{Expired: true})
	equal(t, "expired", IsUnauthenticated(errorOf(withToken(t, server, "fm2_expired").GetOrganization(ctx, "acme"))), true)
	server.AddToken("fm2_acme", emulator.Grant{Org: "acme"})
	scoped := withToken(t, server, "fm2_acme")
	equal(t, "default of a scoped token", must(scoped.DefaultOrg(ctx))(t), "acme")
	server.SetGraphQLDown(true)
	equal(t, "default without GraphQL", must(scoped.DefaultOrg(ctx))(t), "acme")
}

func withToken(t *testing.T, server *emulator.Server, token string) *Client {
	client := clientAt(t, server.URL())
	client.options.Token = must(ParseToken(token))(t)
	return client
}

func exercisePeers(t *testing.T, c *Client, server *emulator.Server) {
	ctx, orgID := t.Context(), emulator.OrganizationID("acme")
	region := must(c.NearestGateway(ctx))(t)
	key := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("k", 32)))
	request := PeerRequest{OrgID: orgID, Name: "ours", PublicKey: key, Region: region, Network: "private", Ephemeral: true}
	gateway := must(c.AddPeer(ctx, request))(t)
	equal(t, "gateway", gateway.Endpoint != "" && gateway.PublicKey != "" && gateway.PublicKey != key, true)
	equal(t, "ephemeral", server.Peers()[0].Ephemeral, true)
	equal(t, "taken", IsNameTaken(errorOf(c.AddPeer(ctx, request))), true)
	for _, name := range []string{"second", "third"} {
		must(server.SeedPeer(emulator.Peer{Org: "acme", Name: name}))(t)
	}
	peers := must(c.ListPeers(ctx, "acme"))(t)
	equal(t, "listed", len(peers), 3)
	equal(t, "peer", peers[0], Peer{Name: "ours", PublicKey: key, Region: region, IP: gateway.PeerIP, Network: "private"})
	equal(t, "valid", must(c.ValidatePeer(ctx, gateway.PeerIP))(t), true)
	succeed(t, c.RemovePeer(ctx, orgID, "ours"))
	equal(t, "valid after removal", must(c.ValidatePeer(ctx, gateway.PeerIP))(t), false)
}

func exerciseRegions(t *testing.T, c *Client, _ *emulator.Server) {
	regions := must(c.ListRegions(t.Context()))(t)
	nearest := slices.ContainsFunc(regions.Regions, func(r Region) bool { return r.Code == regions.Nearest && r.Name != "" && r.Latitude != 0 })
	equal(t, "the nearest is listed", nearest, true)
}
