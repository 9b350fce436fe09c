package machine

import (
	"context"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// LacksRoomFor reports whether the organization is known to have no room for a second set of machines in an app.
// Fly answers only for a copy of the whole app. For a set that is smaller, standbys aside,
// or without an answer, the creates decide.
func (m *Manager) LacksRoomFor(ctx context.Context, app string, newMachines int) bool {
	hasRoom, err := m.api.HasRoomForBlueGreen(ctx, app)
	if hasRoom || err != nil {
		return false
	}
	machines, err := m.api.ListMachines(ctx, app, fly.MachineFilter{})
	machines = slices.DeleteFunc(machines, func(machine fly.Machine) bool { return machine.IsGone() || machine.Config.IsStandby() })
	return err == nil && len(machines) > 0 && newMachines >= len(machines)
}
