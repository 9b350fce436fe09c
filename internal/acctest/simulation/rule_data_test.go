package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// checkVolumesSurvive checks that no run, however it ends, deletes data, shrinks a volume or starts afresh in the place of data.
func checkVolumesSurvive(r *run) error {
	held := r.after.fleet.where(func(m machine) bool { return m.Data != "" && m.createdBy == r })
	for _, m := range held {
		if _, exists := r.after.volumeWith(m.Data); !exists {
			return fmt.Errorf("the volume that %s had mounted is gone", m)
		}
	}
	for _, v := range r.before.volumes {
		if _, exists := r.after.volumeWith(v.Data); !exists && v.Data != "" {
			return fmt.Errorf("the volume %s is gone", v.ID)
		}
	}
	if !hasStore(r.world.Shape) || r.isDisturbed.Load() {
		return nil
	}
	p := r.planData()
	if r.tearsDown() || p.isOpen {
		return nil
	}
	for _, m := range r.before.fleet {
		isNeeded := m.exists() && slices.Contains(p.needed, m.Data) && m.group == r.store().Name
		if isNeeded && !r.after.fleet.get(m.MachineID).exists() && !r.after.fleet.get(m.MachineID).Cordoned {
			return fmt.Errorf("it destroyed %s, whose data is to stay in service", m)
		}
	}
	return nil
}

// newVolumes returns the volumes that the run has made.
func (r *run) newVolumes() []emulator.Volume {
	return slices.DeleteFunc(slices.Clone(r.after.volumes), func(v emulator.Volume) bool {
		return slices.ContainsFunc(r.before.volumes, func(former emulator.Volume) bool {
			return former.ID == v.ID || v.Data != "" && former.Data == v.Data
		})
	})
}

// checkData checks which data is in service.
func checkData(r *run) error {
	g := r.store()
	if g.Mount.Source == "" {
		if made := r.newVolumes(); len(made) > 0 {
			return fmt.Errorf("it made the volume %s", made[0].ID)
		}
		return r.checkRolloutKeepsData()
	}
	if r.isStale && (r.isTainted() || len(r.result.Actions) == 0 || !r.did(change.creates)) {
		return nil
	}
	p, mounted := r.planData(), r.after.fleet.mountedData()
	var fresh, adopted []string
	for _, data := range mounted {
		_, existed := r.before.volumeWith(data)
		switch {
		case !existed:
			fresh = append(fresh, data)
		case !slices.Contains(p.needed, data):
			adopted = append(adopted, data)
		}
	}
	for _, data := range r.dataInService() {
		if !slices.Contains(mounted, data) && len(fresh) > 0 && len(g.Mount.IDs) == 0 {
			return fmt.Errorf("it took %s out of service, and started an empty volume", data)
		}
	}
	for _, v := range r.newVolumes() {
		if v.AttachedMachineID == "" && !r.troubles.hasBadHost && r.step.FaultRate == 0 {
			return fmt.Errorf("it made the volume %s, and does not use it", v.ID)
		}
	}
	if err := r.checkShownVolumes(mounted); err != nil {
		return err
	}
	if p.isOpen {
		return nil
	}
	for _, data := range p.needed {
		if !slices.Contains(mounted, data) {
			return fmt.Errorf("%s is not in service, and %v are", data, mounted)
		}
	}
	unused := slices.DeleteFunc(slices.Clone(p.spare), func(data string) bool { return data == "" || slices.Contains(mounted, data) })
	for _, data := range unused {
		left, _ := r.before.volumeWith(data)
		isBeside := func(other string) bool {
			volume, _ := r.after.volumeWith(other)
			return volume.Region == left.Region
		}
		if slices.ContainsFunc(adopted, isBeside) {
			return fmt.Errorf("it guessed that %v is wanted, and %s is not", adopted, data)
		}
	}
	return nil
}

func (r *run) checkRolloutKeepsData() error {
	if had, has := r.before.fleet.mountedData(), r.after.fleet.mountedData(); !ofFleet(r) && len(had) > 0 && !slices.Equal(had, has) {
		return fmt.Errorf("the data was %v, and is %v", had, has)
	}
	return nil
}

// checkShownVolumes checks volume_ids, which must list every slot in order.
func (r *run) checkShownVolumes(mounted []string) error {
	shown, m := r.shownData(), r.world.model
	for _, data := range mounted {
		if !slices.Contains(shown, data) {
			return fmt.Errorf("volume_ids has %v, and lacks %s", shown, data)
		}
	}
	if ids := r.store().Mount.IDs; len(ids) > 0 || r.startsAfresh() || r.isStoreRenamed() {
		return nil
	}
	var recorded []string
	for _, each := range m.slots.list {
		_, exists := r.after.volumeWith(each.data)
		if each.isRecorded && exists && each.source == r.store().Mount.Source {
			recorded = append(recorded, each.data)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(shown), func(data string) bool { return !slices.Contains(recorded, data) })
	if len(kept) != len(recorded) || !m.slots.isShuffled && !m.slots.hasGap && !slices.Equal(kept, recorded) {
		return fmt.Errorf("volume_ids has %v, and had %v", shown, recorded)
	}
	return nil
}

// checkVolumeSettings checks the sizes and the backups of the volumes in service.
func checkVolumeSettings(r *run) error {
	const flysRetention = 5
	g := r.store()
	if g.Mount.Source == "" {
		return nil
	}
	var largest, largestOfAll int
	for _, v := range r.before.volumes {
		largestOfAll = max(largestOfAll, v.SizeGB)
		if r.before.fleet.get(v.AttachedMachineID).isMember() && !r.startsAfresh() && v.Name == g.Mount.Source {
			largest = max(largest, v.SizeGB)
		}
	}
	for _, v := range r.after.volumes {
		m := r.after.fleet.get(v.AttachedMachineID)
		if !m.isMember() || m.Unreachable {
			continue
		}
		least, most := max(g.Mount.SizeGB, cmp.Or(largest, g.Mount.InitialGB)), max(g.Mount.SizeGB, g.Mount.InitialGB, largestOfAll)
		retention := cmp.Or(g.Mount.RetentionDays, flysRetention)
		isGrown := false
		if i := slices.IndexFunc(r.before.volumes, func(former emulator.Volume) bool { return former.ID == v.ID }); i >= 0 {
			former := r.before.volumes[i]
			least = max(g.Mount.SizeGB, former.SizeGB)
			most, isGrown = least, v.SizeGB > former.SizeGB
			retention = cmp.Or(g.Mount.RetentionDays, v.SnapshotRetention)
		}
		switch {
		case v.SizeGB < least || v.SizeGB > most:
			return fmt.Errorf("%s has %d GB, and should have from %d to %d", v.ID, v.SizeGB, least, most)
		case v.SnapshotRetention != retention || !v.AutoBackupEnabled:
			return fmt.Errorf("%s keeps snapshots for %d days, and should for %d", v.ID, v.SnapshotRetention, retention)
		case isGrown && m.Healthy && m.bootedAt.Before(r.began):
			return fmt.Errorf("%s has not restarted, so it cannot use its new space", m)
		case v.Name != g.Mount.Source || !v.Encrypted:
			return fmt.Errorf("%s is named %s, or is not encrypted", v.ID, v.Name)
		}
	}
	return nil
}
