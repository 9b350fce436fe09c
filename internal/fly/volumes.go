package fly

import (
	"context"
	"net/http"
	"regexp"
	"time"
)

const (
	volumesRoute = appRoute + "/volumes"
	volumeRoute  = volumesRoute + "/%s"
)

// A volume's name may also begin with vol_, but in an ID at least 12 letters and digits follow.
var volumeIDPattern = regexp.MustCompile(`^vol_[a-z0-9]{12,}$`)

// LooksLikeVolumeID reports whether text has the form of a volume's ID, as opposed to a name.
func LooksLikeVolumeID(text string) bool { return volumeIDPattern.MatchString(text) }

// VolumeState is a volume's state. Fly has more than these.
type VolumeState string

// The states in which a volume can be mounted.
const (
	VolumeCreated VolumeState = "created"
	// VolumeHydrating is a fork whose data is still being copied.
	VolumeHydrating VolumeState = "hydrating"
)

// volumeExporting is the state of a fork before it hydrates.
const volumeExporting VolumeState = "enabling_remote_export"

// MaxVolumeGB is the size of the largest volume that Fly offers.
const MaxVolumeGB = 500

// Volume is a disk on one host.
type Volume struct {
	ID                string      `json:"id"`
	Name              string      `json:"name"`
	State             VolumeState `json:"state"`
	SizeGB            int64       `json:"size_gb"`
	Region            string      `json:"region"`
	Zone              string      `json:"zone"`
	Encrypted         bool        `json:"encrypted"`
	AttachedMachineID string      `json:"attached_machine_id"`
	SnapshotRetention int64       `json:"snapshot_retention"`
	AutoBackupEnabled bool        `json:"auto_backup_enabled"`
	HostStatus        HostStatus  `json:"host_status"`
	CreatedAt         string      `json:"created_at"`
}

func (v Volume) valid() bool { return v.ID != "" }

// Created returns when the volume was created, or the zero time if Fly does not say.
func (v Volume) Created() time.Time {
	created, _ := time.Parse(time.RFC3339, v.CreatedAt)
	return created
}

// IsGone reports whether the volume is deleted. Fly keeps deleted volumes in its lists for a day or more.
func (v Volume) IsGone() bool {
	switch v.State {
	case "scheduling_destroy", "fork_cleanup", "waiting_for_detach", "pending_destroy", "destroying", "destroyed":
		return true
	default:
		return false
	}
}

// IsMountable reports whether a machine can mount the volume. A fork can be mounted while it is still hydrating.
func (v Volume) IsMountable() bool { return v.State == VolumeCreated || v.State == VolumeHydrating }

// IsBeingForked reports whether the volume is a fork that still reads from its source.
func (v Volume) IsBeingForked() bool { return v.State == volumeExporting || v.State == VolumeHydrating }

// IsReachable reports whether the volume's host answers.
func (v Volume) IsReachable() bool { return v.HostStatus.isOK() }

// Guest is the size of a machine.
type Guest struct {
	CPUKind  string `json:"cpu_kind,omitempty"`
	CPUs     int64  `json:"cpus,omitempty"`
	MemoryMB int64  `json:"memory_mb,omitempty"`
	GPUKind  string `json:"gpu_kind,omitempty"`
	GPUs     int64  `json:"gpus,omitempty"`
	// HostDedicationID names the dedicated hosts to use.
	HostDedicationID string `json:"host_dedication_id,omitempty"`
}

// HasGPU reports whether the size has a GPU. Fly refuses every request that asks for one.
func (g Guest) HasGPU() bool { return g.GPUKind != "" || g.GPUs > 0 }

// VolumeBackups are the settings of a volume that can be updated. A nil field leaves its setting unchanged.
type VolumeBackups struct {
	SnapshotRetention *int64 `json:"snapshot_retention,omitempty"`
	AutoBackupEnabled *bool  `json:"auto_backup_enabled,omitempty"`
}

// VolumeRequest is the body of a request to create a volume.
type VolumeRequest struct {
	VolumeBackups
	Name              string `json:"name"`
	Region            string `json:"region"`
	SizeGB            int64  `json:"size_gb"`
	Encrypted         *bool  `json:"encrypted,omitempty"`
	RequireUniqueZone *bool  `json:"require_unique_zone,omitempty"`
	SnapshotID        string `json:"snapshot_id,omitempty"`
	SourceVolumeID    string `json:"source_volume_id,omitempty"`
	Compute           *Guest `json:"compute,omitempty"`
	ComputeImage      string `json:"compute_image,omitempty"`
}

