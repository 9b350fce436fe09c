package machine

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The metadata keys that the provider writes for itself. Users' machines carry them, so they never change.
const (
	// CreateIDKey holds a value that is unique to one create. It is the only proof that a create made the machine.
	CreateIDKey = "terraform_create_id"
	// GroupKey holds the name of the machine group that a machine belongs to.
	GroupKey = "terraform_group"
	// RolloutKey holds the name of the rollout that a machine belongs to.
	RolloutKey = "terraform_rollout"
	// DeploymentKey is set on the machines that a deploy of a whole app has created or updated.
	DeploymentKey = "terraform_deployment"
	// ReplacesKey holds the IDs of the machines that such a machine was created to replace.
	ReplacesKey = "terraform_replaces"
	// ReleaseCommandKey identifies the release whose command had succeeded when such a machine got its version.
	ReleaseCommandKey = "terraform_release_command"
	// RoleKey holds the Role of a machine that is in the middle of a deploy.
	RoleKey = "terraform_group_role"
	// FleetKey identifies the group or deployment that wrote the machine, and tells it from one that replaces that resource.
	FleetKey = "terraform_fleet"
	// SecretsVersionKey holds the min_secrets_version with which a machine got its version.
	SecretsVersionKey = "terraform_secrets_version"
	// SecretsKey holds a hash of the app's secrets with which a machine got its version, and their version if that was known.
	SecretsKey = "terraform_secrets"
	// secretWritePrefix begins the keys that announce the write of a secret. The rest is a hash of its name.
	secretWritePrefix = "terraform_secret_write_"
	// UndoKey holds, as JSON, what a revert needs to know of the apply that wrote the machine.
	UndoKey = "terraform_undo"
	// AddedFieldsKey holds, as a JSON list, the fields that a fly_machine's updates have set for the first time.
	AddedFieldsKey = "terraform_added_fields"
	// RestartOwedKey is set on a machine whose volume is being extended, until it has restarted or Fly says that it need not.
	RestartOwedKey = "terraform_restart_owed"
	// TaskKey holds the name of the task that a machine runs, and TaskInputsKey a hash of its arguments.
	TaskKey       = "terraform_task"
	TaskInputsKey = "terraform_task_inputs"
	// TaskOutdatesKey holds the IDs of the task's earlier machines whose success no longer counts.
	TaskOutdatesKey = "terraform_task_outdates"
	// TaskDeadlineKey holds the Unix time at which the last run that waited for the task would have stopped it.
	TaskDeadlineKey = "terraform_task_deadline"
)

// IsOwnMetadata reports whether the provider writes a metadata key for itself.
func IsOwnMetadata(key string) bool {
	return key == GroupKey || key == RolloutKey || strings.HasPrefix(key, secretWritePrefix) || slices.Contains(versionKeys(), key)
}

// versionKeys returns the keys that say something of one machine's own history.
func versionKeys() []string {
	return []string{CreateIDKey, RoleKey, ReplacesKey, ReleaseCommandKey, FleetKey, SecretsVersionKey, SecretsKey, UndoKey, AddedFieldsKey, RestartOwedKey}
}

// ForgetHistory removes from a copy of a machine's config what the provider has recorded of that machine.
func ForgetHistory(config fly.Config) {
	for _, key := range versionKeys() {
		config.DeleteMetadata(key)
	}
}

// MarkAsDeployed puts DeploymentKey into a config. Users may set that key too, to hand a machine over to a deployment.
func MarkAsDeployed(config fly.Config) { config.SetMetadata(DeploymentKey, "true") }

// Replaced returns the IDs under ReplacesKey.
func Replaced(machine fly.Machine) []string { return strings.Fields(machine.Metadata(ReplacesKey)) }

// SetReplaced puts IDs under ReplacesKey, or removes the key if there are none.
func SetReplaced(config fly.Config, ids []string) {
	config.SetOrDeleteMetadata(ReplacesKey, strings.Join(ids, " "))
}

// Role is a machine's part in a deploy. It is stored on the machine, so that the
// run after one that was killed can finish the deploy. The values never change.
type Role string

