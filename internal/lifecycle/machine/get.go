package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

var errOnlyListed = errors.New("its app lists it, but Fly answers 404 for the machine itself; try again in a moment")

// Get reads a machine. For a destroyed one it returns fly.ErrGone, along with the record if Fly still has it.
// Fly may answer 404 for a new machine, so Get waits while the app's list contradicts a 404.
func (m *Manager) Get(ctx context.Context, app, id string) (fly.Machine, error) {
	return m.GetNew(ctx, app, id, time.Time{})
}

// HiddenUntil returns the time until which reads may not show a machine that is created now.
func (m *Manager) HiddenUntil() time.Time { return time.Now().Add(m.policy.Windows.NewMachine) }

// GetNew is Get for a machine that even the list may not show before hiddenUntil. Until then, no 404 proves that it is gone.
func (m *Manager) GetNew(ctx context.Context, app, id string, hiddenUntil time.Time) (fly.Machine, error) {
	for giveUp := m.HiddenUntil(); ; {
		machine, err := m.api.GetMachine(ctx, app, id)
		if err == nil && machine.IsGone() {
			return machine, fly.ErrGone
		}
		if err = m.api.ConfirmGone(ctx, app, err); !errors.Is(err, fly.ErrGone) || errors.Is(err, fly.ErrAppGone) {
			return machine, err
		}
		if time.Now().After(hiddenUntil) {
			listed, listErr := m.List(ctx, app, fly.MachineFilter{})
			switch {
			case listErr != nil:
				return machine, listErr
			case !slices.ContainsFunc(listed, func(live fly.Machine) bool { return live.ID == id && !live.IsGone() }):
				return machine, err
			case time.Now().After(giveUp):
				return machine, fmt.Errorf("reading machine %s: %w", id, errOnlyListed)
			}
		}
		if err := fly.Sleep(ctx, m.policy.Poll); err != nil {
			return machine, err
		}
	}
}

// AwaitVisible waits until reads show a machine that was last seen before it had booted,
// and so may be too new for the list. It sends no request for any other machine.
func (m *Manager) AwaitVisible(ctx context.Context, app, id string, lastSeen fly.State) error {
	if lastSeen != fly.StateCreated && lastSeen != fly.StateStarting {
		return nil
	}
	_, err := m.GetNew(ctx, app, id, m.HiddenUntil())
	return err
}
