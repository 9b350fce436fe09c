package lifecycle

import (
	"context"
	"errors"
	"sync"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// ErrNameWanted is returned in place of a delete that would leave neither the old object nor the new one.
var ErrNameWanted = errors.New("this apply has failed to create another with the same name, so this one was kept")

// Names orders the delete of an object before the create of another with the same unique name.
// A plan refuses that pair, so this is for one that it could not see, as when the name was not known until apply.
// Whichever comes first, one of the two objects exists afterwards.
type Names struct {
	byName PerKey[uniqueName]
}

type uniqueName struct {
	mu sync.Mutex
	// deleted is nil until a delete begins, and is closed when that ends.
	deleted chan struct{}
	// refused is set once a create has given up.
	refused bool
}

// Create calls create. If the name is taken and this run is deleting the object that has it, it calls create again afterwards.
func (n *Names) Create(ctx context.Context, name string, create func() error) error {
	err := create()
	if _, exists := errors.AsType[*fly.ExistsError](err); !exists && (!fly.IsNameTaken(err) || errors.Is(err, retry.ErrOutcomeUnknown)) {
		return err
	}
	deleted := n.byName.Get(name).deletion()
	if deleted == nil {
		return err
	}
	select {
	case <-deleted:
		return create()
	case <-ctx.Done():
		return &retry.WaitError{For: "the object that has this name to be destroyed", Cause: ctx.Err()}
	}
}

// deletion returns the channel of a delete that has begun. If there is none, no delete may begin later.
func (u *uniqueName) deletion() <-chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.refused = u.refused || u.deleted == nil
	return u.deleted
}

// Delete calls remove, unless a create of this run has failed because the object had its name.
func (n *Names) Delete(name string, remove func() error) error {
	shared, deleted := n.byName.Get(name), make(chan struct{})
	defer close(deleted)
	shared.mu.Lock()
	refused := shared.refused
	shared.deleted = deleted
	shared.mu.Unlock()
	if refused {
		return ErrNameWanted
	}
	return remove()
}
