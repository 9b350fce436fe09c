package emulator

import (
	"cmp"
	"net/http"
	"time"
)

const (
	volumeCreating          = "creating"
	volumeCreated           = "created"
	volumeRestoring         = "restoring"
	volumeExporting         = "enabling_remote_export"
	volumeHydrating         = "hydrating"
	volumeExtending         = "extending"
	volumeSchedulingDestroy = "scheduling_destroy"
	volumePendingDestroy    = "pending_destroy"

	maxVolumeGB      = 500
	defaultVolumeGB  = 3
	defaultRetention = 5
	blockSize        = 4096
)

type volume struct {
	ordinal
	app                    *app
	id, name, region, zone string
	state, fstype          string
	sizeGB, retention      int
	encrypted, autoBackup  bool
	createdAt              time.Time
	host                   *host
	attachedTo             *machine
	snapshots              []*Snapshot
	// origin is the snapshot or volume that it was made from.
	origin string
	// data is as in [Volume].
	data string
	// blank is set until a volume that was created empty is first mounted.
	blank bool
	// staleInLists keeps a volume "created" in lists just after its delete.
	staleInLists bool
}

type volumeJSON struct {
	ID                string  `json:"id"`
	Name              string  `json:"name"`
	State             string  `json:"state"`
	SizeGB            int     `json:"size_gb"`
	Region            string  `json:"region"`
	Zone              string  `json:"zone"`
	Encrypted         bool    `json:"encrypted"`
	AttachedMachineID *string `json:"attached_machine_id"`
	AttachedAllocID   *string `json:"attached_alloc_id"`
	CreatedAt         string  `json:"created_at"`
	SnapshotRetention int     `json:"snapshot_retention"`
	AutoBackupEnabled bool    `json:"auto_backup_enabled"`
	FSType            string  `json:"fstype"`
	Blocks            int     `json:"blocks"`
	BlockSize         int     `json:"block_size"`
	BlocksFree        int     `json:"blocks_free"`
	BlocksAvail       int     `json:"blocks_avail"`
	HostStatus        string  `json:"host_status"`
}

// newData names the data that a machine writes to an empty volume.
func newData() string { return newID("data_") }

// data names what the machine's volume holds, and is "" if it has none.
func (m *machine) data() string {
	if m.volume == nil {
		return ""
	}
	return m.volume.data
}

func (v *volume) live() bool {
	return v.state != volumeSchedulingDestroy && v.state != volumePendingDestroy
}

// writeReply is the volume as write requests return it, without the file system's details.
func (v *volume) writeReply() volumeJSON {
	body := volumeJSON{
		ID:                v.id,
		Name:              v.name,
		State:             v.state,
		SizeGB:            v.sizeGB,
		Region:            v.region,
		Zone:              v.zone,
		Encrypted:         v.encrypted,
		CreatedAt:         formatMilliseconds(v.createdAt),
		SnapshotRetention: v.retention,
		AutoBackupEnabled: v.autoBackup,
		HostStatus:        v.host.status(),
	}
	if v.attachedTo != nil {
		body.AttachedMachineID = &v.attachedTo.id
	}
	return body
}

func (v *volume) toJSON() volumeJSON {
	body := v.writeReply()
	body.FSType, body.BlockSize, body.Blocks = v.fstype, blockSize, v.sizeGB*(1<<30/blockSize)
	body.BlocksFree, body.BlocksAvail = body.Blocks/100*98, body.Blocks/100*93
	return body
}

func (a *app) volume(id string) *volume {
	return find(a.volumes, func(v *volume) bool { return v.id == id })
}

func (s *Server) onVolume(next handler) handler {
	return s.inApp(func(c *call) (reply, error) {
		c.volume = c.app.volume(c.params.id)
		if c.volume == nil || !c.volume.live() && s.quirks.DeletedVolumeIs404 {
			return reply{}, notFound("volume")
		}
		if c.volume.host.unreachable && c.IsWrite() {
			return reply{}, hostTimeout()
		}
		return next(c)
	})
}

func (s *Server) onLiveVolume(next handler) handler {
	return s.onVolume(func(c *call) (reply, error) {
		if !c.volume.live() {
			return reply{}, c.volume.notReady()
		}
		return next(c)
	})
}

