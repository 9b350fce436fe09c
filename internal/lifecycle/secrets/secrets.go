// Package secrets sets and removes an app's secrets.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// API is the part of the client that this package uses.
type API interface {
	ListSecrets(ctx context.Context, app string, minVersion int64) (fly.Secrets, error)
	WriteSecrets(ctx context.Context, app string, set map[string]string, remove []string) (fly.Secrets, error)
	ConfirmAppGone(ctx context.Context, app string, err error) error
}

// Manager is safe for concurrent use.
type Manager struct {
	api    API
	policy retry.Policy
	apps   lifecycle.PerKey[appSecrets]
	list   lifecycle.ListCache[fly.Secret]
}

type appSecrets struct {
	lock lifecycle.Lock
	// setInThisRun holds the names that this process has set.
	setInThisRun map[string]bool
	// lastWritten is the version after this process's last write.
	lastWritten atomic.Int64
}

// New returns a Manager.
func New(api API, policy retry.Policy) *Manager {
	return &Manager{api: api, policy: policy, list: lifecycle.ListCache[fly.Secret]{
		TTL: policy.ListCacheTTL,
		List: func(ctx context.Context, app string) ([]fly.Secret, error) {
			secrets, err := api.ListSecrets(ctx, app, 0)
			return secrets.Secrets, err
		},
	}}
}

// NotOursError reports a secret that somebody else has set.
type NotOursError struct{ Digest string }

func (*NotOursError) Error() string { return "somebody else has set the secret" }

// ErrMayHaveWritten marks a write that Fly has neither confirmed nor refused.
var ErrMayHaveWritten = errors.New("the secrets may have been written")

// Change is one write of an app's secrets.
type Change struct {
	Set map[string]string
	// Remove holds secrets as their owner last wrote them. One that has been written since has
	// passed to somebody else, as it does with create_before_destroy, and is not removed.
	Remove map[string]fly.Secret
	// MustHaveDigest holds, for some names, the digest that the secret must have if it exists. Otherwise the error is a *NotOursError.
	MustHaveDigest map[string]string
	// Version is that of the owner's last write, or 0 for a new owner.
	Version int64
}

// Written is the result of a Change.
type Written struct {
	// Version is 0 if there was nothing to write.
	Version int64
	Set     map[string]fly.Secret
	// Replaced holds the digests that the secrets in Set had before, for a new owner.
	Replaced map[string]string
	// Kept holds the names that were not removed, because another run or flyctl has written them since.
	Kept []string
}

// Write sets and removes secrets in one call.
func (m *Manager) Write(ctx context.Context, app string, change Change) (written Written, err error) {
	defer m.list.Invalidate(app)
	shared := m.apps.Get(app)
	release, err := shared.lock.Acquire(ctx)
	if err != nil {
		return written, err
	}
	defer release()
	var before map[string]fly.Secret
	if len(change.Remove)+len(change.MustHaveDigest) > 0 || len(change.Set) > 0 && change.Version == 0 {
		if err = m.policy.For(ctx, m.whileAppIsNewTo(change), func() error {
			before, err = m.read(ctx, app, change.Version)
			return err
		}); err != nil {
			return written, err
		}
	}
	for name, digest := range change.MustHaveDigest {
		if secret, exists := before[name]; exists && secret.Digest != digest {
			return written, &NotOursError{Digest: secret.Digest}
		}
	}
	var remove []string
	for _, name := range slices.Sorted(maps.Keys(change.Remove)) {
		switch {
		case shared.setInThisRun[name]:
		case before[name].IsNewerThan(change.Remove[name]):
			written.Kept = append(written.Kept, name)
		default:
			remove = append(remove, name)
		}
	}
	if shared.setInThisRun == nil {
		shared.setInThisRun = map[string]bool{}
	}
	for name := range change.Set {
		shared.setInThisRun[name] = true
		if former, existed := before[name]; existed && change.Version == 0 {
			if written.Replaced == nil {
				written.Replaced = map[string]string{}
			}
			written.Replaced[name] = former.Digest
		}
	}
	if len(change.Set)+len(remove) == 0 {
		return written, nil
	}
	if written.Version, written.Set, err = m.send(ctx, app, change.Set, remove); err != nil || change.Version > 0 || !hasSameDate(before, written.Set) {
		return written, err
	}
	// Fly's dates are whole seconds, and the former owner must be able to see that the secret was written again.
	if err = fly.Sleep(ctx, time.Second); err == nil {
		written.Version, written.Set, err = m.send(ctx, app, change.Set, nil)
	}
	return written, err
}

func (m *Manager) whileAppIsNewTo(change Change) retry.Window {
	if len(change.Set) == 0 {
		return func(error) time.Duration { return 0 }
	}
	return m.policy.WhileAppIsNew
}

func hasSameDate(before, after map[string]fly.Secret) bool {
	for name, secret := range after {
		if secret.UpdatedAt != "" && secret.UpdatedAt == before[name].UpdatedAt {
			return true
		}
	}
	return false
}

