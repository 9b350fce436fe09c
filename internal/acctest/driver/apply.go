package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// applier carries out planned changes, and records the results in a workspace's state.
type applier struct {
	workspace *Workspace
	provider  *providerClient
	config    *configuration
	changes   map[string]change
	// deposes maps each resource that is replaced with create_before_destroy to the key that its old object gets.
	deposes map[string]string
}

// Apply plans the configuration in text and carries out the plan. An empty text destroys everything.
// Cancelling ctx acts like Ctrl-C: running operations are cancelled, and no others start.
func (w *Workspace) Apply(ctx context.Context, text string) (Result, error) {
	return w.ApplyReplacing(ctx, text)
}

// ApplyReplacing is Apply with a -replace option for each address. Unlike a tainted
// resource, such a resource is first planned as an update and keeps its private state.
func (w *Workspace) ApplyReplacing(ctx context.Context, text string, addresses ...string) (Result, error) {
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	for _, address := range addresses {
		if config.resources[address] == nil {
			return Result{}, fmt.Errorf("cannot replace %s, which is not declared", address)
		}
	}
	saved := maps.Clone(w.State)
	changes, result, err := w.plan(ctx, config, addresses)
	if err != nil {
		w.State = saved
		return result, err
	}
	return w.carryOut(ctx, config, changes, result)
}

// carryOut applies a plan, and adds the warnings to its result.
func (w *Workspace) carryOut(ctx context.Context, config *configuration, changes map[string]change, result Result) (Result, error) {
	if len(result.Actions) == 0 {
		return result, nil
	}
	provider, err := w.startProvider(ctx, config)
	if err != nil {
		return result, err
	}
	defer provider.close()

	a := &applier{workspace: w, provider: provider, config: config, changes: changes, deposes: map[string]string{}}
	for address, change := range changes {
		if change.action == Replace && config.createsBeforeDestroy(address) {
			a.deposes[address] = w.unusedDeposedAddress(address)
		}
	}
	err = a.graph().walk(w.Parallelism, func(n node) error {
		switch {
		case !n.destroy && !a.isWritten(n.address):
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case n.destroy:
			return a.destroy(ctx, n.address)
		}
		return a.createOrUpdate(ctx, n.address)
	})
	result.Warnings = append(result.Warnings, provider.warnings...)
	return result, err
}

// isWritten reports whether the plan creates, updates or replaces a resource.
func (a *applier) isWritten(address string) bool {
	action := a.changes[address].action
	return action != "" && action != Delete
}

// graph orders the operations of an apply as Terraform does. Resources that do
// not change stay in the graph, because others may depend on each other through them.
func (a *applier) graph() graph {
	g := configGraph(a.config)
	// doomed holds the objects to destroy, by the address that each will have by then.
	doomed := map[string]Object{}
	for address, change := range a.changes {
		if change.action == Delete || change.action == Replace {
			destroy := node{address: cmp.Or(a.deposes[address], address), destroy: true}
			doomed[destroy.address] = a.workspace.State[address]
			g[destroy] = nil
		}
	}
	for address, object := range doomed {
		destroy := node{address: address, destroy: true}
		// A resource is destroyed before its dependencies are.
		for other := range doomed {
			if slices.Contains(object.dependencies, resourceOf(other)) {
				g.addEdge(destroy, node{address: other, destroy: true})
			}
		}
		for written := range a.changes {
			switch {
			case !a.isWritten(written) || !a.areRelated(resourceOf(address), object, written):
			case object.createBeforeDestroy || isDeposed(address):
				g.addEdge(node{address: written}, destroy)
			default:
				g.addEdge(destroy, node{address: written})
			}
		}
	}
	return g
}

// areRelated reports whether the order matters between the destroy of a resource's object and a write. It does
// if they are of one resource, or if either depends on the other in state, whatever the configuration says now.
func (a *applier) areRelated(resource string, destroyed Object, written string) bool {
	return resource == written ||
		slices.Contains(destroyed.dependencies, written) ||
		slices.Contains(a.workspace.State[written].dependencies, resource)
}

func (a *applier) destroy(ctx context.Context, address string) error {
	_, schema := a.provider.schemaOf(address)
	object := a.workspace.load(address, schema)
	// Terraform sends the private state from the plan, and not the one in state. For a replacement,
	// that is the plan of the new object, so a tainted resource's own private state is lost.
	// Only the destroy of a deposed object is planned again, from that object.
	deletion := a.changes[address]
	if isDeposed(address) {
		var err error
		deletion, err = a.provider.planDelete(ctx, address, object)
		if err != nil {
			return err
		}
	}
	planned := Object{Value: schema.null(), Private: deletion.planned.Private}
	remaining, err := a.provider.apply(ctx, address, object.Value, schema.null(), planned)
	if err != nil && remaining.Value.IsNull() {
		// The destroy failed, so the object may still exist.
		return err
	}
	object.Value, object.Private = remaining.Value, remaining.Private
	a.workspace.store(address, object)
	return err
}

// createOrUpdate plans a resource again, now that its dependencies are known, and applies that plan.
func (a *applier) createOrUpdate(ctx context.Context, address string) error {
	deposed, isDeposing := a.deposes[address]
	if isDeposing {
		a.workspace.move(address, deposed)
	}
	configValue, err := evaluateResource(ctx, a.provider, a.config, address, a.currentValue)
	if err != nil {
		return err
	}
	_, schema := a.provider.schemaOf(address)
	prior := a.workspace.load(address, schema)
	withIgnored := a.config.lifecycles[address].withIgnoredValues(schema, prior.Value, configValue)
	planned, requiresReplace, err := a.provider.plan(ctx, address, prior, withIgnored)
	if err != nil {
		return err
	}
	if requiresReplace {
		return fmt.Errorf("%w: the update of %s became a replacement during apply", ErrProtocol, address)
	}
	if err := checkConsistent(a.changes[address].planned.Value, planned.Value, address); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}

	// An update is skipped if the values that were unknown turn out not to change.
	applied := prior
	if !planned.Value.RawEquals(prior.Value) {
		applied, err = a.provider.apply(ctx, address, prior.Value, configValue, planned)
	}
	if !applied.Value.IsNull() {
		applied.Tainted = err != nil && prior.Value.IsNull()
		applied.dependencies = a.config.allDependencies(address)
		applied.createBeforeDestroy = a.config.createsBeforeDestroy(address)
		a.workspace.store(address, applied)
	}
	if isDeposing && err != nil {
		// The old object comes back, unless the failed create has left a tainted one.
		a.workspace.move(deposed, address)
	}
	return err
}

func (a *applier) currentValue(address string) cty.Value {
	_, schema := a.provider.schemaOf(address)
	return a.workspace.load(address, schema).Value
}