func (v *volume) notReady() error {
	return failedPrecondition("volume %s is in state %s", v.id, v.state)
}

// stepThroughStates moves a volume through the given states, entering the first immediately.
// It stops early if anything else changes the volume's state.
func (s *Server) stepThroughStates(v *volume, states ...string) {
	v.state = states[0]
	if len(states) > 1 {
		s.after(s.delay(0.5), func() {
			if v.state == states[0] {
				s.stepThroughStates(v, states[1:]...)
			}
		})
	}
}

func (s *Server) addVolume(a *app, v *volume) {
	v.ordinal, v.app, v.createdAt, v.host = ordinal(s.nextSerial()), a, s.now, &host{}
	v.id = cmp.Or(v.id, newID("vol_"))
	v.zone = cmp.Or(v.zone, randomText(hexDigits, 4))
	a.volumes = append(a.volumes, v)
}

func (s *Server) getVolume(c *call) (reply, error) {
	return jsonReply(http.StatusOK, c.volume.toJSON()), nil
}

// listVolumes includes deleted volumes, as Fly does.
func (s *Server) listVolumes(c *call) (reply, error) {
	page, next, err := pageOf(s, c, c.app.volumes, 0)
	if err != nil {
		return reply{}, err
	}
	return arrayReply(convert(page, func(v *volume) volumeJSON {
		body := v.toJSON()
		body.State = either(v.staleInLists, v.state, volumeCreated)
		return body
	}), next), nil
}

// backupSettings are the only things about a volume that an update changes.
type backupSettings struct {
	SnapshotRetention *int  `json:"snapshot_retention"`
	AutoBackupEnabled *bool `json:"auto_backup_enabled"`
}

func (b backupSettings) applyTo(v *volume) error {
	days := valueOr(b.SnapshotRetention, v.retention)
	if days < 1 || days > 60 {
		return invalid("snapshot_retention must be between 1 and 60 days")
	}
	v.retention, v.autoBackup = days, valueOr(b.AutoBackupEnabled, v.autoBackup)
	return nil
}

func (s *Server) updateVolume(c *call) (reply, error) {
	settings, err := decodeBody[backupSettings](c)
	if err != nil {
		return reply{}, err
	}
	if err := settings.applyTo(c.volume); err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, c.volume.writeReply()), nil
}

func (s *Server) checkVolumeSize(sizeGB, least int) error {
	if sizeGB < least || sizeGB > maxVolumeGB {
		return newAPIError(either(s.quirks.VolumeSizeErrorsAre422, http.StatusBadRequest, http.StatusUnprocessableEntity),
			"invalid_argument: size_gb must be between %d and %d", least, maxVolumeGB)
	}
	return nil
}

func (s *Server) extendVolume(c *call) (reply, error) {
	body, err := decodeBody[struct {
		SizeGB int `json:"size_gb"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	v := c.volume
	if err := s.checkVolumeSize(body.SizeGB, v.sizeGB+either(s.quirks.SameSizeExtendRefused, 0, 1)); err != nil {
		return reply{}, err
	}
	grows := body.SizeGB > v.sizeGB
	if grows && v.state != volumeCreated {
		return reply{}, v.notReady()
	}
	if grows {
		v.sizeGB = body.SizeGB
		s.stepThroughStates(v, volumeExtending, volumeCreated)
	}
	m := v.attachedTo
	if m != nil {
		m.config.syncMount(v)
		m.config.render()
		s.recordChange(m)
	}
	return jsonReply(http.StatusOK, struct {
		Volume       volumeJSON `json:"volume"`
		NeedsRestart bool       `json:"needs_restart"`
	}{v.writeReply(), grows && m != nil && m.state == stateStarted}), nil
}

func (s *Server) deleteVolume(c *call) (reply, error) {
	v := c.volume
	if v.attachedTo != nil {
		return reply{}, failedPrecondition("volume is currently bound to machine: %s", v.attachedTo.id)
	}
	if v.live() {
		s.stepThroughStates(v, volumeSchedulingDestroy, volumePendingDestroy)
		v.staleInLists = !c.direct
		s.after(s.lag(0.5), func() { v.staleInLists = false })
	}
	body := v.writeReply()
	body.State = "destroyed"
	return jsonReply(http.StatusOK, body), nil
}
