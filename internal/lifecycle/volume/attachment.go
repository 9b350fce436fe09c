package volume

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// mountedError reports a volume that a live machine mounts.
type mountedError struct {
	volume  string
	machine fly.Machine
}

func (e *mountedError) Error() string {
	return fmt.Sprintf("volume %s is mounted by machine %s (%s, %s); destroy that machine first", e.volume, e.machine.ID, e.machine.Name, e.machine.State)
}

// IsMounted reports whether err means that a live machine mounts the volume.
func IsMounted(err error) bool {
	_, mounted := errors.AsType[*mountedError](err)
	return mounted
}

// RequireUnmounted returns an error unless the volume is free, or its machine is destroyed or being destroyed.
func (m *Manager) RequireUnmounted(ctx context.Context, app string, volume fly.Volume) error {
	if volume.AttachedMachineID == "" {
		return nil
	}
	machine, err := m.api.GetMachine(ctx, app, volume.AttachedMachineID)
	switch {
	case fly.IsNotFound(err), err == nil && machine.IsGone():
		return nil
	case err != nil:
		return err
	}
	return &mountedError{volume: volume.ID, machine: machine}
}

// WhileDetaching is the retry window for a volume that stays attached after its machine
// is gone. A live machine gets a shorter one: if a configuration links the two only by
// the volume's name, Terraform may be destroying the machine at this very moment.
func (m *Manager) WhileDetaching(err error) time.Duration {
	if IsMounted(err) {
		return m.policy.Windows.MountedVolume
	}
	if fly.IsVolumeInUse(err) {
		return m.policy.Windows.DetachingVolume
	}
	return 0
}
