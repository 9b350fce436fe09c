package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// slot is one body of data that the store has had in service. It stays the same when Fly moves its volume.
type slot struct {
	data string
	// source and home are the volume's name, and the region in which the user put it.
	source, home string
	// isRecorded is set if the state should know it, and volumeID is the ID under which it does.
	isRecorded bool
	volumeID   string
}

// slots is the store's data, oldest first.
type slots struct {
	list []slot
	// isShuffled is set if more than one order is right, until the next success.
	isShuffled bool
	// hasGap is set from when somebody else destroys a member until a success leaves no free slot before a mounted one.
	hasGap bool
}

func (s *slots) has(data string) bool {
	return slices.ContainsFunc(s.list, func(each slot) bool { return each.data == data })
}

func (s *slots) noteChange(c change) {
	s.hasGap = s.hasGap || c.destroys() && c.by == nil && c.now.Data != ""
	if !c.creates() || c.now.Data == "" {
		return
	}
	// Somebody else may mount the volumes in any order.
	s.isShuffled = s.isShuffled || c.by == nil
	if !s.has(c.now.Data) {
		s.list = append(s.list, slot{data: c.now.Data, home: c.now.Region})
	}
}

// loseRecord is for when the state forgets the slots. Those in service then come first.
func (s *slots) loseRecord(f fleet) {
	for i := range s.list {
		s.list[i].isRecorded = false
	}
	s.isShuffled = s.isShuffled || len(f.mountedData()) > 0
}

func (f fleet) mountedData() (data []string) {
	for _, m := range f {
		if m.exists() && m.Data != "" {
			data = append(data, m.Data)
		}
	}
	return data
}

func (v view) volumeWith(data string) (emulator.Volume, bool) {
	for _, volume := range v.volumes {
		if volume.Data == data {
			return volume, true
		}
	}
	return emulator.Volume{}, false
}

func (r *run) store() group {
	if !hasStore(r.world.Shape) {
		return group{}
	}
	g := *r.config.group(r.world.Shape.Store)
	if g.Name == "" {
		return group{}
	}
	return g
}

// dropLost forgets the data that the user has deleted while it was not in service, or not on record.
func (s *slots) dropLost(r *run) {
	inService := r.dataInService()
	s.list = slices.DeleteFunc(s.list, func(each slot) bool {
		_, exists := r.before.volumeWith(each.data)
		return !exists && !slices.Contains(inService, each.data)
	})
	s.noteSources(r.before)
}

func (s *slots) noteSources(now view) {
	for i := range s.list {
		if volume, exists := now.volumeWith(s.list[i].data); exists {
			s.list[i].source = volume.Name
		}
	}
}

func (s *slots) noteRun(r *run) {
	w := r.world
	if !hasStore(w.Shape) {
		return
	}
	s.noteSources(r.after)
	if r.tearsDown() && r.ending() != refused {
		s.loseRecord(nil)
	}
	if r.err != nil || r.step.Command == destroy {
		// Two volumes that one run made may have been mounted in either order.
		s.isShuffled = s.isShuffled || r.did(func(c change) bool { return c.creates() && c.now.Data != "" })
		return
	}
	if r.store().Mount.Source == "" {
		s.loseRecord(nil)
		return
	}
	s.takeOrder(r)
}

// takeOrder follows volume_ids, which the rule about data has just checked.
func (s *slots) takeOrder(r *run) {
	var ordered []slot
	for _, data := range r.shownData() {
		volume, exists := r.after.volumeWith(data)
		if i := slices.IndexFunc(s.list, func(each slot) bool { return each.data == data }); i >= 0 {
			each := s.list[i]
			each.isRecorded, each.volumeID = true, volume.ID
			if exists && len(r.store().Mount.IDs) > 0 && r.store().Regions[volume.Region] > 0 {
				each.home = volume.Region
			}
			ordered = append(ordered, each)
			s.list = slices.Delete(s.list, i, i+1)
		}
	}
	// What volume_ids no longer lists is a volume like any other.
	s.list, s.isShuffled = ordered, false
	mounted := r.after.fleet.mountedData()
	firstFree := slices.IndexFunc(ordered, func(each slot) bool { return !slices.Contains(mounted, each.data) })
	s.hasGap = s.hasGap && firstFree >= 0 && slices.ContainsFunc(ordered[firstFree:], func(each slot) bool {
		return slices.Contains(mounted, each.data)
	})
}

// shownIDs returns the store's volume_ids.
func (r *run) shownIDs() (ids []string) {
	for {
		id := r.world.workspace.Attr(r.world.Shape.address(), fmt.Sprintf("volume_ids.%s.%d", r.store().Name, len(ids)))
		if id == "" {
			return ids
		}
		ids = append(ids, id)
	}
}

func (r *run) shownData() []string { return r.world.dataIn(r.shownIDs()) }

