package machine

import (
	"context"
	"crypto/rand"
	"maps"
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
)

// IsOwnMetadata reports whether the provider writes a metadata key for itself.
func IsOwnMetadata(key string) bool {
	return key == CreateIDKey || key == GroupKey || key == RolloutKey || key == RoleKey || key == ReplacesKey || key == ReleaseCommandKey
}

// MarkAsDeployed puts DeploymentKey into a config. Users may set that key too, to hand a machine over to a deployment.
func MarkAsDeployed(config fly.Config) { config.SetMetadata(DeploymentKey, "true") }

// Replaced returns the IDs under ReplacesKey.
func Replaced(machine fly.Machine) []string { return strings.Fields(machine.Metadata(ReplacesKey)) }

// SetReplaced puts IDs under ReplacesKey, or removes the key if there are none.
func SetReplaced(config fly.Config, ids []string) {
	if config.DeleteMetadata(ReplacesKey); len(ids) > 0 {
		config.SetMetadata(ReplacesKey, strings.Join(ids, " "))
	}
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
	for key, value := range want {
		if old, ok := have[key]; (!ok || old != value) && err == nil {
			err = t.setMetadata(ctx, key, value)
		}
	}
	for key := range have {
		if _, keep := want[key]; !keep && err == nil {
			err = t.removeMetadata(ctx, key)
		}
	}
	return !maps.Equal(have, want), err
}

func isInFleet(machine fly.Machine) bool {
	return machine.Metadata(GroupKey) != "" || machine.Metadata(DeploymentKey) != ""
}
