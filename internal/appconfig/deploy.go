package appconfig

import (
	"cmp"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// flyctl's defaults.
const (
	defaultStrategy       = "rolling"
	defaultMaxUnavailable = 0.33
	defaultTimeout        = 5 * time.Minute
	defaultVolumeGB       = 1
	defaultGPUVolumeGB    = 100
)

// Settings is how the file wants a deploy to go, with flyctl's defaults.
type Settings struct {
	Strategy string
	// WaitTimeout bounds each machine's way to health, and each machine check.
	WaitTimeout time.Duration
	// ReleaseTimeout is zero if the release command may take any time.
	ReleaseTimeout time.Duration
	// MaxUnavailable is a share of a group if it is below 1, and otherwise a number of members.
	MaxUnavailable float64
}

func (f *file) settings() Settings {
	settings := Settings{
		Strategy: cmp.Or(f.Deploy.Strategy, defaultStrategy), MaxUnavailable: defaultMaxUnavailable,
		WaitTimeout: cmp.Or(timeoutOf(f.Deploy.WaitTimeout), defaultTimeout), ReleaseTimeout: timeoutOf(f.Deploy.ReleaseCommandTimeout),
	}
	if f.Deploy.MaxUnavailable != nil {
		settings.MaxUnavailable = *f.Deploy.MaxUnavailable
	}
	return settings
}

// timeoutOf returns the default for a timeout that is absent, or that no deploy could meet.
func timeoutOf(value *duration) time.Duration {
	if value == nil || *value < 0 || isUnitless(value) {
		return defaultTimeout
	}
	return time.Duration(*value)
}

// volumeOf returns nil for a group without a mount.
func (f *file) volumeOf(group string, config fly.Config) *fly.VolumeRequest {
	mounts := tablesFor(f, group, f.Mounts)
	if len(mounts) == 0 {
		return nil
	}
	size, _ := gigabytes(mounts[0].InitialSize) // validate has checked it.
	if size == 0 && config.Guest().GPUKind != "" {
		size = defaultGPUVolumeGB
	}
	return &fly.VolumeRequest{
		Name: mounts[0].Source, SizeGB: cmp.Or(size, defaultVolumeGB), Encrypted: new(true),
		VolumeBackups: fly.VolumeBackups{SnapshotRetention: mounts[0].SnapshotRetention, AutoBackupEnabled: mounts[0].ScheduledSnapshots},
	}
}

// machineChecksOf returns the configs of the checks of a group's services, and of the top-level ones.
func (l *loader) machineChecksOf(group string) (configs []fly.Config) {
	var checks []machineCheck
	for _, entry := range tablesFor(&l.file, group, l.allServices()) {
		checks = append(checks, entry.MachineChecks...)
	}
	for _, check := range slices.Concat(checks, l.MachineChecks) {
		stop := stopConfig{Signal: check.KillSignal, Timeout: check.KillTimeout}
		config := fly.Config{}
		if check.Image != "" {
			config.SetImage(check.Image)
		} else {
			stop = stopConfig{Signal: cmp.Or(stop.Signal, l.KillSignal), Timeout: cmp.Or(stop.Timeout, l.KillTimeout)}
		}
		if len(l.Experimental.Entrypoint) > 0 {
			check.Entrypoint = l.Experimental.Entrypoint
		}
		overwrite(config, commands{Cmd: check.Command, Entrypoint: check.Entrypoint, SwapSizeMB: l.SwapSizeMB}, "init")
		overwrite(config, sections{StopConfig: &stop, Restart: &restartPolicy{Policy: "no"}})
		config.SetSize(defaultSize)
		if l.HostDedicationID != "" {
			config.JSON().Set(l.HostDedicationID, "guest", "host_dedication_id")
		}
		config.SkipDNSRegistration()
		config.SetEnv("FLY_TEST_COMMAND", "1")
		l.setGroup(config, fly.MachineCheckGroup)
		configs = append(configs, config)
	}
	return configs
}

// ReleaseConfig returns the config of the machine that runs the release command. largest
// is the size of the default group's machine with the most memory, or zero if it has none.
func (a App) ReleaseConfig(image string, largest fly.Guest) fly.Config {
	config := a.ReleaseCommand.Clone()
	config.SetImage(image)
	// Fly may forget a machine that has destroyed itself, and its exit code with it.
	delete(config, "auto_destroy")
	if config["guest"] == nil {
		config.JSON().Set(toObject(cmp.Or(largest, fly.Guest{CPUKind: "shared", CPUs: 2, MemoryMB: 512, HostDedicationID: a.hostDedicationID})), "guest")
	}
	return config
}

// FirstCount returns how many members flyctl gives a new group. With ha, one that CanHaveStandby gets a standby too.
func (g Group) FirstCount(ha bool) int {
	if ha && g.Volume == nil && g.Config.HasServices() {
		return 2
	}
	return 1
}

// CanHaveStandby reports whether the group has neither a service nor a mount.
func (g Group) CanHaveStandby() bool { return g.Volume == nil && !g.Config.HasServices() }