func (w *world) dataIn(ids []string) (data []string) {
	for _, id := range ids {
		data = append(data, w.dataOf[id])
	}
	return data
}

// chooseVolumes names some of the volumes that exist, and scales the store to them. Or it drops the names.
func (w *world) chooseVolumes(c *config, choice int) {
	g := c.group(w.Shape.Store)
	volumes := w.volumesOf(*g)
	if len(volumes) == 0 || len(g.Mount.IDs) > 0 && choice%3 == 0 {
		g.Mount.IDs = nil
		return
	}
	if choice/3%2 == 0 {
		slices.Reverse(volumes)
	}
	g.moveOnto(volumes[:min(len(volumes), max(1, g.Regions.total()+choice/6%2))])
}

func (w *world) volumesOf(g group) []emulator.Volume {
	return slices.DeleteFunc(w.fly.Volumes(app), func(v emulator.Volume) bool { return v.Name != g.Mount.Source || v.Data == "" })
}

func (g *group) moveOnto(volumes []emulator.Volume) {
	g.Mount.IDs, g.Regions, g.IsUnscaled = nil, counts{"ams": 0}, false
	for _, v := range volumes {
		g.Mount.IDs = append(g.Mount.IDs, v.ID)
		g.Regions[v.Region]++
	}
}

// settleDoubts does what a user does after a refusal about data: goes back to the configuration that
// worked, and names the volumes that are to be in service.
func (w *world) settleDoubts() {
	if !hasStore(w.Shape) {
		return
	}
	w.logf("the user names the volumes")
	w.observe()
	g := w.draft.group(w.Shape.Store)
	g.Mount.SizeGB = 0
	volumes := w.fly.Volumes(app)
	mounted := slices.DeleteFunc(slices.Clone(volumes), func(v emulator.Volume) bool { return v.AttachedMachineID == "" })
	if len(mounted) > 0 {
		g.Name, g.Mount.Source = w.fleet.get(mounted[0].AttachedMachineID).group, mounted[0].Name
		g.Mount.InitialGB = cmp.Or(g.Mount.InitialGB, 1)
		g.moveOnto(slices.DeleteFunc(mounted, func(v emulator.Volume) bool { return v.Name != g.Mount.Source }))
		return
	}
	if len(w.volumesOf(*g)) == 0 {
		// All the data is gone, or has another name. The user makes a volume to start again on.
		g.Mount = mount{Source: cmp.Or(g.Mount.Source, "data"), InitialGB: 1}
		w.restore(emulator.Volume{Name: g.Mount.Source, Region: "ams"}, 0)
	}
	g.moveOnto(w.volumesOf(*g)[:1])
}

// dataPlan is what a run is expected to do about the store's data.
type dataPlan struct {
	// needed is the data that must be in service afterwards, and spare the data that new slots may take.
	needed, spare []string
	// newSlots is how many machines have no slot yet.
	newSlots int
	// doubt is a reason for which the run may be refused.
	doubt string
	// isOpen is set if more than one outcome is right.
	isOpen bool
}

// planData works out what the run is expected to do, from the slots and from the volumes as it found them.
func (r *run) planData() (p dataPlan) {
	g := r.store()
	if g.Mount.Source == "" {
		if r.isStoreRenamed() {
			p.doubt = "a rename would leave data behind"
		}
		return p
	}
	wanted, isKnown := r.wantedCounts(g)
	p.isOpen = !isKnown || r.world.model.slots.isShuffled || g.IsUnscaled
	if len(g.Mount.IDs) > 0 {
		r.planNamedData(&p, wanted)
		return p
	}
	if !isKnown {
		wanted = counts{r.config.PrimaryRegion: 1}
	}
	for _, region := range slices.Sorted(maps.Keys(wanted)) {
		r.planRegion(&p, region, wanted[region])
	}
	inService := r.dataInService()
	leavesData := slices.ContainsFunc(inService, func(data string) bool { return !slices.Contains(p.needed, data) })
	takesIdleData := slices.ContainsFunc(p.needed, func(data string) bool { return !slices.Contains(inService, data) })
	if leavesData && r.world.model.slots.hasGap {
		// Somebody who removes a machine and lowers the count to match does not expect another to go.
		p.isOpen = true
	}
	wasTornDown := r.startsAfresh() || slices.ContainsFunc(r.world.model.unfinished, (*run).tearsDown)
	switch {
	case r.isStoreRenamed():
		p.doubt = "a rename would leave data behind"
	case leavesData && (p.newSlots > 0 || takesIdleData):
		p.doubt = "another volume would take the place of data"
	case wasTornDown && len(p.needed) == 0 && p.newSlots > 0 && len(r.world.volumesOf(g)) > 0:
		p.doubt = "the group would start empty, while its data is in another region"
	}
	for _, each := range r.world.model.slots.list {
		volume, exists := r.before.volumeWith(each.data)
		switch {
		case exists && volume.Region != each.home:
			p.doubt, p.isOpen = "Fly has moved a volume to another region", true
		case exists && volume.AttachedMachineID == "" && each.isRecorded && volume.ID != each.volumeID:
			p.doubt = "Fly has moved a volume, and the machine that would show where to is gone"
		case !exists && (p.isOpen || slices.Contains(p.needed, each.data)):
			p.doubt = "a volume is lost"
		case each.source != g.Mount.Source && p.newSlots > 0:
			p.doubt = "another source would leave data behind"
		}
	}
	return p
}