func (m *Manager) send(ctx context.Context, app string, set map[string]string, remove []string) (version int64, secrets map[string]fly.Secret, err error) {
	var reply fly.Secrets
	err = m.policy.For(ctx, m.policy.WhileAppIsNew, func() error {
		reply, err = m.api.WriteSecrets(ctx, app, set, remove)
		return err
	})
	if _, isAnswer := errors.AsType[*fly.APIError](err); isAnswer && !fly.IsTransient(err) {
		return 0, nil, err
	}
	if err == nil {
		m.apps.Get(app).lastWritten.Store(reply.Version)
	}
	if secrets = only(byName(reply.Secrets), set); err == nil && len(secrets) < len(set) {
		secrets, err = m.read(ctx, app, reply.Version)
	}
	if err != nil {
		return 0, nil, fmt.Errorf("%w; %w", err, ErrMayHaveWritten)
	}
	return reply.Version, only(secrets, set), nil
}

// Remove is Write for a change that only removes. The secrets of an app that is gone count as removed.
func (m *Manager) Remove(ctx context.Context, app string, secrets map[string]fly.Secret, version int64) (kept []string, err error) {
	written, err := m.Write(ctx, app, Change{Remove: secrets, Version: version})
	return written.Kept, fly.IgnoreGone(m.api.ConfirmAppGone(ctx, app, err))
}

// RemoveIfUnchanged removes a secret, unless it has another digest, for which the error is a *NotOursError.
func (m *Manager) RemoveIfUnchanged(ctx context.Context, app, name, digest string, version int64) error {
	_, err := m.Write(ctx, app, Change{Remove: map[string]fly.Secret{name: {}}, MustHaveDigest: map[string]string{name: digest}, Version: version})
	return fly.IgnoreGone(m.api.ConfirmAppGone(ctx, app, err))
}

// Get returns those of the secrets that exist, as of a version or a later one. digests holds what each is expected to have.
func (m *Manager) Get(ctx context.Context, app string, digests map[string]string, version int64) (map[string]fly.Secret, error) {
	isExpected := func(secret fly.Secret, digest string) bool { return secret.Digest == digest }
	listed, ok := m.list.Get(ctx, app)
	if secrets := only(byName(listed), digests); ok && maps.EqualFunc(secrets, digests, isExpected) {
		return secrets, nil
	}
	secrets, err := m.read(ctx, app, version)
	return only(secrets, digests), m.api.ConfirmAppGone(ctx, app, err)
}

// List returns all of an app's secrets, as of a version or a later one, and no older than this process's last write.
// The result's Version is one that it is known to have reached, or zero.
func (m *Manager) List(ctx context.Context, app string, version int64) (fly.Secrets, error) {
	return m.listAt(ctx, app, max(version, m.LastWritten(app)))
}

// LastWritten returns the version after this process's last write of an app's secrets, or zero.
func (m *Manager) LastWritten(app string) int64 { return m.apps.Get(app).lastWritten.Load() }

// scratchName is that of a secret that exists only during Holds.
const scratchName = "TERRAFORM_FLY_SCRATCH"

// NewestVersion returns the version of an app's secrets. Only a write tells it, so this removes a secret that is not there, as flyctl does.
func (m *Manager) NewestVersion(ctx context.Context, app string) (int64, error) {
	unlock, err := m.apps.Get(app).lock.Acquire(ctx)
	if err != nil {
		return 0, err
	}
	defer unlock()
	reply, err := m.api.WriteSecrets(ctx, app, nil, []string{scratchName})
	return reply.Version, err
}

// Holds reports whether a secret is proved to have a value. Fly shows no value, so
// this sets a second secret to it for a moment, and compares their digests.
func (m *Manager) Holds(ctx context.Context, app, name, value string) (bool, error) {
	defer m.list.Invalidate(app)
	unlock, err := m.apps.Get(app).lock.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	var secrets map[string]fly.Secret
	version, _, err := m.send(ctx, app, map[string]string{scratchName: value}, nil)
	if err == nil {
		secrets, err = m.read(ctx, app, version)
	}
	ctx, cancel := retry.WithGrace(ctx, retry.CleanupGrace)
	defer cancel()
	_, _, removeErr := m.send(ctx, app, nil, []string{scratchName})
	digest := secrets[name].Digest
	return digest != "" && digest == secrets[scratchName].Digest, errors.Join(err, removeErr)
}

func (m *Manager) listAt(ctx context.Context, app string, version int64) (fly.Secrets, error) {
	secrets, err := m.api.ListSecrets(ctx, app, version)
	if _, refused := errors.AsType[*fly.APIError](err); refused && !fly.IsTransient(err) && version > 0 {
		// An app that was deleted and created again has not reached that version.
		return m.api.ListSecrets(ctx, app, 0)
	}
	secrets.Version = version
	return secrets, err
}

func (m *Manager) read(ctx context.Context, app string, version int64) (map[string]fly.Secret, error) {
	secrets, err := m.listAt(ctx, app, version)
	return byName(secrets.Secrets), err
}

func byName(secrets []fly.Secret) map[string]fly.Secret {
	named := make(map[string]fly.Secret, len(secrets))
	for _, secret := range secrets {
		named[secret.Name] = secret
	}
	return named
}

// only removes the secrets whose names are not keys of wanted.
func only(secrets map[string]fly.Secret, wanted map[string]string) map[string]fly.Secret {
	maps.DeleteFunc(secrets, func(name string, _ fly.Secret) bool {
		_, isWanted := wanted[name]
		return !isWanted
	})
	return secrets
}
