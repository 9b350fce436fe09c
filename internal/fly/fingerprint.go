package fly

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Field is a part of a machine's config that is compared and written as a whole, such as services or init.cmd.
type Field string

// The fields that every kind of fleet has.
const (
	EnvironmentField Field = "env"
	GuestField       Field = "guest"
	ServicesField    Field = "services"
	ScheduleField    Field = "schedule"
)

const envPrefix = "env."

// EnvField returns the field of one environment variable.
func EnvField(name string) Field { return Field(envPrefix + name) }

// Variable returns the name of the environment variable, if the field is one.
func (f Field) Variable() (name string, ok bool) { return strings.CutPrefix(string(f), envPrefix) }

// NeedsRestart reports whether a machine needs a new version for a change of the field.
func (f Field) NeedsRestart() bool { return !strings.HasPrefix(string(f), "metadata.") }

// Fingerprint holds a hash of each field of a config, apart from its image. Values that mean
// the same to Fly have the same hash, and that of an empty value is "".
type Fingerprint map[Field]string

// UnknownHash is the hash of a value that is not known until apply. It differs from that of every real value.
const UnknownHash = "unknown"

// Fields returns the fingerprint's fields, sorted.
func (f Fingerprint) Fields() []Field { return slices.Sorted(maps.Keys(f)) }

// Differing returns the fields of f in which another fingerprint differs, sorted.
func (f Fingerprint) Differing(other Fingerprint) []Field {
	return slices.DeleteFunc(f.Fields(), func(field Field) bool { return f[field] == other[field] })
}

// Only returns the fingerprint of just the fields that another one has.
func (f Fingerprint) Only(fields Fingerprint) Fingerprint {
	only := make(Fingerprint, len(fields))
	for field := range fields {
		only[field] = f[field]
	}
	return only
}

// Hash returns one hash for all fields.
func (f Fingerprint) Hash() string { return Hash(f) }

// Hash returns a short hash of a value's JSON.
func Hash[T any](value T) string {
	text, _ := json.Marshal(value) // The values here hold only what came from JSON.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}