// dataInService returns the data that was in service when the run began, or at the last success.
func (r *run) dataInService() []string {
	m := r.world.model
	data := r.before.fleet.mountedData()
	// Terraform gives the replacement of a tainted resource no state, so it can know only what runs.
	if m.applied == nil || r.isTainted() {
		return data
	}
	former := m.applied.group(r.world.Shape.Store)
	if former.Name == "" || former.Mount.Source == "" || former.IsUnscaled {
		return data
	}
	room := maps.Clone(former.Regions)
	order := slices.Clone(m.slots.list)
	if m.slots.hasGap {
		// The slots whose machines somebody has left alone have stayed in service.
		isFree := func(each slot) bool { return !slices.Contains(data, each.data) }
		order = slices.Concat(slices.DeleteFunc(slices.Clone(order), isFree), slices.DeleteFunc(order, func(each slot) bool { return !isFree(each) }))
	}
	for _, each := range order {
		if room[each.home]--; room[each.home] >= 0 && each.isRecorded {
			data = append(data, each.data)
		}
	}
	return data
}

func (r *run) isStoreRenamed() bool {
	m := r.world.model
	if !hasStore(r.world.Shape) || len(m.slots.list) == 0 {
		return false
	}
	name := r.config.group(r.world.Shape.Store).Name
	if m.applied != nil && m.applied.group(r.world.Shape.Store).Name != name && name != "" {
		return true
	}
	return r.before.fleet.any(func(each machine) bool {
		return each.exists() && each.Data != "" && each.group != name && r.addsGroup()
	})
}

// addsGroup reports whether the configuration has a group with no machine yet.
func (r *run) addsGroup() bool {
	return slices.ContainsFunc(r.config.groups(), func(g group) bool { return len(r.before.fleet.members(g.Name)) == 0 })
}

func (r *run) planNamedData(p *dataPlan, wanted counts) {
	g := r.store()
	room := maps.Clone(wanted)
	p.isOpen = g.IsUnscaled
	for _, id := range g.Mount.IDs {
		volume, exists := r.before.volumeWith(r.world.dataOf[id])
		switch {
		case !exists:
			p.doubt, p.isOpen = "a named volume is lost", true
		case volume.ID != id:
			p.doubt, p.isOpen = "Fly has moved a named volume", true
		case room[volume.Region] > 0:
			room[volume.Region]--
			p.needed = append(p.needed, volume.Data)
		}
	}
	if p.newSlots = room.total(); p.newSlots > 0 || g.IsUnscaled {
		p.doubt, p.isOpen = "the named volumes do not fit the counts", true
	}
	if r.isStoreRenamed() {
		p.doubt = "a rename would leave data behind"
	}
}

func (r *run) planRegion(p *dataPlan, region string, wanted int) {
	source, mounted := r.store().Mount.Source, r.before.fleet.mountedData()
	isVouchedFor := map[string]bool{}
	var taken int
	for _, each := range r.world.model.slots.list {
		isVouchedFor[each.data] = each.isRecorded && !r.startsAfresh()
		if each.home == region && cmp.Or(each.source, source) == source && taken < wanted {
			p.needed = append(p.needed, each.data)
			taken++
		}
	}
	p.newSlots += wanted - taken

	var strangers, vouched int
	for _, v := range r.before.volumes {
		switch {
		case v.Name != source || v.Region != region:
		case isVouchedFor[v.Data] || slices.Contains(mounted, v.Data) && !r.startsAfresh():
			vouched++
		default:
			strangers++
			if !r.world.model.slots.has(v.Data) && taken < wanted {
				p.spare = append(p.spare, v.Data)
			}
		}
	}
	if vouched < wanted && strangers > 1 {
		p.doubt = "there are several free volumes with no record"
	}
}

// growsVolumeOf reports whether the run is to extend a machine's volume, which takes a restart.
func (r *run) growsVolumeOf(m machine) bool {
	volume, exists := r.before.volumeWith(m.Data)
	wasGrown := slices.ContainsFunc(r.world.model.unfinished, func(former *run) bool { return former.store().Mount.SizeGB > 0 })
	return m.Data != "" && exists && (volume.SizeGB < r.store().Mount.SizeGB || wasGrown)
}
