package released_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// restoredLeaseTTL is how long a recorded lease has left once it is restored.
const restoredLeaseTTL = 5 * time.Second

// snapshot is the saved content of an emulator that has one app.
type snapshot struct {
	App          emulator.App
	IPs          []emulator.IP
	Certificates []emulator.Certificate
	Volumes      []emulator.Volume
	Machines     []emulator.Machine
	Peers        []emulator.Peer
	Leases       []emulator.Lease         `json:",omitempty"`
	Clusters     []emulator.Cluster       `json:",omitempty"`
	AddOns       []emulator.AddOn         `json:",omitempty"`
	Images       []pushedImage            `json:",omitempty"`
	Tokens       []emulator.NamedToken    `json:",omitempty"`
	Policies     []emulator.NetworkPolicy `json:",omitempty"`
	// Secrets and Digests are keyed by the secret's name.
	Secrets, Digests map[string]string
}

func takeSnapshot(env *acctest.Env) snapshot {
	fly, app := env.Fly, env.Fly.Apps()[0]
	return snapshot{
		App: app, IPs: fly.IPs(app.Name), Certificates: fly.Certificates(app.Name), Volumes: fly.Volumes(app.Name),
		Machines: fly.Machines(app.Name), Peers: fly.Peers(), Leases: fly.Leases(), Clusters: fly.Clusters(), AddOns: fly.AddOns(),
		Secrets: fly.Secrets(app.Name), Digests: secretDigests(env, app.Name), Images: pushedImages(env, app.Name),
		Tokens: fly.NamedTokens(), Policies: fly.NetworkPolicies(app.Name),
	}
}

func secretDigests(env *acctest.Env, app string) map[string]string {
	type secrets struct {
		Secrets []struct{ Name, Digest string }
	}
	digests := map[string]string{}
	for _, secret := range acctest.Get[secrets](env, "/apps/"+app+"/secrets").Secrets {
		digests[secret.Name] = secret.Digest
	}
	return digests
}

func (s snapshot) restore(t *testing.T, env *acctest.Env) {
	t.Helper()
	_, err := env.Fly.SeedApp(s.App)
	env.Must(err)
	if len(s.Secrets) > 0 {
		s.restoreSecrets(t, env)
	}
	seedAll(env, s.App.Name, env.Fly.SeedIP, s.IPs)
	seedAll(env, s.App.Name, env.Fly.SeedCertificate, s.Certificates)
	seedAll(env, s.App.Name, env.Fly.SeedVolume, s.Volumes)
	seedAll(env, s.App.Name, env.Fly.SeedMachine, s.Machines)
	seedAll(env, s.App.Name, env.Fly.SeedNetworkPolicy, s.Policies)
	for _, token := range s.Tokens {
		env.Fly.SeedNamedToken(token)
	}
	for _, image := range s.Images {
		image.restore(env, s.App.Name)
	}
	for _, lease := range s.Leases {
		env.Must(env.Fly.HoldLease(lease.App, lease.MachineID, lease.Owner, restoredLeaseTTL))
	}
	for _, cluster := range s.Clusters {
		env.Fly.SeedCluster(cluster)
	}
	for _, addOn := range s.AddOns {
		env.Fly.SeedAddOn(addOn)
	}
	for _, peer := range s.Peers {
		_, err := env.Fly.SeedPeer(peer)
		env.Must(err)
	}
}

func seedAll[Object any](env *acctest.Env, app string, seed func(string, Object) (Object, error), objects []Object) {
	for _, object := range objects {
		_, err := seed(app, object)
		env.Must(err)
	}
}

// restoreSecrets restores the secrets, and makes the emulator return the recorded digests. Its own
// digests depend on the app's random ID, and the test must use the state exactly as it was written.
func (s snapshot) restoreSecrets(t *testing.T, env *acctest.Env) {
	t.Helper()
	body, err := json.Marshal(map[string]map[string]string{"values": s.Secrets})
	env.Must(err)
	env.Change(http.MethodPost, "/apps/"+s.App.Name+"/secrets", string(body))
	var pairs []string
	for name, digest := range secretDigests(env, s.App.Name) {
		pairs = append(pairs, digest, s.Digests[name])
	}
	asRecorded := strings.NewReplacer(pairs...)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		reply := httptest.NewRecorder()
		env.Fly.Handler().ServeHTTP(reply, request)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = asRecorded.WriteString(w, reply.Body.String())
	}))
	t.Cleanup(front.Close)
	env.Variables["FLY_HTTP_ENDPOINT"] = front.URL
}
