package emulator

import "net/http"

func noSuchVolume() error { return invalid("volume does not exist") }

// mountableVolume returns the volume that a new machine mounts, or nil if the ID is empty. A
// volume's name is not accepted in place of its ID.
func (a *app) mountableVolume(id string) (*volume, error) {
	if id == "" {
		return nil, nil
	}
	switch v := a.volume(id); {
	case v == nil || !v.live():
		return nil, noSuchVolume()
	case v.attachedTo != nil:
		return nil, failedPrecondition("volume already claimed by machine %s", v.attachedTo.id)
	case v.state == volumeCreated || v.state == volumeHydrating || v.state == volumeExtending:
		return v, nil
	default:
		return nil, v.notReady()
	}
}

// checkSameVolume refuses an update that adds, removes or swaps a volume.
func (s *Server) checkSameVolume(m *machine, id string) error {
	if id == m.config.mountedVolume() {
		return nil
	}
	if v := m.app.volume(id); id != "" && (v == nil || !v.live()) {
		return noSuchVolume()
	}
	return newAPIError(either(s.quirks.ConflictsAre412, http.StatusBadRequest, http.StatusPreconditionFailed),
		"invalid_argument: the volume of an existing machine cannot be added, removed or changed")
}

// syncMount copies the volume's details into the config, overwriting any that were sent.
func (c *storedConfig) syncMount(v *volume) {
	if v != nil {
		mounted := &c.Mounts[0]
		mounted.Volume, mounted.Name, mounted.SizeGB, mounted.Encrypted = v.id, v.name, v.sizeGB, v.encrypted
	}
}
