package machine

import (
	"fmt"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Fly does not report which secrets a machine has, so the provider records that with each version that it makes.

// RecordSecrets puts into a config the secrets that its version gets. A random word makes
// each record a new one, which tells the provider's versions from those that others make.
func RecordSecrets(config fly.Config, secrets fly.Secrets) {
	config.SetMetadata(SecretsKey, fmt.Sprintf("%s %d %.6s", fly.Hash(secrets.Digests()), secrets.Version, NewID()))
}

func recordedSecrets(machine fly.Machine) (hash string, version int64) {
	_, _ = fmt.Sscan(machine.Metadata(SecretsKey), &hash, &version) // Both stay zero without a record.
	return hash, version
}

// WasGiven reports whether RecordSecrets has recorded exactly these secrets on a machine.
func WasGiven(machine fly.Machine, secrets fly.Secrets) bool {
	hash, _ := recordedSecrets(machine)
	return hash == fly.Hash(secrets.Digests())
}

// RecordMinSecretsVersion puts the argument min_secrets_version into a config. It is zero if there is none.
func RecordMinSecretsVersion(config fly.Config, version int64) {
	if config.DeleteMetadata(SecretsVersionKey); version > 0 {
		config.SetMetadata(SecretsVersionKey, strconv.FormatInt(version, 10))
	}
}

// MinSecretsVersionOf returns what RecordMinSecretsVersion has recorded on a machine, or zero.
func MinSecretsVersionOf(machine fly.Machine) int64 {
	version, _ := strconv.ParseInt(machine.Metadata(SecretsVersionKey), 10, 64)
	return version
}

// HasSecretsVersion reports whether RecordSecrets has recorded a version, or a later one, on a machine.
func HasSecretsVersion(machine fly.Machine, version int64) bool {
	_, recorded := recordedSecrets(machine)
	return recorded >= version
}

// IsOneOff reports whether a machine runs one command, and is never booted again.
func IsOneOff(machine fly.Machine) bool {
	role, owner := RoleOf(machine), OwnerOf(machine)
	return owner == Flyctl || owner == Task || machine.Config.AutoDestroy() || role == RoleRelease || role == RoleCheck || role == RoleCanary
}
