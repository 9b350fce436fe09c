package machine

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// A run that is killed saves no state, so the write of a secret is announced on the app's machines.
// The next run can then tell that write from somebody else's.

// secretWrites holds the metadata that announces this run's writes to the secrets of one app.
type secretWrites struct {
	mu       sync.Mutex
	metadata map[string]string
}

func (w *secretWrites) announce(key, value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.metadata == nil {
		w.metadata = map[string]string{}
	}
	w.metadata[key] = value
}

// addTo returns a copy of a config with the announcements. Each machine that the run goes on to create or
// update gets them, since the one that was told first may be destroyed.
func (w *secretWrites) addTo(config fly.Config) fly.Config {
	w.mu.Lock()
	defer w.mu.Unlock()
	config = config.Clone()
	for key, value := range w.metadata {
		config.SetMetadata(key, value)
	}
	return config
}

func secretWriteMetadata(name string, version int64) (key, value string) {
	return secretWritePrefix + fly.Hash(name), strconv.FormatInt(version, 10)
}

// AnnounceSecretWrite records that a secret is about to be overwritten, and reports whether an earlier run had
// done so. version is that of the owner's last write.
func (m *Manager) AnnounceSecretWrite(ctx context.Context, app, name string, version int64) (wasAnnounced bool, err error) {
	key, value := secretWriteMetadata(name, version)
	m.secretWrites.Get(app).announce(key, value)
	machines, err := m.witnesses(ctx, app)
	if wasAnnounced = anyHas(machines, key, value); wasAnnounced || len(machines) == 0 {
		return wasAnnounced, err
	}
	defer m.list.Invalidate(app)
	// A metadata write may reset a machine's checks, so one that is not serving is best.
	i := max(0, slices.IndexFunc(machines, func(machine fly.Machine) bool { return ConditionOf(machine, time.Now()) != Serving }))
	return false, m.track(app, machines[i]).setMetadata(ctx, key, value)
}

// FindSecretWrite reports whether AnnounceSecretWrite has left its record, and whether the app has any machine that could hold one.
func (m *Manager) FindSecretWrite(ctx context.Context, app, name string, version int64) (isFound, canHold bool, err error) {
	machines, err := m.witnesses(ctx, app)
	key, value := secretWriteMetadata(name, version)
	return anyHas(machines, key, value), len(machines) > 0, err
}

func anyHas(machines []fly.Machine, key, value string) bool {
	return slices.ContainsFunc(machines, func(machine fly.Machine) bool { return machine.Metadata(key) == value })
}

func (m *Manager) witnesses(ctx context.Context, app string) ([]fly.Machine, error) {
	machines, err := m.List(ctx, app, fly.MachineFilter{})
	return slices.DeleteFunc(machines, func(machine fly.Machine) bool { return !machine.IsReachable() || IsOneOff(machine) }), err
}
