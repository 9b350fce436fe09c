package emulator

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
)

// ZonesPerRegion is how many volumes that require a unique zone can share a name
// in one region of one app.
const ZonesPerRegion = 32

type volumeRequest struct {
	backupSettings
	Name              string `json:"name"`
	Region            string `json:"region"`
	SizeGB            *int   `json:"size_gb"`
	Encrypted         *bool  `json:"encrypted"`
	FSType            string `json:"fstype"`
	RequireUniqueZone *bool  `json:"require_unique_zone"`
	UniqueZoneAppWide bool   `json:"unique_zone_app_wide"`
	SnapshotID        string `json:"snapshot_id"`
	SourceVolumeID    string `json:"source_volume_id"`
	Compute           *guest `json:"compute"`
}

func (r volumeRequest) validate() error {
	switch {
	case !madeOf(r.Name, lowercase+digits+"_") || len(r.Name) > 30:
		return newAPIError(http.StatusBadRequest,
			"name only allows lowercase alphanumeric characters and underscores with at most 30 characters")
	case r.FSType != "" && r.FSType != "ext4" && r.FSType != "raw":
		return invalid("fstype must be ext4 or raw")
	case r.SnapshotID != "" && r.SourceVolumeID != "":
		return invalid("snapshot_id and source_volume_id cannot be used together")
	}
	return cmp.Or(r.Compute.validate(), r.Compute.refuseGPU())
}

// volumeOrigin is what a new volume is filled from, if anything.
type volumeOrigin struct {
	sizeGB int
	region string
	data   string
	states []string
}

func (s *Server) originOf(a *app, r volumeRequest) (volumeOrigin, error) {
	if r.SnapshotID == "" && r.SourceVolumeID == "" {
		return volumeOrigin{states: []string{volumeCreating, volumeCreated}}, nil
	}
	for _, sibling := range s.appsOf(a.org) {
		for _, v := range sibling.volumes {
			if v.id == r.SourceVolumeID && v.live() {
				return volumeOrigin{v.sizeGB, v.region, v.data, []string{volumeExporting, volumeHydrating, volumeCreated}}, nil
			}
			snapshot := find(v.snapshots, func(each *Snapshot) bool { return each.ID == r.SnapshotID })
			if snapshot != nil && snapshot.Status != snapshotCreated {
				return volumeOrigin{}, failedPrecondition("snapshot %s is not finished", snapshot.ID)
			}
			if snapshot != nil {
				return volumeOrigin{sizeGB: snapshot.VolumeSizeGB, data: snapshot.Data, states: []string{volumeRestoring, volumeCreated}}, nil
			}
		}
	}
	return volumeOrigin{}, notFound(either(r.SnapshotID == "", "snapshot", "source volume"))
}

func (s *Server) createVolume(c *call) (reply, error) {
	r, err := decodeBody[volumeRequest](c)
	if err != nil {
		return reply{}, err
	}
	if err := r.validate(); err != nil {
		return reply{}, err
	}
	origin, err := s.originOf(c.app, r)
	if err != nil {
		return reply{}, err
	}
	v := &volume{
		name:       r.Name,
		region:     cmp.Or(r.Region, origin.region),
		sizeGB:     valueOr(r.SizeGB, cmp.Or(origin.sizeGB, defaultVolumeGB)),
		encrypted:  valueOr(r.Encrypted, true),
		fstype:     cmp.Or(r.FSType, "ext4"),
		retention:  defaultRetention,
		autoBackup: true,
		origin:     cmp.Or(r.SnapshotID, r.SourceVolumeID),
		data:       origin.data,
		blank:      r.SnapshotID == "" && r.SourceVolumeID == "",
	}
	_, badRegion := usableRegion(v.region)
	if err := cmp.Or(badRegion, s.checkVolumeSize(v.sizeGB, max(origin.sizeGB, 1)), r.applyTo(v)); err != nil {
		return reply{}, err
	}
	if v.zone = c.app.freeZone(v.region, r); v.zone == "" || s.fullRegions[v.region] {
		return reply{}, noCapacity(v.region)
	}
	s.addVolume(c.app, v)
	if s.volumesForFullHosts > 0 {
		s.volumesForFullHosts--
		v.host.full = true
	}
	s.stepThroughStates(v, origin.states...)
	return jsonReply(http.StatusOK, v.writeReply()), nil
}

// freeZone returns a zone that suits the request, or "" if there is none left.
func (a *app) freeZone(region string, r volumeRequest) string {
	conflicting := filter(a.volumes, func(v *volume) bool {
		return valueOr(r.RequireUniqueZone, true) && v.live() && v.region == region && (v.name == r.Name || r.UniqueZoneAppWide)
	})
	for i := range ZonesPerRegion {
		zone := hashOf(region, strconv.Itoa(i))[:4]
		if !slices.ContainsFunc(conflicting, func(v *volume) bool { return v.zone == zone }) {
			return zone
		}
	}
	return ""
}
