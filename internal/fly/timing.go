package fly

import (
	"context"
	"time"
)

// Timing holds every duration that users cannot set, so that tests can shorten them.
type Timing struct {
	// RetryMin and RetryMax bound the backoff between two tries of a call.
	RetryMin, RetryMax time.Duration
	// RateLimitGap is the time between calls of one kind after Fly has answered one with 429.
	RateLimitGap time.Duration
	// Poll is the time between two reads of something that has no long poll.
	Poll time.Duration
	// RefusalBackoffMax is the longest pause between two tries inside a retry window.
	RefusalBackoffMax time.Duration
	// LongPoll is how long Fly may hold a wait open. Fly accepts 1 to 60 whole seconds.
	LongPoll time.Duration
	// LeaseTTL is how long a lease outlives a run that was killed, in whole seconds.
	LeaseTTL time.Duration
	// Drain is how long Fly's proxy gets to notice a cordon or an uncordon.
	Drain time.Duration
	// CertificateCheckMin and CertificateCheckMax bound the time between two DNS checks of a certificate.
	CertificateCheckMin, CertificateCheckMax time.Duration
	// BuildHealth is the time between two reports to Fly's builder that a build goes on.
	BuildHealth time.Duration
	// OptionalLookup is the timeout of a lookup that the caller can do without.
	OptionalLookup time.Duration
	// ListCacheTTL is how long the result of a list call is used to refresh the objects in it.
	ListCacheTTL time.Duration

	Lag     Lag
	Windows Windows
}

// Lag holds how long a write may take to become visible to reads.
type Lag struct {
	// Write is how long a write whose reply was lost may take to appear in a read of the object.
	Write time.Duration
	// List is how long a create whose reply was lost may take to appear in a list.
	List time.Duration
	// AppRoutes is how long a route inside a new app may answer 404.
	AppRoutes time.Duration
	// Volume is how long a new volume may be missing from its app's list.
	Volume time.Duration
}

// Windows holds the retry windows: how long the provider waits for each temporary condition to end.
type Windows struct {
	// NewApp is for the 404 or 401 with which Fly may answer a read of a new app.
	NewApp time.Duration
	// NewMachine is for the 404 with which Fly may answer a read of a new machine.
	NewMachine time.Duration
	// HiddenObject is for an object that cannot be read yet, although Fly says that its name is taken.
	HiddenObject time.Duration
	// Outage is for an outage during the search for the result of a lost write.
	Outage time.Duration
	// Busy is for an object that refuses a call because it is still doing something else.
	Busy time.Duration
	// NewImage is for an image that was pushed a moment ago, which Fly cannot find yet.
	NewImage time.Duration
	// NewRepository is for a new app, which Fly's registry may not know for some minutes.
	NewRepository time.Duration
	// Builder is for Fly to start a builder.
	Builder time.Duration
	// FullHost is for a host that has no room.
	FullHost time.Duration
	// MountedVolume is for a volume whose machine may be destroyed by the same apply.
	MountedVolume time.Duration
	// DetachingVolume is for a volume that stays attached after its machine was destroyed.
	DetachingVolume time.Duration
	// Stop is how long a machine gets to stop before a destroy, beyond its own stop timeout.
	Stop time.Duration
	// StaleChecks is for check results that may be those of the previous version.
	StaleChecks time.Duration
	// Prepare is for a new version of a fleet's member to boot, which includes the pull of its image.
	Prepare time.Duration
	// DownSibling is for a machine of a rollout that is down, and whose own update may be about to begin.
	DownSibling time.Duration
	// Cleanup is for the removal of a temporary machine.
	Cleanup time.Duration
	// ReleaseRecord is for creating a release record, or for setting its final status. A deploy can do without either.
	ReleaseRecord time.Duration
	// Logs is for the last lines of a machine that has failed, which arrive late.
	Logs time.Duration
}

// DefaultTiming returns the durations that suit the real Fly.io.
func DefaultTiming() Timing {
	return Timing{
		RetryMin:            250 * time.Millisecond,
		RetryMax:            8 * time.Second,
		RateLimitGap:        time.Second,
		Poll:                500 * time.Millisecond,
		RefusalBackoffMax:   2 * time.Second,
		LongPoll:            30 * time.Second,
		LeaseTTL:            15 * time.Second,
		Drain:               10 * time.Second,
		CertificateCheckMin: 2 * time.Second,
		CertificateCheckMax: time.Minute,
		BuildHealth:         5 * time.Second,
		OptionalLookup:      5 * time.Second,
		ListCacheTTL:        time.Minute,
		Lag: Lag{
			Write:     3 * time.Second,
			List:      9 * time.Second,
			AppRoutes: 5 * time.Second,
			Volume:    3 * time.Second,
		},
		Windows: Windows{
			NewApp:          time.Minute,
			NewMachine:      30 * time.Second,
			HiddenObject:    30 * time.Second,
			Outage:          30 * time.Second,
			Busy:            30 * time.Second,
			NewImage:        time.Minute,
			NewRepository:   10 * time.Minute,
			Builder:         5 * time.Minute,
			FullHost:        15 * time.Second,
			MountedVolume:   30 * time.Second,
			DetachingVolume: 2 * time.Minute,
			Stop:            time.Minute,
			StaleChecks:     30 * time.Second,
			Prepare:         15 * time.Minute,
			DownSibling:     30 * time.Second,
			Cleanup:         30 * time.Second,
			ReleaseRecord:   20 * time.Second,
			Logs:            3 * time.Second,
		},
	}
}

// Sleep pauses for d. It returns the context's error if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return ctx.Err()
	}
}
