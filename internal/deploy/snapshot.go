package deploy

import (
	"slices"
	"strconv"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Describer reads a machine's config in the terms of one kind of resource.
type Describer interface {
	Fingerprint(live fly.Config) fly.Fingerprint
	// Omitted returns the parts of a config that the resource leaves alone.
	Omitted(live fly.Config) fly.Config
}

// Snapshot turns what was observed into what the planner takes. A machine whose host is unreachable keeps what previous knew of it.
func (f Fleet) Snapshot(observed Observed, previous plan.Snapshot, describer Describer) plan.Snapshot {
	snapshot := plan.Snapshot{Version: plan.FingerprintVersion, KnowsVolumes: observed.HasVolumes}
	former := map[string]plan.Machine{}
	for _, m := range previous.Machines {
		former[m.ID] = m
	}
	// Most machines of a group have the same config, which is described once.
	shapes := map[string]string{}
	secrets := newSecretsTracker(&snapshot, previous, observed.Secrets)
	for _, live := range observed.Machines {
		m := describeMachine(live, f.groupOf(live), observed.Time)
		if f.isDeployment() && live.Config.IsScheduled() && machine.IsJob(live.Config, true) {
			m = asScheduled(m)
		}
		was, wasSeen := former[live.ID]
		switch {
		case live.IsReachable():
			config := f.sharedPart(live.Config)
			key := fly.Hash(config) + live.ImageRef.Digest
			if shapes[key] == "" {
				shapes[key] = snapshot.AddShape(describeConfig(config, live.ImageRef.Digest, describer), f.hashEnv(config))
			}
			m.Shape = shapes[key]
			if m.Undo != nil && len(m.Undo.Fields) > 0 {
				note, _ := readUndoNote(live)
				m.Undo.Omitted = describer.Omitted(note.undo(config, m.Undo.Fields))
			}
		case wasSeen:
			m = whileUnreachable(m, was, live.HasMetadata(f.selector()))
			if shape, isKnown := previous.Shapes[was.Shape]; isKnown && previous.Version == plan.FingerprintVersion {
				m.Shape = snapshot.AddShape(shape, previous.Envs[shape.Env])
			}
		case live.Config == nil:
			m.IsStandby = f.mayBeStandby(live, observed.Machines)
		}
		if m.Secrets = secrets.secretsOf(live, was); !live.IsReachable() {
			m.Version, m.SecretsRecord = was.Version, was.SecretsRecord
		}
		snapshot.Machines = append(snapshot.Machines, m)
	}
	for _, live := range observed.Destroyed {
		snapshot.Destroyed = append(snapshot.Destroyed, describeMachine(live, f.groupOf(live), observed.Time))
	}
	snapshot.Volumes = describeVolumes(observed)
	return snapshot
}

// sharedPart returns a config without what is particular to one machine.
func (f Fleet) sharedPart(live fly.Config) fly.Config {
	config := live.Clone()
	machine.ForgetHistory(config)
	config.SetMountVolume("")
	config.SetStandbys()
	if f.isDeployment() {
		config.DeleteMetadata(fly.ReleaseIDKey)
		config.DeleteMetadata(fly.ReleaseVersionKey)
	}
	return config
}

func describeConfig(config fly.Config, digest string, describer Describer) plan.Shape {
	return plan.Shape{
		Image:         fly.RunningImage{Reference: config.Image(), Digest: digest},
		Fields:        describer.Fingerprint(config),
		Omitted:       describer.Omitted(config),
		Guest:         config.Guest(),
		PrimaryRegion: config.PrimaryRegion(),
		HasServices:   config.HasServices(),
		HasChecks:     config.CheckCount() > 0,
		HasContainers: config.HasContainers(),
	}
}

// hashEnv returns a hash of each variable.
func (f Fleet) hashEnv(config fly.Config) map[string]string {
	env := config.Env()
	if f.isDeployment() {
		delete(env, fly.ProcessGroupVariable) // The groups can then share the result.
	}
	for name, value := range env {
		env[name] = fly.Hash(value)
	}
	return env
}

func describeMachine(live fly.Machine, group string, now time.Time) plan.Machine {
	release, _ := strconv.ParseInt(live.Metadata(fly.ReleaseVersionKey), 10, 64) // A machine without one counts as the oldest.
	m := plan.Machine{
		ID: live.ID, Name: live.Name, Region: live.Region, Group: group, Version: live.InstanceID,
		Kind: kindOf(live), Status: statusOf(live, now), IsStarted: live.State == fly.StateStarted, IsCordoned: live.Cordoned,
		Wakes: live.Config.WakesOnRequest(), IsFlyctlsCanary: live.Metadata(fly.CanaryKey) != "",
		Volume: live.MountedVolumeID(), VolumeName: live.MountedVolumeName(),
		IsStandby: live.Config.IsStandby(), Watches: live.Config.Standbys(),

		AwaitsHealth:   isAwaitingHealth(live),
		OwesRestart:    live.Metadata(machine.RestartOwedKey) != "",
		Replaces:       machine.Replaced(live),
		ReleaseVersion: release,
		ReleaseKey:     live.Metadata(machine.ReleaseCommandKey),
		SecretsVersion: machine.MinSecretsVersionOf(live),
		SecretsRecord:  live.Metadata(machine.SecretsKey),
		FleetID:        live.Metadata(machine.FleetKey),
		Undo:           describeUndo(live),
	}
	if m.Kind == plan.ReleaseCommand {
		m.Command = resultOf(live)
	}
	return m
}

// whileUnreachable completes a machine with what its host hides, from when it was last seen.
func whileUnreachable(m, was plan.Machine, showsMetadata bool) plan.Machine {
	if !showsMetadata {
		was.Status, was.Shape = plan.Unreachable, ""
		return was
	}
	m.IsStandby, m.Watches, m.Wakes, m.IsScheduled = was.IsStandby, was.Watches, was.Wakes, was.IsScheduled
	if m.Undo != nil && was.Undo != nil && m.Undo.Since == was.Undo.Since {
		m.Undo.Omitted = was.Undo.Omitted
	}
	if m.Volume == "" {
		m.Volume, m.VolumeName = was.Volume, was.VolumeName
	}
	return m
}

// mayBeStandby is for a machine that has never been seen with its config. It assumes
// that a stopped one is a standby if the other machines of its group could have one.
func (f Fleet) mayBeStandby(live fly.Machine, machines []fly.Machine) bool {
	return f.isDeployment() && live.State != fly.StateStarted && slices.ContainsFunc(machines, func(other fly.Machine) bool {
		couldHaveOne := !other.Config.HasServices() && !other.Config.HasMount() && !other.Config.IsStandby() && !other.Config.IsScheduled()
		return other.IsReachable() && f.groupOf(other) == f.groupOf(live) && couldHaveOne
	})
}

// asScheduled returns a scheduled member as it is between two runs. Whether one is under way changes by the minute, and does not decide a plan.
func asScheduled(m plan.Machine) plan.Machine {
	m.IsScheduled = true
	if !m.AwaitsHealth && (m.Status == plan.Running || m.Status == plan.Down) {
		m.Status, m.IsStarted = plan.Stopped, false
	}
	return m
}

func kindOf(live fly.Machine) plan.Kind {
	if machine.OwnerOf(live) == machine.Task {
		return plan.Temporary
	}
	switch machine.RoleOf(live) {
	case machine.RoleNone, machine.RoleAwaitingHealth:
		return plan.Member
	case machine.RoleLeaving:
		return plan.Leaving
	case machine.RoleJoining:
		return plan.Joining
	case machine.RoleRelease:
		return plan.ReleaseCommand
	default:
		return plan.Temporary
	}
}

func statusOf(live fly.Machine, now time.Time) plan.Status {
	switch condition := machine.ConditionOf(live, now); {
	case !live.IsReachable():
		return plan.Unreachable
	case machine.IsAsleep(live, now):
		return plan.Asleep
	case condition == machine.Idle:
		return plan.Stopped
	case condition == machine.Down && machine.IsDead(live):
		return plan.Dead
	case condition == machine.Down:
		return plan.Down
	}
	return plan.Running
}

func resultOf(live fly.Machine) plan.CommandResult {
	switch ended, succeeded := machine.HasEnded(live); {
	case succeeded:
		return plan.CommandSucceeded
	case ended || !live.IsReachable():
		return plan.CommandFailed
	}
	return plan.CommandRunning
}

func describeVolumes(observed Observed) (volumes []plan.Volume) {
	own := byID(observed.Machines)
	for _, volume := range observed.Volumes {
		described := plan.Volume{
			ID: volume.ID, Name: volume.Name, Region: volume.Region, SizeGB: volume.SizeGB,
			Retention: volume.SnapshotRetention, BacksUp: volume.AutoBackupEnabled, IsUnreachable: !volume.IsReachable(),
		}
		if _, isOwn := own[volume.AttachedMachineID]; !isOwn {
			described.TakenBy = volume.AttachedMachineID
		}
		volumes = append(volumes, described)
	}
	return volumes
}
