package machine

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The metadata keys that the provider writes for itself. Users' machines carry them, so they never change.
const (
	// CreateIDKey holds a value that is unique to one create. It is the only proof that a create made the machine.
	CreateIDKey = "terraform_create_id"
	// GroupKey holds the name of the machine group that a machine belongs to.
	GroupKey = "terraform_group"
	// RoleKey holds the Role of a machine that is in the middle of a deploy.
	RoleKey = "terraform_group_role"
)

// IsOwnMetadata reports whether the provider writes a metadata key for itself.
func IsOwnMetadata(key string) bool { return key == CreateIDKey || key == GroupKey || key == RoleKey }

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

// IsMidRollout reports whether a machine outside any group was left awaiting health by a rollout that did not finish.
func IsMidRollout(machine fly.Machine) bool {
	return RoleOf(machine) == RoleAwaitingHealth && machine.Metadata(GroupKey) == ""
}

// NewID returns a random word that is fit for a name or a metadata value.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// ClearRole removes a machine's role.
func (m *Manager) ClearRole(ctx context.Context, app, id string) error {
	return m.removeMetadata(ctx, fly.MachineRef{App: app, ID: id}, RoleKey)
}

// removeMetadata succeeds for a key that is gone already, as it is after a repeated call.
func (m *Manager) removeMetadata(ctx context.Context, ref fly.MachineRef, key string) error {
	if err := m.api.DeleteMetadata(ctx, ref, key); !fly.IsNotFound(err) {
		return err
	}
	return nil
}

// writeMetadata gives the machine the metadata of config, key by key and without a reboot.
func (t *tracker) writeMetadata(ctx context.Context, config fly.Config) error {
	have, want := t.machine.Config.Metadata(), config.Metadata()
	for key, value := range want {
		if old, ok := have[key]; !ok || old != value {
			if err := t.api.SetMetadata(ctx, t.ref(), key, value); err != nil {
				return err
			}
		}
	}
	for key := range have {
		if _, keep := want[key]; !keep {
			if err := t.removeMetadata(ctx, t.ref(), key); err != nil {
				return err
			}
		}
	}
	return nil
}
