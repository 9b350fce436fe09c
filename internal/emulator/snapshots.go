package emulator

import (
	"net/http"
	"time"
)

const snapshotCreated = "created"

// Snapshot is a backup of a volume.
type Snapshot struct {
	ID, VolumeID string
	// Status is "running", then "created".
	Status        string
	VolumeSizeGB  int
	RetentionDays int
	CreatedAt     time.Time
	// Data is what the [Volume] held.
	Data string
}

type snapshotJSON struct {
	ID            string `json:"id"`
	Size          int64  `json:"size"`
	VolumeSize    int64  `json:"volume_size"`
	Digest        string `json:"digest"`
	CreatedAt     string `json:"created_at"`
	Status        string `json:"status"`
	RetentionDays int    `json:"retention_days"`
}

func (n *Snapshot) toJSON() snapshotJSON {
	bytes := int64(n.VolumeSizeGB) << 30
	return snapshotJSON{n.ID, bytes / 32, bytes, hashOf(n.ID), formatSeconds(n.CreatedAt), n.Status, n.RetentionDays}
}

func (s *Server) listSnapshots(c *call) (reply, error) {
	return jsonReply(http.StatusOK, convert(c.volume.snapshots, (*Snapshot).toJSON)), nil
}

func (s *Server) createSnapshot(c *call) (reply, error) {
	v := c.volume
	if v.blank {
		return reply{}, newAPIError(http.StatusBadRequest, "unable to perform backup against uninitialized volume")
	}
	if running := find(v.snapshots, func(n *Snapshot) bool { return n.Status != snapshotCreated }); running != nil {
		return reply{}, failedPrecondition("snapshot is already scheduled at %s", formatSeconds(running.CreatedAt))
	}
	snapshot := &Snapshot{newID("vs_"), v.id, "running", v.sizeGB, v.retention, s.now, v.data}
	v.snapshots = append(v.snapshots, snapshot)
	s.after(s.delay(1), func() { snapshot.Status = snapshotCreated })

	type backup struct {
		GraphID  string `json:"graph_id"`
		VolumeID string `json:"volume_id"`
	}
	return jsonReply(http.StatusOK, map[string]map[string]backup{"Msg": {"backup": {snapshot.ID, v.id}}}), nil
}