// SnapshotStatus is a snapshot's status. Any other than these means that it is still being taken.
type SnapshotStatus string

// The final statuses of a snapshot.
const (
	SnapshotCreated SnapshotStatus = "created"
	SnapshotFailed  SnapshotStatus = "failed"
)

// Snapshot is a backup of a volume.
type Snapshot struct {
	ID              string         `json:"id"`
	Status          SnapshotStatus `json:"status"`
	SizeBytes       int64          `json:"size"`
	VolumeSizeBytes int64          `json:"volume_size"`
	Digest          string         `json:"digest"`
	RetentionDays   int64          `json:"retention_days"`
	CreatedAt       string         `json:"created_at"`
}

// CreateVolume creates a volume. It is not retried if it may have taken effect.
func (c *Client) CreateVolume(ctx context.Context, app string, request VolumeRequest) (volume Volume, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: volumesRoute, args: []string{app}, body: request, atMostOnce: true, read: into(&volume)})
	return volume, err
}

// GetVolume reads a volume, which may be a deleted one.
func (c *Client) GetVolume(ctx context.Context, app, id string) (volume Volume, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: volumeRoute, args: []string{app, id}, read: into(&volume)})
	return volume, err
}

// ListVolumes lists an app's volumes, deleted ones included.
func (c *Client) ListVolumes(ctx context.Context, app string) ([]Volume, error) {
	return listAll[Volume, bareList[Volume]](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: volumesRoute, args: []string{app}})
}

type orgVolume struct {
	Volume
	App string `json:"app_name"`
}

type orgVolumePage struct {
	Volumes    []orgVolume `json:"volumes"`
	NextCursor string      `json:"next_cursor"`
}

func (p orgVolumePage) Contents() ([]orgVolume, string) { return p.Volumes, p.NextCursor }

// ListOrgVolumes lists an organization's volumes by app. The list lags behind those of the apps, and can be partial.
func (c *Client) ListOrgVolumes(ctx context.Context, org string) (map[string][]Volume, error) {
	list := call{api: c.machinesAPI, method: http.MethodGet, route: "/orgs/%s/volumes", args: []string{org}}
	listed, err := listAll[orgVolume, orgVolumePage](ctx, c, list)
	volumes := map[string][]Volume{}
	for _, each := range listed {
		volumes[each.App] = append(volumes[each.App], each.Volume)
	}
	return volumes, err
}

// SetVolumeBackups changes how a volume is backed up.
func (c *Client) SetVolumeBackups(ctx context.Context, app, id string, backups VolumeBackups) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodPut, route: volumeRoute, args: []string{app, id}, body: backups})
}

// ExtendVolume grows a volume to a new total size. It is not retried if it may have taken effect,
// because Fly may reject a request for the size that the volume already has.
func (c *Client) ExtendVolume(ctx context.Context, app, id string, sizeGB int64) (needsRestart bool, err error) {
	var answer struct {
		NeedsRestart bool `json:"needs_restart"`
	}
	body := struct {
		SizeGB int64 `json:"size_gb"`
	}{sizeGB}
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodPut, route: volumeRoute + "/extend", args: []string{app, id}, body: body, atMostOnce: true, read: into(&answer)})
	return answer.NeedsRestart, err
}

// DeleteVolume deletes a volume.
func (c *Client) DeleteVolume(ctx context.Context, app, id string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodDelete, route: volumeRoute, args: []string{app, id}})
}

// ListSnapshots lists a volume's snapshots.
func (c *Client) ListSnapshots(ctx context.Context, app, id string) ([]Snapshot, error) {
	return listAll[Snapshot, bareList[Snapshot]](ctx, c, call{api: c.machinesAPI, method: http.MethodGet, route: volumeRoute + "/snapshots", args: []string{app, id}})
}

// CreateSnapshot starts a snapshot. It is not retried if it may have taken effect.
func (c *Client) CreateSnapshot(ctx context.Context, app, id string) error {
	return c.do(ctx, call{api: c.machinesAPI, method: http.MethodPost, route: volumeRoute + "/snapshots", args: []string{app, id}, atMostOnce: true})
}
