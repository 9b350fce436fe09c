package plan

import (
	"math"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Later is a value that may not be known until apply.
type Later[T any] struct {
	// Value is zero if IsUnknown is set.
	Value     T
	IsUnknown bool
}

// Known returns a value that is known.
func Known[T any](value T) Later[T] { return Later[T]{Value: value} }

// Unknown returns a value that is not known yet.
func Unknown[T any]() Later[T] { return Later[T]{IsUnknown: true} }

// UnknownRegion stands for a region that is not known until apply, in a step and in a group's counts.
const UnknownRegion = ""

// Strategy is how a group's running machines get a new config.
type Strategy string

// The strategies.
const (
	Rolling   Strategy = "rolling"
	Canary    Strategy = "canary"
	BlueGreen Strategy = "bluegreen"
	Immediate Strategy = "immediate"
)

// Spec is what a fleet should be, and how to get it there.
type Spec struct {
	// Groups holds the process groups. The members of any other group are removed.
	Groups []Group
	// DefaultGroup is that of the machines that name none.
	DefaultGroup string
	// Image is empty if each machine keeps the image that it has.
	Image Later[string]
	// PrimaryRegion is where the release command runs and a new group's first machines go. If it is
	// empty, that is the region with the most members, or else NearestRegion, which only an apply looks up.
	PrimaryRegion Later[string]
	NearestRegion string
	Strategy      Strategy
	// FirstGoesAlone keeps a group's other members up until one has been updated, whatever its MaxUnavailable is.
	FirstGoesAlone bool
	Release        Release
	// SecretsVersion is min_secrets_version, or zero. If HasNewSecrets is set, each member must get a version with it.
	SecretsVersion Later[int64]
	HasNewSecrets  bool
	// Definition is a hash of the file, as Fly's record of a release stores it.
	Definition string
	// KeepsApplied is set if Groups describes the machines as they run, and not the configuration, whose changes are ignored.
	KeepsApplied bool
}

// Release is a command that runs once, before any member changes.
type Release struct {
	// Command is a hash of the command, or of none.
	Command    string
	HasCommand bool
	IsSkipped  bool
	// OnlyForNewImage is set if a new config or command is no reason to run it.
	OnlyForNewImage bool
}

// Group is what one process group should be.
type Group struct {
	Name string
	// Fields is what the configuration enforces, and Cleared holds what it has ceased to.
	Fields  fly.Fingerprint
	Cleared []fly.Field
	// NeedsNoNote holds the fields that a revert would write or clear by itself, even though no apply has enforced them.
	NeedsNoNote []fly.Field
	// Counts holds the number of members in each region, standbys aside. It is nil if they are left alone.
	Counts Later[map[string]int]
	// FirstCount is how many members a new group gets whose counts are left alone.
	FirstCount int
	// WantsStandby gives a new group a standby, and a group that loses its standby another.
	WantsStandby bool
	// IsScheduled is set if Fields has a schedule. The members then get a new config without a run.
	IsScheduled bool
	// MaxUnavailable is how many members may be down at once. Below 1, it is a share of those that can serve.
	MaxUnavailable float64
	// Services and HostDedicationID are nil if the configuration leaves them alone.
	Services         *Services
	HostDedicationID *Later[string]
	// ManagesMounts is false if each member keeps whatever volume it has. Otherwise it has one if Mount is set.
	ManagesMounts bool
	Mount         *Mount
}

// Services is what the planner needs to know of a config's services.
type Services struct {
	Exist bool
	// Wake is set if Fly's proxy starts the machine for a request.
	Wake bool
}

// Mount is what a group's volumes should be.
type Mount struct {
	// Request is that for a new volume, without a region.
	Request fly.VolumeRequest
	// IDs names the volumes of the first slots.
	IDs Later[[]string]
	// MinSizeGB is the size to which smaller volumes are extended, or zero.
	MinSizeGB int64
}

// limit returns how many members may be down at once, given how many can serve.
func (g Group) limit(able int) int {
	if g.MaxUnavailable < 1 {
		return max(1, int(math.Ceil(g.MaxUnavailable*float64(able))))
	}
	return int(min(g.MaxUnavailable, math.MaxInt32))
}
