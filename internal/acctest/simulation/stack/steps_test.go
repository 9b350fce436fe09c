package stack

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// act is something that the user or somebody else does before an apply.
type act struct {
	name   string
	weight int
	do     func(*world)
}

var acts = []act{
	{"rotate the password", 8, func(w *world) { w.config.PasswordVersion++ }},
	{"ship an image", 3, func(w *world) { w.config.Image = fmt.Sprint("app:", w.random.IntN(1000)) }},
	{"ship a bad image", 2, func(w *world) { w.config.Image = badImage }},
	{"change a secret", 4, func(w *world) { w.config.Secret = fmt.Sprint("value-", w.random.IntN(1000)) }},
	{"switch the pooler", 1, func(w *world) { w.config.IsPooled = !w.config.IsPooled }},
	{"rename the user", 2, func(w *world) { w.config.User = fmt.Sprint("user", w.random.IntN(1000)) }},
	{"change the wiring", 1, (*world).chooseWiring},
	{"revert", 3, func(w *world) { w.config = w.applied }},

	{"replace", 6, func(w *world) {
		w.replaced = append(w.replaced, pick(w, userAddress, userAddress, attachmentAddress, secretsAddress, deploymentAddress, databaseAddress, clusterAddress))
	}},
	{"remove from state, and import", 5, func(w *world) {
		address := pick(w, userAddress, attachmentAddress, databaseAddress, clusterAddress, bucketAddress, deploymentAddress)
		w.log("  that is %s", address)
		w.forget(address)
		w.importIfThere(address)
	}},

	{"all fall asleep", 2, func(w *world) {
		for _, m := range w.fly.Machines(app) {
			_ = w.fly.Autostop(app, m.ID) // It refuses for a machine that may not sleep.
		}
	}},
	{"rotate in the dashboard", 2, func(w *world) { w.inCluster(http.MethodPost, "/users/"+w.applied.User+"/rotate_password") }},
	{"delete the user", 1, func(w *world) { w.inCluster(http.MethodDelete, "/users/"+w.applied.User) }},
	{"delete the database", 1, func(w *world) { w.inCluster(http.MethodDelete, "/databases/"+databaseName) }},
	{"delete the cluster", 1, func(w *world) { w.inCluster(http.MethodDelete, "") }},
	{"delete the bucket", 1, func(w *world) {
		for _, bucket := range w.fly.AddOns() {
			mutation := fmt.Sprintf(`mutation { deleteAddOn(input: {addOnId: %q}) { deletedAddOnName } }`, bucket.ID)
			w.fly.Do(http.MethodPost, "/graphql", fmt.Appendf(nil, `{"query": %q}`, mutation))
		}
	}},
	{"unset a secret", 2, func(w *world) {
		w.fly.Do(http.MethodDelete, "/v1/apps/"+app+"/secrets/"+pick(w, urlName, "S"), nil)
	}},
	{"set the URL by hand", 2, (*world).setURLByHand},
	{"destroy a machine", 1, func(w *world) {
		if machines := w.fly.Machines(app); len(machines) > 0 {
			w.fly.Do(http.MethodDelete, "/v1/apps/"+app+"/machines/"+machines[0].ID+"?force=true", nil)
		}
	}},
}

func pick[T any](w *world, options ...T) T { return options[w.random.IntN(len(options))] }

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) pickAct() act {
	var weighted []act
	for _, each := range acts {
		for range each.weight {
			weighted = append(weighted, each)
		}
	}
	return pick(w, weighted...)
}

func (w *world) chooseWiring() {
	c := &w.config
	c.PassesPasswordVersion, c.PassesAttachmentVersion, c.PassesSecretsVersion = w.oneIn(2), w.oneIn(2), w.oneIn(2)
}

func (w *world) inCluster(method, path string) {
	for _, cluster := range w.fly.Clusters() {
		w.fly.Do(method, "/v1/postgres/"+cluster.ID+path, nil)
	}
}

// handSetURL is that of a database which is not on Fly.
const handSetURL = "postgresql://elsewhere.example.com/orders"

func (w *world) setURLByHand() {
	w.fly.Do(http.MethodPost, "/v1/apps/"+app+"/secrets/"+urlName, fmt.Appendf(nil, `{"value": %q}`, handSetURL))
}

// importIfThere imports an object that Fly has and state lacks.
func (w *world) importIfThere(address string) {
	if _, isInState := w.workspace.State[address]; isInState {
		return
	}
	var cluster emulator.Cluster
	if clusters := w.fly.Clusters(); len(clusters) > 0 {
		cluster = clusters[0]
	}
	ids := map[string][]string{
		clusterAddress: {cluster.ID}, databaseAddress: {cluster.ID, databaseName}, userAddress: {cluster.ID, w.config.User},
		attachmentAddress: {cluster.ID, app, urlName}, deploymentAddress: {app},
	}
	for _, bucket := range w.fly.AddOns() {
		ids[bucketAddress] = []string{bucket.ID}
	}
	if len(ids[address]) == 0 || ids[address][0] == "" {
		return
	}
	w.workspace.NewProvider = (&run{world: w}).newProvider
	err := w.workspace.Import(w.ctx, w.config.hcl(), address, strings.Join(ids[address], ","))
	w.log("  the import of %s ends: %v", address, err)
	if err == nil && address == deploymentAddress && w.lacksAnySecret() {
		w.wasImportedWithoutSecrets = true
	}
	if err == nil && address == attachmentAddress {
		w.hasTakenOverURL = true
	}
}

// followAdvice does what the errors so far have told the user to do.
func (w *world) followAdvice() {
	w.log("the user follows the advice")
	if w.config.Image == badImage {
		w.config.Image = "app:mended"
	}
	if w.fly.Secrets(app)[urlName] == handSetURL || strings.Contains(fmt.Sprint(w.lastError), "fly secrets unset") {
		w.fly.Do(http.MethodDelete, "/v1/apps/"+app+"/secrets/"+urlName, nil)
	}
	if user, isInState := w.workspace.State[userAddress]; isInState && strings.Contains(fmt.Sprint(w.lastError), "leave that user as it is") {
		w.config.User = user.Value.GetAttr("name").AsString()
		if version := user.Value.GetAttr("password_version"); !version.IsNull() {
			number, _ := version.AsBigFloat().Int64()
			w.config.PasswordVersion = int(number)
		}
	}
	has := w.contents()
	if has.cluster == "" {
		w.forget(clusterAddress)
	}
	if !has.hasDatabase {
		w.forget(databaseAddress)
	}
	if has.bucket == "" {
		w.forget(bucketAddress)
	}
	for _, address := range []string{clusterAddress, databaseAddress, userAddress, attachmentAddress, bucketAddress, deploymentAddress} {
		w.importIfThere(address)
		if object, isInState := w.workspace.State[address]; isInState {
			object.Tainted = false
			w.workspace.State[address] = object
		}
	}
}

// forget is terraform state rm, which is also how to accept the loss of protected data.
func (w *world) forget(address string) {
	delete(w.workspace.State, address)
	delete(w.protected, address)
}
