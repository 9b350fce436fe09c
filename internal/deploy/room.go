package deploy

import (
	"context"
	"fmt"
)

// requireRoom refuses a blue-green deploy that would meet the organization's machine limit after its release command had run.
func (r *run) requireRoom(ctx context.Context) error {
	newMachines, isBlueGreen := 0, false
	for _, group := range r.plan.Groups {
		for _, create := range group.Creates() {
			newMachines++
			isBlueGreen = isBlueGreen || create.Joins
		}
	}
	if !isBlueGreen || !r.machines.LacksRoomFor(ctx, r.Fleet.App, newMachines) {
		return nil
	}
	return fmt.Errorf("a blue-green deploy needs room for %d more machines, and Fly says that they would exceed the organization's machine limit. "+
		"Nothing was changed. Use the rolling strategy, destroy other machines, or ask Fly to raise the limit", newMachines)
}
