// Package postgres is the emulator's Managed Postgres. It keeps records, and runs no database.
// The caller checks tokens, and holds one lock over every call and every step that After schedules.
package postgres

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Quirks are the alternative answers. The emulator's Quirks describes each.
type Quirks struct {
	NamesRepeat, DeletedIs404, ReadyBeforeHost, DuplicateDatabaseAccepted, AbsentExtensionRefused bool
}

// Service holds the clusters of every organization.
type Service struct {
	Quirks Quirks
	Now    func() time.Time
	// After runs a step once a multiple of the boot time has passed.
	After func(bootTimes float64, step func())

	clusters []*Cluster
}

// Cluster is a cluster with all that is in it.
type Cluster struct {
	// Org is the organization's real slug.
	ID, Name, Org, Region, Plan, Status string
	MajorVersion, PoolMode              string
	DiskSizeGB                          int
	PostGISEnabled                      bool
	// Origin is the cluster, backup or time that it was copied from, which the API does not show.
	Origin    string
	CreatedAt time.Time
	Databases map[string]Extensions
	Users     map[string]User
	Apps      []string
	Backups   []Backup
	// AdminDown makes every call about databases, users and extensions answer 503.
	AdminDown bool

	lacksEndpoints bool
}

// Extensions holds a database's installed extensions by name.
type Extensions map[string]Extension

// Extension is an installed extension.
type Extension struct {
	Schema string
	// InUse is set if something depends on it, so that only a forced delete removes it.
	InUse bool
}

// User is a user of a cluster.
type User struct {
	Role, Password string
	Rotations      int
	// OwnsObjects makes its delete fail.
	OwnsObjects bool
}

// Backup is a backup as the API shows it.
type Backup struct {
	ID         string `json:"id"`
	Type       string `json:"type"`
	Status     string `json:"status"`
	SizeBytes  int    `json:"size_bytes"`
	StartedAt  string `json:"started_at"`
	FinishedAt string `json:"finished_at"`
}

func (c *Cluster) isGone() bool { return c.Status == "deleting" || c.Status == "deleted" }

func (c *Cluster) clone() Cluster {
	copied := *c
	copied.Databases, copied.Users, copied.Apps, copied.Backups = map[string]Extensions{}, maps.Clone(c.Users), slices.Clone(c.Apps), slices.Clone(c.Backups)
	for name, extensions := range c.Databases {
		copied.Databases[name] = maps.Clone(extensions)
	}
	return copied
}

// Live returns copies of the clusters that are not deleted, in order of creation.
func (s *Service) Live() (live []Cluster) {
	for _, cluster := range s.clusters {
		if cluster.Status != "deleted" {
			live = append(live, cluster.clone())
		}
	}
	return live
}

// Find returns the cluster that the API shows under an ID, or nil.
func (s *Service) Find(id string) *Cluster {
	for _, cluster := range s.clusters {
		if cluster.ID == id && (cluster.Status != "deleted" || !s.Quirks.DeletedIs404) {
			return cluster
		}
	}
	return nil
}

// Seed adds a cluster that is ready at once. It makes up an ID, a plan, a version, a disk, and the default database and user, where they are missing.
func (s *Service) Seed(seed Cluster) Cluster {
	cluster := s.add(seed.clone())
	cluster.Status = "ready"
	return cluster.clone()
}

// Call is a request, with the parts of its path.
type Call struct {
	Cluster        *Cluster
	Database, Name string
	Force          bool
	Body           []byte
}

// Reply is a success. Its Body is nil if it has none.
type Reply struct {
	Status int
	Body   json.RawMessage
}

// Error is a refusal.
type Error struct {
	Status int
	Text   string
}

func (e *Error) Error() string { return e.Text }

func refuse(status int, format string, args ...any) (Reply, error) {
	return Reply{}, &Error{status, fmt.Sprintf(format, args...)}
}

func data[T any](status int, value T) (Reply, error) {
	body, err := json.Marshal(map[string]T{"data": value})
	return Reply{status, body}, err
}

func decode[T any](body []byte) (value T, err error) {
	if len(body) > 0 && json.Unmarshal(body, &value) != nil {
		_, err = refuse(http.StatusUnprocessableEntity, "Invalid attributes")
	}
	return value, err
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// newPassword returns a password that must be escaped in a URL.
func newPassword() string { return "pg" + rand.Text() + "/@" }
