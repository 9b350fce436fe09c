package deploy

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// Configs holds the values that a plan knows only by their hashes. It makes no decision.
type Configs interface {
	Describer
	// New returns the config of a machine that copies no other. omitted is from Describer.Omitted, or nil.
	New(group string, omitted fly.Config, image string) fly.Config
	// Write gives a config the group's value for some fields, and an image.
	Write(group string, config fly.Config, fields []fly.Field, image string)
	// ReleaseCommand returns the config of the machine that runs it. largest is that of the default group's member with the most memory, or nil.
	ReleaseCommand(image string, largest fly.Config) fly.Config
	// MachineChecks returns the configs of the commands that test a member. An image, an entrypoint or a variable that one lacks is the member's.
	MachineChecks(group string) []fly.Config
}

// edited returns a machine's config with a change, and the note that lets a revert undo that.
func (r *run) edited(group string, live fly.Machine, change plan.Change) (fly.Config, undoNote) {
	note := pendingUndoNote(live, r.Record.Generation)
	note.KeepsApplied = r.keepsApplied(group)
	config := note.undo(live.PinnedConfig(), change.Undone)
	r.writeAndRemember(group, config, change.NewlyEnforced, &note)
	r.Configs.Write(group, config, change.Fields, cmp.Or(change.Image, config.Image()))
	return config, note
}

// keepsApplied reports whether the run gives a group no other config than the last apply did. Whatever one
// of its machines then differs in is somebody else's change, even if the run does not finish.
func (r *run) keepsApplied(group string) bool {
	applied, wasApplied := r.Record.Applied.Groups[group]
	return r.Spec.KeepsApplied || wasApplied && slices.ContainsFunc(r.Spec.Groups, func(wanted plan.Group) bool {
		return wanted.Name == group && maps.Equal(wanted.Fields, applied)
	})
}

// writeAndRemember writes fields to a config, and notes their former values.
func (r *run) writeAndRemember(group string, config fly.Config, fields []fly.Field, note *undoNote) {
	for _, field := range fields {
		before := config.Clone()
		r.Configs.Write(group, config, []fly.Field{field}, config.Image())
		note.remember(field, before, config)
	}
}

// updatedConfig returns the config that an update sends.
func (r *run) updatedConfig(group string, live fly.Machine, update plan.Update) fly.Config {
	config, note := r.edited(group, live, update.Change)
	config.DeleteMetadata(machine.RestartOwedKey)
	if update.Promotes {
		config.SetStandbys()
		machine.SetReplaced(config, update.Replaces)
	} else if update.Watches != nil {
		config.SetStandbys(r.resolve(update.Watches)...)
	}
	// Even a metadata write can take a machine out of service for a moment, so the marks go only with a new version.
	if update.Restarts {
		r.markVersion(config, group)
	}
	if update.Restarts || len(update.NewlyEnforced)+len(update.Undone) > 0 {
		config.SetMetadata(machine.UndoKey, note.String())
	}
	return config
}

// createdConfig returns the config of a new member or canary, without its role.
func (r *run) createdConfig(create plan.Create, name string) fly.Config {
	var config fly.Config
	note := undoNote{Since: r.Record.Generation, KeepsApplied: r.keepsApplied(create.Group)}
	if create.Source != nil {
		config, note = r.edited(create.Group, r.seen(create.Source.ID), create.Change)
	} else {
		config = r.Configs.New(create.Group, create.Omitted, create.Image)
		if len(create.Omitted) > 0 {
			former := create.Omitted.Clone()
			former.SetImage(config.Image())
			r.writeAndRemember(create.Group, former, create.NewlyEnforced, &note)
		}
	}
	machine.ForgetHistory(config)
	machine.SetReplaced(config, create.Replaces)
	config.DeleteMetadata(fly.CanaryKey)
	config.SetStandbys(r.resolve(create.Watches)...)
	if config.SetMountVolume(create.Volume); create.Volume == "" {
		config.RemoveMount()
	}
	r.markVersion(config, create.Group)
	note.Added, note.Sizes = name, r.formerSizes(create.Group)
	config.SetMetadata(machine.UndoKey, note.String())
	return config
}

// markVersion records on a config which resource, release and secrets it comes with.
func (r *run) markVersion(config fly.Config, group string) {
	r.Fleet.mark(config, group)
	config.SetOrDeleteMetadata(machine.FleetKey, r.Record.FleetID)
	machine.RecordMinSecretsVersion(config, r.Spec.SecretsVersion.Value)
	// No member gets its config before the command has succeeded.
	config.SetOrDeleteMetadata(machine.ReleaseCommandKey, r.plan.ReleaseKey)
	if r.release == nil {
		return
	}
	// A release that Fly did not record must not pass for the former one.
	config.SetOrDeleteMetadata(fly.ReleaseIDKey, r.release.ID)
	if config.DeleteMetadata(fly.ReleaseVersionKey); r.release.ID != "" {
		config.SetMetadata(fly.ReleaseVersionKey, strconv.FormatInt(r.release.Version, 10))
	}
}

// formerSizes returns the sizes to note on a machine of one group, or of every group if none is named.
// Only a deployment can leave counts alone, and so needs them.
func (r *run) formerSizes(only ...string) map[string]plan.Size {
	sizes := map[string]plan.Size{}
	for name, size := range r.plan.FormerSizes {
		if r.Fleet.isDeployment() && (len(only) == 0 || slices.Contains(only, name)) {
			sizes[name] = size
		}
	}
	return sizes
}

// resolve returns the IDs of machines that exist by now.
func (r *run) resolve(refs []plan.Ref) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, cmp.Or(r.journal.idOf(ref), string(ref)))
	}
	return ids
}
