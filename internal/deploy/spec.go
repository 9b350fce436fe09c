package deploy

import (
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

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
	// Release is nil if there is no release command to run.
	Release *Release
	// PrimaryRegion is where the release command runs. The default is the region with the most members.
	PrimaryRegion string
	Strategy      Strategy
	// Reboot gives every member a new version, as new secrets need.
	Reboot            bool
	MinSecretsVersion int64
	RollBack          bool
	// HealthTimeout bounds the time from a machine's boot to its health.
	HealthTimeout time.Duration
}

// Group is what one process group should be.
type Group struct {
	Name string
	// Regions holds the number of members in each region. Standbys are not counted.
	Regions map[string]int
	// Configs holds the config that each member should have, by ID. A member whose host is unreachable has none.
	Configs map[string]fly.Config
	// Base is the config of a new machine when there is no member to copy.
	Base fly.Config
	// Changed tells whether the wanted config has changed, for members whose own cannot be read.
	Changed bool
	// MaxUnavailable is how many members may be down at once. It is at least 1.
	MaxUnavailable int
	// Volume is the volume to create for a new member that finds no free one. Its name is that of
	// the mount in the group's configs, and its region is the member's. It is nil if they have no mount.
	Volume *fly.VolumeRequest
	// Standby gives a group that has no machines yet, or is new, a standby for its first member.
	Standby bool
	// Standbys holds the IDs of the standbys, since an unreachable host hides that its machine is one. Such a standby is replaced.
	Standbys map[string]bool
	// IsNew is set if no deploy of the group has finished.
	IsNew bool
	// FirstGoesAlone keeps the other members up until one has been updated, whatever MaxUnavailable is.
	FirstGoesAlone bool
	// MachineChecks holds the configs of the commands that test each member that a rolling update boots, and the
	// canary. An image, an entrypoint or a variable that a config lacks is that of the tested machine.
	MachineChecks []fly.Config
}

// Release is a command that runs once, before any member changes.
type Release struct {
	// Config is that of the temporary machine that runs it.
	Config fly.Config
	// Timeout counts from its boot. It is zero if only the deploy's own timeout bounds it.
	Timeout time.Duration
}

// Outcome is the condition in which a deploy left the fleet.
type Outcome int

// The outcomes.
const (
	// Unchanged is a deploy that failed before it changed a member.
	Unchanged Outcome = iota
	// RolledBack is a deploy that failed, and whose changes were all undone.
	RolledBack
	// Unfinished is a failed deploy that left the fleet neither as it was nor as it should be.
	Unfinished
	// Deployed is a deploy that worked.
	Deployed
)

// Result tells what a deploy did, whether or not it failed.
type Result struct {
	Outcome Outcome
	// Members holds the fleet's members after a deploy that worked, by region and name.
	Members []fly.Machine
	// Aftermath says in words what a failed deploy has left, if there is anything to say.
	Aftermath string
	Warnings  []Warning
}

// Warning is something that the user should know of a deploy that worked.
type Warning struct{ Summary, Detail string }

// NotTried is the summary of the warning for a config that no machine has booted.
const NotTried = "The new config was not tried"