// The roles.
const (
	// RoleNone is that of a machine that no deploy is working on.
	RoleNone Role = ""
	// RoleAwaitingHealth marks a machine that should be running, and has not been seen healthy yet.
	RoleAwaitingHealth Role = "unproven"
	// RoleRelease marks the temporary machine that runs a release command.
	RoleRelease Role = "release"
	// RoleCheck marks the temporary machine that runs a machine check.
	RoleCheck Role = "check"
	// RoleCanary marks the temporary machine that tests a new config.
	RoleCanary Role = "canary"
	// RoleJoining marks a new machine of a blue-green deploy that has not taken over yet.
	RoleJoining Role = "joining"
	// RoleLeaving marks a machine that is being drained, and is then destroyed.
	RoleLeaving Role = "leaving"
)

// RoleOf returns a machine's role.
func RoleOf(machine fly.Machine) Role { return Role(machine.Metadata(RoleKey)) }

// SetRole puts a role into a config.
func SetRole(config fly.Config, role Role) { config.SetMetadata(RoleKey, string(role)) }

// IsAwaitingHealthAlone reports whether a machine outside any group was taken down by an update, and has not been seen healthy since.
func IsAwaitingHealthAlone(machine fly.Machine) bool {
	return RoleOf(machine) == RoleAwaitingHealth && !isInFleet(machine)
}

// NewID returns a random word that is fit for a name or a metadata value.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// ClearRole removes the role of a machine that has been seen healthy.
func (l *Leased) ClearRole(ctx context.Context, health Health) error {
	if l.machine.IsGone() {
		return nil // It was a job with auto_destroy.
	}
	if err := l.removeMetadata(ctx, RoleKey); err != nil {
		return err
	}
	return l.awaitChecksAgain(ctx, health)
}

// Unmark removes the role of a machine that is not expected to be healthy.
func (l *Leased) Unmark(ctx context.Context) error { return l.removeMetadata(ctx, RoleKey) }

// SetMetadata writes one key, without a reboot.
func (l *Leased) SetMetadata(ctx context.Context, key, value string) error {
	return l.setMetadata(ctx, key, value)
}

// Relabel gives a machine the metadata of config. That needs no lease, which would keep Fly's proxy from waking it.
func (m *Manager) Relabel(ctx context.Context, app string, machine fly.Machine, config fly.Config, health Health) (fly.Machine, error) {
	defer m.list.Invalidate(app)
	t := m.track(app, machine)
	t.ignorePastEvents()
	differed, err := t.writeMetadata(ctx, config)
	if err == nil && differed && ChecksPass(machine) {
		err = t.awaitChecksAgain(ctx, health)
	}
	return t.machine, err
}

func (t *tracker) setMetadata(ctx context.Context, key, value string) error {
	err := t.write(ctx, func(ctx context.Context, ref fly.MachineRef) error { return t.api.SetMetadata(ctx, ref, key, value) })
	if err == nil {
		t.machine.Config = t.machine.Config.Clone()
		t.machine.Config.SetMetadata(key, value)
	}
	return err
}

// removeMetadata succeeds for a key that is gone already, as it is after a repeated call.
func (t *tracker) removeMetadata(ctx context.Context, key string) error {
	err := t.write(ctx, func(ctx context.Context, ref fly.MachineRef) error { return t.api.DeleteMetadata(ctx, ref, key) })
	if err != nil && !fly.IsNotFound(err) {
		return err
	}
	t.machine.Config = t.machine.Config.Clone()
	t.machine.Config.DeleteMetadata(key)
	return nil
}

// writeMetadata gives the machine the metadata of config, key by key and without a reboot. It reports whether any differed.
func (t *tracker) writeMetadata(ctx context.Context, config fly.Config) (differed bool, err error) {
	have, want := t.machine.Config.Metadata(), config.Metadata()
	keys := slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(have)))
	notes := []string{UndoKey, AddedFieldsKey}
	keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(notes, key) })
	// If the run is killed, a note must cover every change that is there. So it grows first, and shrinks last.
	growing := slices.DeleteFunc(slices.Clone(notes), func(key string) bool { return len(want[key]) <= len(have[key]) })
	for _, key := range slices.Concat(growing, keys, notes) {
		value, isWanted := want[key]
		switch old, exists := t.machine.Config.Metadata()[key]; {
		case isWanted && (!exists || old != value):
			err = t.setMetadata(ctx, key, value)
		case !isWanted && exists:
			err = t.removeMetadata(ctx, key)
		}
		if err != nil {
			break
		}
	}
	return !maps.Equal(have, want), err
}
