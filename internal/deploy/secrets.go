package deploy

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// This file finds out which secrets a fleet's machines have, and gives each new version the latest.

// secretsSpread is how long a secret may take to reach a host that does not ask for it.
const secretsSpread = time.Minute

// readSecrets returns the app's secrets, or nothing if the token may not list them.
func (d *Deployer) readSecrets(ctx context.Context, app string, minVersion int64) ([]fly.Secrets, error) {
	secrets, err := d.secrets.List(ctx, app, minVersion)
	switch {
	case fly.HasStatus(err, http.StatusForbidden):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return []fly.Secrets{secrets}, nil
}

// secretsVersionOf returns the newest version of the secrets that any machine has. A list from before that would be out of date.
func secretsVersionOf(snapshot plan.Snapshot) (version int64) {
	for _, m := range snapshot.Machines {
		version = max(version, m.SecretsVersion)
	}
	return version
}

// secretsTracker adds to a snapshot which secrets each machine has.
type secretsTracker struct {
	snapshot *plan.Snapshot
	previous plan.Snapshot
	// reads holds the app's secrets each time that they were read, oldest first.
	reads []fly.Secrets
	// oldRecords holds the records of secrets that the previous snapshot has. Others keep or copy one when they update a machine.
	oldRecords map[string]bool
}

func newSecretsTracker(snapshot *plan.Snapshot, previous plan.Snapshot, reads []fly.Secrets) secretsTracker {
	t := secretsTracker{snapshot: snapshot, previous: previous, reads: reads, oldRecords: map[string]bool{"": true}}
	for _, m := range previous.Machines {
		t.oldRecords[m.SecretsRecord] = true
	}
	if len(reads) > 0 {
		snapshot.Secrets = snapshot.AddSecrets(t.current().Digests())
	} else {
		snapshot.Secrets = t.keep(previous.Secrets)
	}
	return t
}

func (t secretsTracker) current() fly.Secrets { return t.reads[len(t.reads)-1] }

// keep copies a set of secrets from the previous snapshot, and returns its key.
func (t secretsTracker) keep(key string) string {
	if _, isKept := t.snapshot.SecretSets[key]; !isKept && key != "" {
		t.snapshot.AddSecrets(t.previous.SecretSets[key])
	}
	return key
}

// secretsOf returns the key of the secrets that a machine has. was is zero for a machine that the previous snapshot lacks.
func (t secretsTracker) secretsOf(live fly.Machine, was plan.Machine) string {
	if was.Secrets != "" && (was.Version == live.InstanceID || !live.IsReachable()) {
		return t.keep(was.Secrets)
	}
	if len(t.reads) == 0 {
		return ""
	}
	hasNewRecord := !t.oldRecords[live.Metadata(machine.SecretsKey)]
	for _, secrets := range t.reads {
		if hasNewRecord && machine.WasGiven(live, secrets) {
			return t.snapshot.AddSecrets(secrets.Digests())
		}
	}
	madeAt, isDated := live.VersionTime()
	isImportOrUpgrade := t.previous.Version == 0 || t.previous.Secrets == "" && len(t.previous.Machines) > 0
	if isImportOrUpgrade || !isDated {
		return t.snapshot.Secrets // Nothing restarts for what was set before.
	}
	// flyctl asks a host for the secrets that it has set. A record that does not fit shows that this version asked for older ones.
	if hasNewRecord {
		madeAt = madeAt.Add(-secretsSpread)
	}
	older := t.current()
	older.Secrets = slices.DeleteFunc(slices.Clone(older.Secrets), func(secret fly.Secret) bool { return secret.WasSetAfter(madeAt) })
	return t.snapshot.AddSecrets(older.Digests())
}

// runSecrets is what a run knows of the app's secrets.
type runSecrets struct {
	// reading guards the rest.
	reading lifecycle.Lock
	reads   []fly.Secrets
}

// observeSecrets reads the app's secrets, for the run's snapshot.
func (r *run) observeSecrets(ctx context.Context) error {
	if len(r.secretReads.reads) > 0 || len(r.Spec.Groups) == 0 {
		return nil
	}
	reads, err := r.readSecrets(ctx, r.Fleet.App, max(r.Spec.SecretsVersion.Value, secretsVersionOf(r.Snapshot)))
	r.secretReads.reads = reads
	return err
}

// learnSecretsVersion finds out the version to ask of a host, unless a member shows that the secrets have long reached the hosts.
func (r *run) learnSecretsVersion(ctx context.Context) error {
	reads := r.secretReads.reads
	members := r.snapshot.Members()
	if len(reads) == 0 || len(reads[0].Secrets) == 0 || len(members) > 0 && !slices.ContainsFunc(members, r.snapshot.LacksSecrets) {
		return nil
	}
	version, err := r.secrets.NewestVersion(ctx, r.Fleet.App)
	if fly.HasStatus(err, http.StatusForbidden) {
		return nil
	}
	reads[0].Version = max(reads[0].Version, version)
	return err
}

// giveSecrets records the latest secrets in the config of a new version, and returns the version to ask of its host.
// They are read again if this apply has written any meanwhile, so that the machine need not restart a second time.
func (r *run) giveSecrets(ctx context.Context, config fly.Config) (minVersion int64, err error) {
	known := &r.secretReads
	unlock, err := known.reading.Acquire(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	if len(known.reads) == 0 {
		return r.Spec.SecretsVersion.Value, nil
	}
	if r.secrets.LastWritten(r.Fleet.App) > known.reads[len(known.reads)-1].Version {
		reads, err := r.readSecrets(ctx, r.Fleet.App, r.Spec.SecretsVersion.Value)
		if err != nil {
			return 0, err
		}
		known.reads = append(known.reads, reads...)
	}
	latest := known.reads[len(known.reads)-1]
	machine.RecordSecrets(config, latest)
	return max(latest.Version, r.Spec.SecretsVersion.Value), nil
}
