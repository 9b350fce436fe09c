package deploy

import (
	"context"
	"sync"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// An app may hold thousands of machines that are not ours, so the first few
// reads go by themselves, and only a run that reads more pays for the list.
const readsBeforeListing = 2

// GetMachine reads a live machine. For a destroyed one it gives fly.ErrGone,
// along with the record if Fly still has it.
func (d *Deployer) GetMachine(ctx context.Context, app, id string) (fly.Machine, error) {
	machine, err := d.client.GetMachine(ctx, app, id)
	if err != nil {
		return machine, d.client.Confirm(ctx, app, err)
	}
	if machine.IsGone() {
		return machine, fly.ErrGone
	}
	return machine, nil
}

// listing is one list of an app's machines, shared by the reads of one refresh.
type listing struct {
	fetching turn
	mu       sync.Mutex
	reads    int
	expires  time.Time
	machines map[string]fly.Machine
}

// Listed gives a machine from a recent list of its app. A list can lag, so the
// answer may only confirm what the caller knew; anything else needs GetMachine.
// The machine's config is shared, and must not be changed.
func (d *Deployer) Listed(ctx context.Context, app, id string) (fly.Machine, bool) {
	shared := d.listings.get(app)
	shared.mu.Lock()
	shared.reads++
	early := shared.reads <= readsBeforeListing
	shared.mu.Unlock()
	if early {
		return fly.Machine{}, false
	}

	release, err := shared.fetching.take(ctx)
	if err != nil {
		return fly.Machine{}, false
	}
	defer release()
	shared.mu.Lock()
	machines, fresh := shared.machines, time.Now().Before(shared.expires)
	shared.mu.Unlock()
	if !fresh {
		// After a failed list each machine gets its own read, which reports the cause.
		list, _ := d.client.ListMachines(ctx, app, fly.MachineFilter{})
		machines = make(map[string]fly.Machine, len(list))
		for _, machine := range list {
			machines[machine.ID] = machine
		}
		shared.mu.Lock()
		shared.machines, shared.expires = machines, time.Now().Add(2*d.timing.Patience)
		shared.mu.Unlock()
	}
	machine, ok := machines[id]
	return machine, ok
}

func (d *Deployer) forgetListing(app string) {
	shared := d.listings.get(app)
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.reads, shared.machines, shared.expires = 0, nil, time.Time{}
}
