package plan

import (
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// AddSecrets stores the digest of each of a set of secrets, and returns the set's key.
func (s *Snapshot) AddSecrets(digests map[string]string) string {
	if s.SecretSets == nil {
		s.SecretSets = map[string]map[string]string{}
	}
	key := fly.Hash(digests)
	s.SecretSets[key] = digests
	return key
}

// MissingSecrets returns the names of the app's secrets that a machine lacks, or has with a former value.
// A secret that has been removed is no reason for a restart.
func (s Snapshot) MissingSecrets(m Machine) []string {
	if m.Secrets == s.Secrets || m.Secrets == "" || m.Status == Unreachable {
		return nil
	}
	current, own := s.SecretSets[s.Secrets], s.SecretSets[m.Secrets]
	return slices.DeleteFunc(slices.Sorted(maps.Keys(current)), func(name string) bool {
		digest, exists := own[name]
		return exists && digest == current[name]
	})
}

// LacksSecrets reports whether MissingSecrets has any.
func (s Snapshot) LacksSecrets(m Machine) bool { return len(s.MissingSecrets(m)) > 0 }

// needsSecrets reports whether a member must get a new version for its secrets.
func (g *groupPlanner) needsSecrets(m Machine) bool {
	wanted := g.spec.SecretsVersion
	if g.spec.HasNewSecrets && (wanted.Value == 0 || m.SecretsVersion < wanted.Value) {
		return true
	}
	// A secret that has changed since Terraform's plan is left for the next.
	mayRestart := g.shown == nil || g.shownToRestart[m.ID]
	return mayRestart && g.snapshot.LacksSecrets(m)
}

// restarted returns the IDs of the machines that get a new version or a successor.
func (g GroupPlan) restarted() map[string]bool {
	ids := map[string]bool{}
	for _, update := range slices.Concat(g.Update, g.UpdateStandbys) {
		ids[update.Machine.ID] = update.Restarts
	}
	for _, create := range g.Create {
		if create.Predecessor != nil {
			ids[create.Predecessor.ID] = true
		}
	}
	return ids
}
