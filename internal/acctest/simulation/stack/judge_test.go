package stack

import (
	"errors"
	"fmt"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

// rowsMarker is an extension that stands for the rows which the app has written to its database.
const rowsMarker = "rows"

func (w *world) writeRows() error {
	return w.fly.EditCluster(w.contents().cluster, func(cluster *emulator.Cluster) {
		if extensions, exists := cluster.Databases[databaseName]; exists {
			extensions[rowsMarker] = postgres.Extension{}
		}
	})
}

// contents is what Fly holds at one time.
type contents struct {
	// cluster and bucket are IDs, or empty. count is the number of both.
	cluster, bucket      string
	count                int
	hasDatabase, hasRows bool
	secrets              map[string]string
	// boots is by machine, and working holds the machines whose password works.
	boots   map[string]int
	working map[string]bool
}

func (w *world) contents() contents {
	c := contents{secrets: w.fly.Secrets(app), boots: map[string]int{}, working: map[string]bool{}}
	for _, cluster := range w.fly.Clusters() {
		c.cluster, c.count = cluster.ID, c.count+1
		_, c.hasDatabase = cluster.Databases[databaseName]
		_, c.hasRows = cluster.Databases[databaseName][rowsMarker]
	}
	for _, bucket := range w.fly.AddOns() {
		c.bucket, c.count = bucket.ID, c.count+1
	}
	for _, m := range w.fly.Machines(app) {
		c.boots[m.ID], c.working[m.ID] = m.Boots, w.fly.PasswordWorks(secretsOf(m)[urlName])
	}
	return c
}

// secretsOf returns what a machine runs with, or would if it were woken.
func secretsOf(m emulator.Machine) map[string]string {
	if m.State == "started" {
		return m.Secrets
	}
	return m.SecretsOnWake
}

func (r *run) judge() error {
	if errors.Is(r.err, driver.ErrProtocol) || errors.Is(r.err, driver.ErrUnsupported) {
		return r.err
	}
	if err := r.checkNothingIsLost(); err != nil {
		return err
	}
	if r.err != nil {
		return r.checkFailedDeployLeavesAPassword()
	}
	return errors.Join(r.checkAppWorks(), r.checkRestarts())
}

func (r *run) replaces(address string) bool { return r.result.Actions[address] == driver.Replace }

func (r *run) checkNothingIsLost() error {
	w, before, after := r.world, r.before, r.after
	mayDelete := func(address string) bool { return r.replaces(address) && !w.protected[address] }
	comesBack := func(address string, was, is bool) bool { return w.protected[address] && !was && is }
	switch {
	case after.count > 2:
		return errors.New("a cluster or a bucket exists twice")
	case before.cluster != "" && after.cluster != before.cluster && !mayDelete(clusterAddress):
		return errors.New("the cluster is gone")
	case before.hasRows && !after.hasRows && !mayDelete(databaseAddress) && !mayDelete(clusterAddress):
		return errors.New("the database's rows are gone")
	case before.bucket != "" && after.bucket != before.bucket && !mayDelete(bucketAddress):
		return errors.New("the bucket is gone")
	case comesBack(clusterAddress, before.cluster != "", after.cluster != ""),
		comesBack(databaseAddress, before.hasDatabase, after.hasDatabase),
		comesBack(bucketAddress, before.bucket != "", after.bucket != ""):
		return errors.New("protected data that had vanished was made again empty")
	case w.fly.PasswordWorks(before.secrets[keyName]) && after.secrets[keyName] != before.secrets[keyName]:
		return errors.New("the app's key for the bucket is gone")
	case before.secrets[urlName] == handSetURL && after.secrets[urlName] != handSetURL && !w.hasTakenOverURL:
		return errors.New("the URL that was set by hand is gone")
	}
	return nil
}

func (r *run) checkAppWorks() error {
	w := r.world
	if !w.fly.CanServe(app, "app") {
		return errors.New("the app cannot serve")
	}
	for id, works := range r.after.working {
		// Whoever sets the URL by hand looks after its password, but no apply may end one that worked.
		isOursToMend := r.after.secrets[urlName] != handSetURL
		hasHandSetURL := false
		for _, m := range w.fly.Machines(app) {
			hasHandSetURL = hasHandSetURL || m.ID == id && secretsOf(m)[urlName] == handSetURL
		}
		if !works && (isOursToMend || r.before.working[id] && !hasHandSetURL) {
			return fmt.Errorf("the password of machine %s does not work", id)
		}
	}
	if !w.fly.PasswordWorks(r.after.secrets[keyName]) {
		return errors.New("the app has no key that opens the bucket")
	}
	for _, m := range w.fly.Machines(app) {
		if !w.fly.PasswordWorks(secretsOf(m)[keyName]) && r.after.secrets[keyName] != r.before.secrets[keyName] {
			return fmt.Errorf("the key of machine %s does not open the bucket", m.ID)
		}
	}
	return nil
}

// checkFailedDeployLeavesAPassword checks that a bad image does not keep a new password from the machines.
func (r *run) checkFailedDeployLeavesAPassword() error {
	isOnlyCause := r.world.config.Image == badImage && !r.isCut.Load() && !r.hasFaults && len(r.world.replaced) == 0
	if !isOnlyCause || r.after.secrets[urlName] == handSetURL {
		return nil
	}
	for id, works := range r.after.working {
		if r.before.working[id] && !works {
			return fmt.Errorf("the password of machine %s no longer works", id)
		}
	}
	return nil
}

// checkRestarts checks an apply that follows a success and a single act.
func (r *run) checkRestarts() error {
	if r.acts != 1 || r.world.failures > 0 || r.hasFaults || r.world.owesSecrets {
		return nil
	}
	for id, boots := range r.before.boots {
		if r.after.boots[id] > boots+1 {
			return fmt.Errorf("machine %s booted %d times", id, r.after.boots[id]-boots)
		}
	}
	return nil
}

func (w *world) lacksAnySecret() bool {
	for _, m := range w.fly.Machines(app) {
		for name, value := range w.fly.Secrets(app) {
			if secretsOf(m)[name] != value {
				return true
			}
		}
	}
	return false
}

func (r *run) checkEverySecretIsThere() error {
	w := r.world
	if r.after.secrets["S"] != w.config.Secret {
		return errors.New("the app has another value of S")
	}
	// An import takes the machines as they are.
	if w.lacksAnySecret() && !w.wasImportedWithoutSecrets {
		return errors.New("the plan is empty, and a machine lacks a secret")
	}
	return nil
}
